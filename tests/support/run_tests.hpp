#pragma once

// Catch2's main, which is slow to compile and so is compiled once.
int run_tests(int argc, char** argv);
