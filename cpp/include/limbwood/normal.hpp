#pragma once

#include <cmath>
#include <numbers>

namespace limbwood {

// The standard normal distribution function, Φ(z).
inline double normal_cdf(double z) { return 0.5 * std::erfc(-z / std::numbers::sqrt2); }

// Its inverse, the probit, for 0 < p < 1.
double normal_quantile(double p);

}  // namespace limbwood
