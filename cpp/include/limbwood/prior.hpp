#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <string>

namespace limbwood {

// A map from the open unit cube to `size` parameters.
struct Prior {
  // Maps unit[rows][stride] to values_out[rows][stride], touching only the first `size` columns.
  // Sets excluded_out[row] for a row that lies outside the prior, and leaves the others alone.
  using Transform = std::function<void(const double* unit, std::size_t rows, std::size_t stride,
                                       double* values_out, bool* excluded_out)>;

  Transform transform;
  std::size_t size = 1;
  std::string exclusion = {};  // the reason given for excluded rows; empty if there are none
  bool periodic = false;
  bool thread_safe = true;
};

Prior uniform_prior(double low, double high);

// Uniform in the logarithm. The bounds are values, not logarithms.
Prior log_uniform_prior(double low, double high);

// Uniform, with the two ends joined.
Prior periodic_prior(double low, double high);

Prior normal_prior(double mean, double sd, double low = -std::numeric_limits<double>::infinity(),
                   double high = std::numeric_limits<double>::infinity());

// `size` fractions that sum to 1, uniform in their centred log-ratios, each at least `floor`.
Prior centred_log_ratio_prior(std::size_t size, double floor);

// One parameter with the given quantile function, which several threads may call at once.
Prior quantile_prior(std::function<double(double)> quantile);

}  // namespace limbwood
