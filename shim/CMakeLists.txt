# The front is linked as C, so that it needs nothing but libc. It is preloaded into any process, so it gets no sanitizer.
add_library(compmpi SHARED front/discovery.cpp front/front.cpp front/lookups.cpp)
set_source_files_properties(front/lookups.cpp PROPERTIES COMPILE_OPTIONS -O2)  # for its tail call
target_compile_options(compmpi PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-sanitize=all)
target_link_libraries(compmpi PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
target_link_options(compmpi PRIVATE -fno-sanitize=all LINKER:--as-needed LINKER:-z,nodelete)
set_target_properties(compmpi PROPERTIES LINKER_LANGUAGE C LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS compmpi LIBRARY DESTINATION lib)

add_library(compmpi_plans STATIC collectives/plans/forest.cpp collectives/plans/placement.cpp collectives/plans/plan.cpp
  collectives/plans/recursive_doubling.cpp collectives/plans/ring.cpp collectives/plans/tree.cpp)

set(backend_sources
  api/attach.cpp api/collectives.cpp api/communicators.cpp api/large_counts.cpp api/receives.cpp api/requests.cpp
  api/sends.cpp
  collectives/blocks.cpp collectives/broadcast.cpp collectives/choice.cpp collectives/direct.cpp collectives/exchange.cpp
  collectives/mirror.cpp collectives/operators.cpp collectives/pipeline.cpp collectives/reduce.cpp collectives/ring_allgather.cpp
  collectives/space.cpp collectives/stage.cpp collectives/team.cpp
  job/first_look.cpp job/handshake.cpp job/lifetime.cpp job/parting.cpp job/report_file.cpp
  mpi/datatypes.cpp mpi/errors.cpp mpi/gpu_runtime.cpp mpi/habits.cpp mpi/large_collectives.cpp mpi/sizes.cpp
  mpi/status_queries.cpp mpi/topology.cpp mpi/type_contents.cpp
  p2p/communicators.cpp p2p/completion.cpp p2p/exchange.cpp p2p/notes.cpp p2p/operations.cpp p2p/probe.cpp
  p2p/receive.cpp p2p/send.cpp p2p/sender.cpp p2p/truces.cpp p2p/watched_receive.cpp
  record/entry.cpp record/intercept.cpp record/recorder.cpp record/trace_file.cpp
  transfer/buffer_pool.cpp transfer/channel.cpp transfer/device_buffer.cpp transfer/device_decoder.cpp
  transfer/encoder.cpp transfer/gpus.cpp transfer/incoming.cpp transfer/openings.cpp transfer/outgoing.cpp transfer/packed.cpp
  transfer/reminders.cpp transfer/type_runs.cpp)
# Many small instances, which -O3 would take long over and not speed up.
set_source_files_properties(record/intercept.cpp PROPERTIES COMPILE_OPTIONS -O1)

# A back end takes its MPI's headers but not its library, which is whichever one the program has loaded. It
# carries its own C++ runtime, as the program's may be older.
foreach(mpi IN LISTS COMPMPI_MPIS)
  add_library(backend-${mpi} MODULE ${backend_sources})
  target_link_libraries(backend-${mpi} PRIVATE compmpi_plans compmpi_trace ${mpi}::headers)
  target_link_options(backend-${mpi} PRIVATE
    $<$<NOT:${sanitized}>:-static-libstdc++> LINKER:--gc-sections
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  install_module(backend-${mpi})
endforeach()
