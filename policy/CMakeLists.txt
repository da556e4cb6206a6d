find_package(nlohmann_json 3 REQUIRED)

add_library(compmpi_policy STATIC
  chooser.cpp history.cpp link.cpp mvapich.cpp policy.cpp report.cpp sampler.cpp settings.cpp sketch.cpp snapshots.cpp
  tuner.cpp values.cpp)
target_link_libraries(compmpi_policy PUBLIC compmpi_codecs PRIVATE nlohmann_json::nlohmann_json)
