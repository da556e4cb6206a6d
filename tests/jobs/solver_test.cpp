// compmpi-cg.
#include <fstream>
#include <iterator>
#include <random>
#include <sstream>

#include "tests/jobs/scenario.hpp"

namespace compmpi::test {
namespace {

const std::string solver = R"("$BUILD/bin/compmpi-cg" )";

Ran solve(const Shell& shell, int ranks, const std::string& arguments) {
  return shell.run(R"("$LAUNCHER" -n )" + std::to_string(ranks) + ' ' + solver + arguments);
}

double figure(const Ran& ran, const std::string& name) {
  REQUIRE(ran.says(name + ": "));
  return std::stod(ran.output.substr(ran.output.find(name + ": ") + name.size() + 2));
}

std::vector<double> solution_in(const Shell& shell) {
  std::istringstream in(shell.run("tail -n +3 x.mtx; rm x.mtx").output);
  return {std::istream_iterator<double>(in), {}};
}

// A graph's Laplacian plus a little, with rows of very different lengths, and the b for which x[i] = i % 7.
void write_random_problem(const Shell& shell, int rows) {
  std::mt19937 random(1);
  std::ostringstream entries;
  entries.precision(17);
  std::vector<double> diagonal(rows, 0.1);
  std::vector<double> b(rows);
  for (int edge = 0; edge < 3 * rows; ++edge) {
    const int i = 1 + static_cast<int>(random() % (rows - 1));
    const int j = edge % 50 == 0 ? 0 : static_cast<int>(random() % i);
    const double weight = 0.1 + static_cast<double>(random() % 1000) / 300;
    entries << i + 1 << ' ' << j + 1 << ' ' << -weight << '\n';
    diagonal[i] += weight, diagonal[j] += weight;
    b[i] -= weight * (j % 7), b[j] -= weight * (i % 7);
  }
  std::ofstream b_file(shell.directory() / "b.mtx");
  b_file.precision(17);
  b_file << "%%MatrixMarket matrix array real general\n" << rows << " 1\n";
  for (int i = 0; i < rows; ++i) {
    entries << i + 1 << ' ' << i + 1 << ' ' << diagonal[i] << '\n';
    b_file << b[i] + diagonal[i] * (i % 7) << '\n';
  }
  std::ofstream(shell.directory() / "a.mtx") << "%%MatrixMarket matrix coordinate real symmetric\n"
                                             << rows << ' ' << rows << ' ' << 4 * rows << '\n'
                                             << entries.str();
}

void check_random_solution(const Shell& shell, const Ran& ran, int rows) {
  CHECK((ran.status == 0 && figure(ran, "residual") <= 1e-11));
  const std::vector<double> x = solution_in(shell);
  REQUIRE(std::ssize(x) == rows);
  double worst = 0;
  for (int i = 0; i < rows; ++i) worst = std::max(worst, std::abs(x[i] - i % 7));
  CHECK(worst < 1e-6);
}

const std::string random_problem = "a.mtx -b b.mtx -o x.mtx -t 1e-11 ";

}  // namespace

TEST_CASE("both methods find a known solution, on any number of ranks", "[solver]") {
  const Shell shell;
  for (const auto& [ranks, rows] : {std::pair{1, 40'001}, {3, 1000}, {4, 3}}) {
    write_random_problem(shell, rows);
    const Ran classical = solve(shell, ranks, random_problem);
    check_random_solution(shell, classical, rows);
    const Ran pipelined = solve(shell, ranks, random_problem + "--pipelined");
    check_random_solution(shell, pipelined, rows);
    CHECK(figure(pipelined, "iterations") <= 1.2 * figure(classical, "iterations"));
  }
}

TEST_CASE("lossy halos cost iterations, not accuracy", "[solver]") {
  const Shell shell;
  const std::string problem = solver + "--poisson 64X64x8 " + GENERATE("", "-p");
  const Ran exact = shell.job(forced, problem);
  CHECK(figure(exact, "residual") <= 1e-8);
  const Ran lossy = shell.job(forced + "COMPMPI_LOSSY=bits:14", problem);
  CHECK((lossy.status == 0 && figure(lossy, "residual") <= 1e-8));
  CHECK(figure(lossy, "iterations") > figure(exact, "iterations"));
  CHECK(shell.reported("/bytes_after") < shell.reported("/bytes_before") / 2);
}

TEST_CASE("on an emulated GPU it hands device buffers to MPI, and finds the same", "[solver][emulated]") {
  const Shell shell;
  const std::string module = R"("$BUILD/tests/gpu/libgpu-emulated-32.so" )";
  write_random_problem(shell, 700);
  const Ran ran = shell.job(forced + R"(LD_PRELOAD="$PROGRAMS/mock/libcuda.so" COMPMPI_TEST_GPU=)" + module,
                            solver + random_problem + "--device " + module + GENERATE("", "-p"));
  check_random_solution(shell, ran, 700);
}

TEST_CASE("a matrix reads the same however it was saved, and a mistake names its line", "[solver]") {
  const Shell shell;
  const auto solve_text = [&](const std::string& text, const std::string& options = "") {
    std::ofstream(shell.directory() / "a.mtx") << text;
    return solve(shell, 2, "a.mtx -o x.mtx " + options);
  };
  const std::string general = "%%MatrixMarket matrix coordinate real general\n";
  for (const std::string& text :
       {general + "2 2 4\n1 1 2\n2 1 1\n1 2 1\n2 2 3",
        std::string("\xEF\xBB\xBF%%MATRIXMARKET Matrix Coordinate Integer Symmetric\r\n% a comment\r\n\r\n "
                    "2\t2 3 \r\n"
                    "2 2 +3\r\n\r\n2 1 1\r\n1 1 2\r\n\r\n"),
        std::string("%%MatrixMarket matrix array real symmetric\n%\n2 2\n2.0E0\n1.\n.3e+1\n")}) {
    CHECK(solve_text(text).status == 0);
    const std::vector<double> x = solution_in(shell);
    CHECK((x.size() == 2 && std::abs(x[0] - 0.4) < 1e-12 && std::abs(x[1] - 0.2) < 1e-12));
  }
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"2 2 1\n", "line 1: it does not start with"},
           {"%%MatrixMarket matrix coordinate pattern general\n", "line 1: it says 'pattern'"},
           {general + "%\n2 3 1\n", "line 3: the matrix is 2 x 3, not square"},
           {general + "2 2 2\n1 1 1\n3 1 1\n", "line 4: the row must be"},
           {general + "2 2 2\n1 1 1,5\n", "line 3: the value must be"},
           {general + "2 2 900000000000\n1 1 1\n", "line 3: the file ends after 1 of"},
           {general + "1000000000 1000000000 1\n1 1 1\n", "not positive definite"},
           {general + "2 2 3\n1 1 2\n2 1 1\n2 2 3\n", "not symmetric"},
           {general + "2 2 2\n1 1 1\n2 2 -1\n", "not positive in row 2"},
           {general + "2 2 4\n1 1 1\n2 1 3\n1 2 3\n2 2 2\n", "not positive definite"}}) {
    const Ran ran = solve_text(text);
    CHECK((ran.status != 0 && ran.count(message) == 1 && !exists(shell.directory() / "x.mtx")));
  }
  const Ran unfinished = solve(shell, 2, "--poisson 9x9x9 --max-iterations 3");
  CHECK((unfinished.status != 0 && unfinished.says("no convergence in 3 iterations")));
}

}  // namespace compmpi::test
