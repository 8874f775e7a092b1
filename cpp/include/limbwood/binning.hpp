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

}  // namespace limbwood
