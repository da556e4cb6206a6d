find_package(nlohmann_json 3 REQUIRED)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)

add_library(compmpi_policy STATIC
  chooser.cpp history.cpp link.cpp mvapich.cpp policy.cpp profile.cpp report.cpp sampler.cpp setting_table.cpp settings.cpp
  sketch.cpp snapshots.cpp tuner.cpp values.cpp)
target_link_libraries(compmpi_policy PUBLIC compmpi_codecs PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(compmpi_policy SYSTEM PRIVATE ${TOML_INCLUDE_DIR})
# It is used once in a job, and is slow to optimise.
set_source_files_properties(profile.cpp PROPERTIES COMPILE_OPTIONS -O1)
