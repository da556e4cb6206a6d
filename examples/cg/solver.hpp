// Conjugate gradients with Jacobi preconditioning, in any Space: something that holds arrays and runs
// kernels.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <functional>

#include "examples/cg/kernels.hpp"
#include "examples/cg/solve.hpp"

namespace cg {

template <class Space>
class Matrix {
 public:
  Matrix(Space& space, const Block& block, Network& network) : space_(space), network_(network) {
    // The product's time goes into reading the matrix, so it is stored as narrowly as it can be with no loss.
    const bool floats = std::ranges::all_of(
        block.values, [](double v) { return std::abs(v) < 1e38 && static_cast<float>(v) == v; });
    const bool shorts =
        std::ranges::all_of(block.distances, [](int d) { return static_cast<short>(d) == d; });
    if (floats) {
      shorts ? store_interior<float, short>(block) : store_interior<float, int>(block);
    } else {
      shorts ? store_interior<double, short>(block) : store_interior<double, int>(block);
    }
    std::vector<int> places = network.rows_to_send();
    for (int& row : places) row = block.place_of[row];
    pack_ = {space.array(places), {}, space.array(std::vector<double>(places.size()))};
    border_ = {space.array(block.border_places), space.array(block.border_starts),
               space.array(block.border_columns), space.array(block.border_values),
               space.array(std::vector<double>(block.ghosts.size()))};
    sent_values_ = std::ssize(places);
    border_rows_ = std::ssize(block.border_places);
  }

  // y = A x. Adds this rank's part of x . y to the space's first sum, if `summed`.
  void multiply(Vector x, Vector y, bool exact, bool summed) {
    pack_.x = border_.x = x;
    border_.y = y;
    space_.run(sent_values_, pack_, false);
    if (sent_values_ > 0) space_.wait();
    network_.begin_exchange(pack_.packed.data, border_.ghosts.data, exact);
    interior_(x, y, summed);
    network_.end_exchange();
    space_.run(border_rows_, border_, summed);
  }

 private:
  template <class Value, class Distance>
  void store_interior(const Block& block) {
    using Product = InteriorProduct<Value, Distance, Space::slice_rows, Space::rows_together>;
    const Product stored{space_.array(block.slice_starts),
                         space_.array(std::vector<Distance>(block.distances.begin(), block.distances.end())),
                         space_.array(std::vector<Value>(block.values.begin(), block.values.end()))};
    interior_ = [this, stored, items = std::ssize(block.b) / Space::rows_together](Vector x, Vector y,
                                                                                   bool summed) {
      Product product = stored;
      product.x = x;
      product.y = y;
      space_.run(items, product, summed, &network_);
    };
  }

  Space& space_;
  Network& network_;
  std::function<void(Vector, Vector, bool)> interior_;
  Pack pack_{};
  BorderProduct border_{};
  std::int64_t sent_values_ = 0;
  std::int64_t border_rows_ = 0;
};

template <class Space>
class Solver {
 public:
  Solver(Space& space, const Block& block, Network& network, const Goal& goal)
      : space_(space),
        network_(network),
        goal_(goal),
        matrix_(space, block, network),
        size_(std::ssize(block.b)),
        d_(space.array(block.inverse_diagonal)),
        b_(space.array(block.b)) {
    const std::vector<double> zeros(size_);
    for (Vector* vector : {&x_, &r_, &p_, &q_}) *vector = space.array(zeros);
    for (Vector* vector : {&z_, &s_, &w_, &m_}) *vector = goal.pipelined ? space.array(zeros) : Vector{};
  }

  // The recurrences drift from the true residual, the more so if messages are approximated. So whenever they
  // claim success it is computed afresh, and they start again from there if need be.
  Solution solve() {
    using Verdict = Solution::Verdict;
    using Clock = std::chrono::steady_clock;
    total();  // the ranks start together
    const Clock::time_point start = Clock::now();
    Totals totals = restart();
    const double b_squared = totals[0];
    target_ = goal_.tolerance * goal_.tolerance * b_squared;
    for (int vain_starts = 0; !(totals[0] <= target_);) {
      if (solution_.iterations == goal_.most_iterations) solution_.verdict = Verdict::out_of_iterations;
      if (vain_starts == 3 || !std::isfinite(totals[0])) solution_.verdict = Verdict::stalled;
      if (solution_.verdict != Verdict::converged) break;
      if (!(goal_.pipelined ? iterate_pipelined() : iterate(totals[1]))) {
        matrix_.multiply(p_, q_, true, true);
        if (total()[0] <= 0) solution_.verdict = Verdict::indefinite;
      }
      matrix_.multiply(x_, r_, true, false);
      const double before = totals[0];
      totals = restart();
      vain_starts += totals[0] < before ? 0 : 1;
      if (solution_.verdict == Verdict::indefinite) break;
    }
    solution_.seconds = std::chrono::duration<double>(Clock::now() - start).count();
    solution_.residual = b_squared > 0 ? std::sqrt(totals[0] / b_squared) : 0;
    solution_.x = space_.read(x_, size_);
    return solution_;
  }

 private:
  using Totals = std::array<double, 3>;

  Totals own_total() {
    const Sums sums = space_.take_sums();
    return {sums.first, sums.second, sums.third};
  }

  Totals total() {
    Totals totals = own_total();
    network_.sum(totals);
    return totals;
  }

  // r holds A x.
  Totals restart() {
    space_.run(size_, Restart{b_, d_, r_, p_}, true);
    return total();
  }

  bool goes_on(double r_squared) const {
    return r_squared > target_ && solution_.iterations < goal_.most_iterations;
  }

  // Both return false if p . A p seems not to be positive. This one has two reductions in an iteration.
  bool iterate(double gamma) {
    for (;;) {
      matrix_.multiply(p_, q_, false, true);
      const double curvature = total()[0];
      if (!(curvature > 0)) return false;
      const double alpha = gamma / curvature;
      space_.run(size_, ResidualStep{alpha, d_, q_, r_}, true);
      const Totals totals = total();
      space_.run(size_, DirectionStep{alpha, totals[1] / gamma, d_, r_, p_, x_}, false);
      gamma = totals[1];
      ++solution_.iterations;
      if (!goes_on(totals[0])) return true;
    }
  }

  // One reduction, which runs beside the product.
  bool iterate_pipelined() {
    const auto step = [this](double alpha, double beta, bool summed) {
      space_.run(size_, PipelinedStep{alpha, beta, d_, q_, z_, s_, p_, x_, r_, w_, m_}, summed);
    };
    matrix_.multiply(p_, w_, false, false);
    step(0, 0, true);
    for (double old_gamma = 0, curvature = 0;;) {
      Totals totals = own_total();
      network_.begin_sum(totals);
      matrix_.multiply(m_, q_, false, false);
      network_.end_sum();
      const auto [r_squared, gamma, delta] = totals;
      if (old_gamma > 0 && !goes_on(r_squared)) return true;
      const double beta = old_gamma > 0 ? gamma / old_gamma : 0;
      curvature = delta - beta * beta * curvature;
      step(curvature > 0 ? gamma / curvature : 0, beta, curvature > 0);
      if (!(curvature > 0)) return false;
      old_gamma = gamma;
      ++solution_.iterations;
    }
  }

  Space& space_;
  Network& network_;
  const Goal& goal_;
  Matrix<Space> matrix_;
  std::int64_t size_;
  Vector d_, b_, x_{}, r_{}, p_{}, q_{}, z_{}, s_{}, w_{}, m_{};
  double target_ = 0;  // for r . r
  Solution solution_;
};

}  // namespace cg
