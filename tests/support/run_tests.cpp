#include "tests/support/run_tests.hpp"

#define CATCH_CONFIG_RUNNER
#include "tests/support/catch.hpp"

int run_tests(int argc, char** argv) { return Catch::Session().run(argc, argv); }
