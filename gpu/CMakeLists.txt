# A plug-in for each GPU toolchain that is installed. They are compiled by commands of our own, since CMake's HIP
# language does not know Debian's layout and its CUDA language needs CMake 3.25 for C++20.
find_program(COMPMPI_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin DOC "nvcc 12 or later, or OFF")
find_program(COMPMPI_HIPCC hipcc HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES bin DOC "hipcc, or OFF")
set(COMPMPI_CUDA_ARCHITECTURES "80;90" CACHE STRING "Newer devices compile the last one's PTX when they start")
set(COMPMPI_HIP_ARCHITECTURES "gfx908;gfx90a" CACHE STRING "The AMD devices to compile for")

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set(COMPMPI_GPUS "")

# add_gpu_module(NAME VENDOR SOURCE [HEADER]...) builds lib/compmpi/NAME-VENDOR.so.
function(add_gpu_module name vendor source)
  set(directory ${PROJECT_BINARY_DIR}/lib/compmpi)
  set(module ${directory}/${name}-${vendor}.so)
  get_property(compiler GLOBAL PROPERTY ${vendor}_compiler)
  set(gpu ${PROJECT_SOURCE_DIR}/gpu)
  file(GLOB headers CONFIGURE_DEPENDS ${gpu}/*.hpp ${gpu}/*/*.hpp ${gpu}/../codecs/*.hpp ${gpu}/../codecs/block/*.hpp)
  add_custom_command(OUTPUT ${module}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${directory}
    COMMAND ${compiler} -std=c++20 -O3 -shared -I${PROJECT_SOURCE_DIR}
      "-DCOMPMPI_VENDOR_HEADER=\"gpu/vendors/${vendor}.hpp\"" ${source} -o ${module}
    DEPENDS ${source} ${headers} ${ARGN} COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${name}-${vendor} ALL DEPENDS ${module})
  install(PROGRAMS ${module} DESTINATION lib/compmpi)
endfunction()

# add_plugin(VENDOR COMMAND...)
macro(add_plugin vendor)
  set_property(GLOBAL PROPERTY ${vendor}_compiler ${ARGN})
  add_gpu_module(gpu ${vendor} ${CMAKE_CURRENT_SOURCE_DIR}/plugin.cpp)
  list(APPEND COMPMPI_GPUS ${vendor})
  message(STATUS "compmpi: building the ${vendor} plug-in")
endmacro()

# A toolchain that cannot build an empty file with our options must not stop the rest from being built.
function(toolchain_works result)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/trial.cpp "#include <span>\n__attribute__((used)) static std::span<int> trial;\n")
  string(SHA1 key "${ARGN}")
  if(NOT COMPMPI_TOOLCHAIN_${key})
    execute_process(COMMAND ${ARGN} -std=c++20 -shared trial.cpp -o trial.so WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
      RESULT_VARIABLE failed OUTPUT_VARIABLE output ERROR_VARIABLE output)
    if(failed)
      message(STATUS "compmpi: a GPU toolchain is installed, but does not build C++20 here:\n${output}")
    else()
      set(COMPMPI_TOOLCHAIN_${key} ON CACHE INTERNAL "")
    endif()
  endif()
  set(${result} ${COMPMPI_TOOLCHAIN_${key}} PARENT_SCOPE)
endfunction()

# Fused multiply-adds would round differently from the host.
if(COMPMPI_NVCC)
  set(nvcc ${COMPMPI_NVCC} -x cu -ccbin ${CMAKE_CXX_COMPILER} --fmad=false --expt-relaxed-constexpr --cudart static
    -Xcompiler -fPIC,-fvisibility=hidden,-ffp-contract=off,-static-libstdc++ -Xlinker --version-script=${exports})
  foreach(architecture IN LISTS COMPMPI_CUDA_ARCHITECTURES)
    list(APPEND nvcc -gencode arch=compute_${architecture},code=sm_${architecture})
  endforeach()
  list(GET COMPMPI_CUDA_ARCHITECTURES -1 newest)
  list(APPEND nvcc -gencode arch=compute_${newest},code=compute_${newest})
  toolchain_works(works ${nvcc})
  if(works)
    add_plugin(cuda ${nvcc} $<$<BOOL:${COMPMPI_WERROR}>:-Werror=all-warnings>)
  endif()
endif()

if(COMPMPI_HIPCC)
  list(TRANSFORM COMPMPI_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE architectures)
  set(hipcc ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${COMPMPI_HIPCC} -x hip ${architectures} -fPIC -fvisibility=hidden
    -ffp-contract=off -Wl,--version-script=${exports})
  toolchain_works(works ${hipcc})
  if(works)
    add_plugin(hip ${hipcc} -Wall $<$<BOOL:${COMPMPI_WERROR}>:-Werror>)
  endif()
endif()

if(NOT COMPMPI_GPUS)
  message(STATUS "compmpi: no GPU toolchain, so no GPU plug-in")
endif()
set(COMPMPI_GPUS ${COMPMPI_GPUS} PARENT_SCOPE)

# For the scripts.
list(JOIN COMPMPI_GPUS "\n" lines)
file(WRITE ${PROJECT_BINARY_DIR}/gpus.txt "${lines}\n")
