# find_package(compmpi) gives the target compmpi::compmpi. Link it beside MPI, in any order.
get_filename_component(compmpi_LIBRARY_DIR "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
set(compmpi_LIBRARY "${compmpi_LIBRARY_DIR}/libcompmpi.so")
if(NOT TARGET compmpi::compmpi)
  add_library(compmpi::compmpi SHARED IMPORTED)
  # As an option it comes ahead of MPI's libraries, and stays although a Fortran program names none of its symbols.
  set_target_properties(compmpi::compmpi PROPERTIES IMPORTED_LOCATION "${compmpi_LIBRARY}"
    INTERFACE_LINK_OPTIONS "LINKER:--push-state,--no-as-needed,${compmpi_LIBRARY},--pop-state")
endif()
