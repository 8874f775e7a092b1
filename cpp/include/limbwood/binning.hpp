#pragma once

#include <cstddef>
#include <vector>

namespace limbwood {

// Line spread, sensitivity and binning as one sparse matrix, from model wavelengths to data bins.
// Row i weights a run of wavelengths from first[i] on, by weights[offsets[i]..offsets[i + 1]).
// Each row sums to 1.
struct Binning {
  std::size_t wavelengths = 0;
  std::vector<std::size_t> first;
  std::vector<std::size_t> offsets{0};
  std::vector<float> weights;

  std::size_t bins() const { return first.size(); }

  // binned_out[bins()] = base + matrix × excess[wavelengths]. Keeping the large, constant part
  // of a spectrum in `base` lets float32 hold the rest to 0.01 ppm.
  void apply(double base, const float* excess, double* binned_out) const;
};

// Intervals of wavelength, in µm.
struct Spans {
  std::vector<double> lower;
  std::vector<double> upper;
};

// A function of wavelength: linear between rising nodes, and constant beyond them.
struct Curve {
  std::vector<double> wavelengths;
  std::vector<double> values;

  bool empty() const { return wavelengths.empty(); }
  double operator()(double wavelength) const;
};

// How light becomes a measurement. The defaults give a plain average over wavelength.
struct Response {
  Curve throughput;          // S, on any scale
  Curve fwhm;                // of the Gaussian line spread K, in µm
  std::vector<double> flux;  // F, the star's photons per µm in each cell, on any scale
};

// The line spread is followed to this many times its FWHM (4.2σ) on each side.
inline constexpr double line_spread_reach = 1.8;

// The share of a bin's weight that may fall outside the cells.
inline constexpr double negligible_weight = 2e-3;

// The matrix of  ∫bin S [K∗(F D)] dλ / ∫bin S [K∗F] dλ  for a depth D that is constant in each
// cell. Cells rise and may have gaps; bins may overlap and come in any order. A bin with more than
// a negligible weight outside the cells is an InputError, unless `coverage_out` is given to receive
// each bin's share inside them.
Binning make_binning(const Spans& cells, const Spans& bins, const Response& response = {},
                     std::vector<double>* coverage_out = nullptr);

}  // namespace limbwood
