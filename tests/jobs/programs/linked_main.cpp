extern "C" int run_scenario(int argc, char** argv);

int main(int argc, char** argv) { return run_scenario(argc, argv); }
