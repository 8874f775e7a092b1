#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "limbwood/random.hpp"

namespace limbwood {

// A density in one dimension: a normal, or a histogram with exponential tails, whichever should
// predict new values better. The histogram is for flat priors, upper limits and gaps.
class Shape {
 public:
  Shape() = default;

  // `fitted` is the number of coefficients that were spent on making the values small.
  Shape(std::span<const double> values, std::size_t fitted);

  // The expected sum of ln density over as many new values.
  double score() const { return score_; }
  double sd() const { return sd_; }
  double ln_density(double value) const;
  double draw(Random& random) const;

 private:
  static constexpr std::size_t kBins = 32;
  using Bins = std::array<double, kBins>;

  static double merge_bins(Bins& counts, std::size_t first, std::size_t size);

  bool normal_ = true;
  double score_ = 0, mean_ = 0, sd_ = 1, ln_peak_ = 0;
  double low_ = 0, width_ = 1;         // of the bins
  double tail_ = 0, tail_length_ = 1;  // each tail's mass and scale
  double ln_tail_peak_ = 0;
  Bins ln_heights_{}, cumulative_{};
};

}  // namespace limbwood
