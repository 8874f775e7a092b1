// Each table reduced to a few quantiles in wide cells of wavelength: enough to tell, in a
// microsecond, how much of the opacity it supplies and how ragged that is.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "limbwood/table_error.hpp"
#include "opacity/packed_tables.hpp"

namespace limbwood {

// The share of a cell's samples in each quantile, from the weakest.
constexpr std::array<float, 5> kQuantileWeights = {0.4F, 0.3F, 0.2F, 0.075F, 0.025F};
constexpr std::size_t kQuantiles = kQuantileWeights.size();

constexpr double kSummaryUnit = 1e-20;  // cm²

// A vector of neighbouring cells, at one temperature.
struct CellSummary {
  // σ = constant + broadened² × P / bar. A pair has only the second term.
  std::array<simd::Floats, kQuantiles> constant, broadened;

  // A mean of ln σ over a width w in ln λ has the variance of the quantiles × scatter / w.
  simd::Floats scatter;

  simd::Floats rms_error;  // of ln σ
};

struct TableSummary {
  std::size_t absorber;  // an index into Column::abundances
  std::vector<double> temperatures;
  std::vector<CellSummary> cells;  // [temperature][vector of cells]

  // Errors of ln σ, each fully correlated among cells. They are laid out as `cells` is.
  std::vector<std::vector<simd::Floats>> modes;

  // For each vector of cells, how many times stronger they may well be. Empty if none is in doubt.
  std::vector<simd::Floats> doubt;
};

// The table in `slot` of a group. Cell c has the model's wavelengths from starts[c] to starts[c +
// 1]. Lines' pressure wings are measured at `thick_pressure` (bar).
TableSummary summarise(const TableGroup& group, std::size_t slot, const TableAccuracy& accuracy,
                       std::span<const float> wavelengths, std::span<const std::size_t> starts,
                       double thick_pressure);

}  // namespace limbwood
