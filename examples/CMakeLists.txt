foreach(mpi IN LISTS COMPMPI_MPIS)
  add_executable(wave-${mpi} wave.cpp)
  target_link_libraries(wave-${mpi} PRIVATE ${mpi}::library)
endforeach()
