// The work on vectors, for the host and for a GPU. A kernel does one numbered item, and may add to three
// sums. Whoever includes this has defined COMPMPI_DEVICE, COMPMPI_UNROLL and the template Array.
#pragma once

#include <cstdint>

namespace cg {

struct Sums {
  double first = 0;
  double second = 0;
  double third = 0;
};

using Vector = Array<double>;

// y = A x over this rank's columns, and x . y. An item is `Together` rows of a slice.
template <class Value, class Distance, int SliceRows, int Together>
struct InteriorProduct {
  Array<std::int64_t> slice_starts;
  Array<Distance> distances;
  Array<Value> values;
  Vector x, y;

  COMPMPI_DEVICE void operator()(std::int64_t item, Sums& sums) const {
    const std::int64_t row = item * Together;
    const std::int64_t slice = row / SliceRows;
    const double* near = &x[slice * SliceRows];
    double totals[Together] = {};  // NOLINT(modernize-avoid-c-arrays)
    for (std::int64_t at = slice_starts[slice] + row % SliceRows; at < slice_starts[slice + 1];
         at += SliceRows) {
      COMPMPI_UNROLL
      for (int i = 0; i < Together; ++i) totals[i] += values[at + i] * near[distances[at + i]];
    }
    double product = 0;
    COMPMPI_UNROLL
    for (int i = 0; i < Together; ++i) product += totals[i] * x[row + i];
    COMPMPI_UNROLL
    for (int i = 0; i < Together; ++i) y[row + i] = totals[i];
    sums.first += product;
  }
};

// Adds the other ranks' columns to both.
struct BorderProduct {
  Array<int> places;
  Array<std::int64_t> starts;
  Array<int> columns;
  Vector values, ghosts, x, y;

  COMPMPI_DEVICE void operator()(std::int64_t item, Sums& sums) const {
    double total = 0;
    for (std::int64_t at = starts[item]; at < starts[item + 1]; ++at)
      total += values[at] * ghosts[columns[at]];
    y[places[item]] += total;
    sums.first += total * x[places[item]];
  }
};

struct Pack {
  Array<int> places;
  Vector x, packed;

  COMPMPI_DEVICE void operator()(std::int64_t i, Sums& /*sums*/) const { packed[i] = x[places[i]]; }
};

// r = b - r, and the first direction. Sums r . r and r . D r, where D is the inverse diagonal.
struct Restart {
  Vector b, d, r, p;

  COMPMPI_DEVICE void operator()(std::int64_t i, Sums& sums) const {
    const double residual = r[i] = b[i] - r[i];
    sums.first += residual * residual;
    sums.second += residual * (p[i] = d[i] * residual);
  }
};

// The same sums.
struct ResidualStep {
  double alpha;
  Vector d, q, r;

  COMPMPI_DEVICE void operator()(std::int64_t i, Sums& sums) const {
    const double residual = r[i] -= alpha * q[i];
    sums.first += residual * residual;
    sums.second += residual * residual * d[i];
  }
};

struct DirectionStep {
  double alpha, beta;
  Vector d, r, p, x;

  COMPMPI_DEVICE void operator()(std::int64_t i, Sums& /*sums*/) const {
    const double direction = p[i];
    x[i] += alpha * direction;
    p[i] = d[i] * r[i] + beta * direction;
  }
};

// All the updates of Ghysels and Vanroose's method, in which w = A D r, s = A p, z = A D s and n = A m. Sums
// as above, and w . D r.
struct PipelinedStep {
  double alpha, beta;
  Vector d, n, z, s, p, x, r, w, m;

  COMPMPI_DEVICE void operator()(std::int64_t i, Sums& sums) const {
    const double inverse = d[i];
    const double new_z = z[i] = n[i] + beta * z[i];
    const double new_s = s[i] = w[i] + beta * s[i];
    x[i] += alpha * (p[i] = inverse * r[i] + beta * p[i]);
    const double new_r = r[i] -= alpha * new_s;
    const double new_w = w[i] -= alpha * new_z;
    m[i] = inverse * new_w;
    sums.first += new_r * new_r;
    sums.second += new_r * new_r * inverse;
    sums.third += new_w * new_r * inverse;
  }
};

}  // namespace cg
