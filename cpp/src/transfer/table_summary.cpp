#include "transfer/table_summary.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "atmosphere/constants.hpp"
#include "common/bracket.hpp"

namespace limbwood {
namespace {

constexpr double kThinPressure = 1e-5;  // bar, where lines are Doppler broadened

constexpr std::size_t kLeastSamples = 20, kMostSamples = 160;  // in a cell's quantiles
constexpr float kFaintest = 1e-35F;                            // cm²
constexpr double kLeastVariance = 1e-3;  // of ln σ; below it a table is as good as smooth

// A band's error is linearised this far towards one sigma stronger (set by bench/table_error.py).
constexpr double kDoubtedShare = 0.5;

constexpr double kUnseen = 1e-26;  // cm²: a table's shape below this cannot matter

using Quantiles = std::array<double, kQuantiles>;

// One table's values at one pressure and temperature.
class TableRow {
 public:
  TableRow(const TableGroup& group, std::size_t slot, double pressure, std::size_t temperature)
      : width_(group.width()) {
    const Bracket at = bracket(group.log_pressures, std::log(pressure));
    const std::size_t node = at.fraction < 0.5 ? at.below : at.above();
    bar = std::exp(group.log_pressures[node]);
    values_ = floats(group.values) + (group.offset(node, temperature) + slot) * kBlockSize;
  }

  float operator()(std::size_t wavelength, std::size_t g = 0) const {
    const std::size_t block = wavelength / kBlockSize;
    return values_[(block * width_ + g) * kBlockSize + wavelength % kBlockSize];
  }

  double bar;

 private:
  const float* values_;
  std::size_t width_;
};

float log_of(float cross_section) { return std::log(std::max(cross_section, kFaintest)); }

// The mean of each quantile of `logs`, which it sorts.
Quantiles quantile_means(std::vector<float>& logs) {
  std::ranges::sort(logs);
  Quantiles means{};
  const auto count = static_cast<double>(logs.size());
  double from = 0;
  for (std::size_t q = 0; q < kQuantiles; ++q) {
    const double to = std::min(count, from + kQuantileWeights[q] * count);
    for (auto i = static_cast<std::size_t>(from); static_cast<double>(i) < to; ++i) {
      const auto at = static_cast<double>(i);
      means[q] += logs[i] * (std::min(to, at + 1) - std::max(from, at)) / (to - from);
    }
    from = to;
  }
  return means;
}

double mean_of(const Quantiles& logs) {
  return std::inner_product(logs.begin(), logs.end(), kQuantileWeights.begin(), 0.0);
}

double variance_of(const Quantiles& logs) {
  const double mean = mean_of(logs);
  double sum = 0;
  for (std::size_t q = 0; q < kQuantiles; ++q) {
    sum += kQuantileWeights[q] * (logs[q] - mean) * (logs[q] - mean);
  }
  return sum;
}

// The model's wavelengths at which a table has a new sample. A coarser table repeats each.
std::vector<std::size_t> own_samples(const TableRow& row, std::size_t wavelengths) {
  std::vector<std::size_t> own;
  for (std::size_t i = 0; i < wavelengths; ++i) {
    if (i == 0 || row(i) != row(i - 1) || row(i) <= kFaintest) own.push_back(i);
  }
  return own;
}

// The samples that stand for one cell.
struct Window {
  struct Sample {
    std::size_t before, at, after, g;
  };
  std::vector<Sample> samples;
  double spacing = 0;  // in ln λ

  Quantiles quantiles(const TableRow& row, std::vector<float>& scratch) const {
    scratch.clear();
    for (const Sample& sample : samples) scratch.push_back(log_of(row(sample.at, sample.g)));
    return quantile_means(scratch);
  }

  // Second differences ignore what the table resolves. Those of independent samples have
  // variance 6.
  double unresolved_variance(const TableRow& row) const {
    double sum = 0;
    for (const Sample& s : samples) {
      sum += std::pow(log_of(row(s.before)) - 2 * log_of(row(s.at)) + log_of(row(s.after)), 2);
    }
    return sum / 6 / static_cast<double>(samples.size());
  }
};

Window sampled_window(const std::vector<std::size_t>& own, std::span<const float> wavelengths,
                      std::size_t start, std::size_t end) {
  std::size_t first = std::ranges::upper_bound(own, start) - own.begin() - 1;
  std::size_t last = std::ranges::lower_bound(own, end) - own.begin();
  while (last - first < std::min(kLeastSamples, own.size())) {
    first -= first > 0 ? 1 : 0;
    last += last < own.size() ? 1 : 0;
  }
  Window window;
  std::vector<double> steps;
  const std::size_t count = std::min(last - first, kMostSamples);
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t i = first + k * (last - first) / count;
    const std::size_t before = own[i > 0 ? i - 1 : 0], after = own[std::min(i + 1, own.size() - 1)];
    window.samples.push_back({before, own[i], after, 0});
    steps.push_back(std::log(static_cast<double>(wavelengths[after]) / wavelengths[before]) / 2);
  }
  std::ranges::sort(steps);
  window.spacing = steps[count / 2];  // the median passes over gaps
  return window;
}

// Evenly weighted g-points, dealt out among the cell's bands.
Window correlated_k_window(const std::vector<float>& g_weights, std::size_t start,
                           std::size_t end) {
  constexpr std::size_t kDraws = 2 * kLeastSamples;
  Window window;
  std::size_t g = 0;
  double below = g_weights[0];
  for (std::size_t k = 0; k < kDraws; ++k) {
    const double level = (static_cast<double>(k) + 0.5) / kDraws;
    while (below < level && g + 1 < g_weights.size()) below += g_weights[++g];
    const std::size_t band = start + k * 7 % kDraws * (end - start) / kDraws;
    window.samples.push_back({band, band, band, g});
  }
  return window;
}

const TableAccuracy::Region* region_at(const TableAccuracy& accuracy, double microns,
                                       double kelvin) {
  const TableAccuracy::Region* found = nullptr;
  for (const auto& region : accuracy.regions) {
    if (region.shortest <= microns && microns <= region.longest && region.coolest <= kelvin &&
        kelvin <= region.hottest) {
      found = &region;
    }
  }
  return found;
}

// From each cell's wavelength, and its mean of ln σ as logs[temperature][cell]. A joint fit's
// observables share modes by their places, so one that is zero at these wavelengths is kept.
void add_modes(const TableAccuracy& accuracy, const std::vector<double>& microns,
               const std::vector<std::vector<double>>& logs, TableSummary& summary) {
  const std::vector<double>& kelvin = summary.temperatures;
  const std::size_t vectors = summary.cells.size() / kelvin.size();
  const auto add = [&](const auto& error_at) {
    auto& mode = summary.modes.emplace_back(summary.cells.size());
    for (std::size_t t = 0; t < kelvin.size(); ++t) {
      for (std::size_t c = 0; c < microns.size(); ++c) {
        mode[t * vectors + c / simd::kLanes][c % simd::kLanes] = static_cast<float>(error_at(t, c));
      }
    }
  };
  if (accuracy.regions.empty()) return;
  add([&](std::size_t t, std::size_t c) {
    const auto* region = region_at(accuracy, microns[c], kelvin[t]);
    return region ? region->mean : 0;
  });
  if (accuracy.contrast_error > 0) {
    add([&](std::size_t t, std::size_t c) {
      return accuracy.contrast_error * (logs[t][c] - std::ranges::max(logs[t]));
    });
  }
  if (accuracy.temperature_error > 0) {
    add([&](std::size_t t, std::size_t c) {
      const std::size_t cool = t - (t > 0 ? 1 : 0), hot = std::min(t + 1, kelvin.size() - 1);
      if (cool == hot) return 0.0;
      return accuracy.temperature_error * (logs[hot][c] - logs[cool][c]) /
             std::log(kelvin[hot] / kelvin[cool]);
    });
  }
  for (const TableAccuracy::Band& band : accuracy.bands) {
    const auto inside = [&](double at) { return band.shortest <= at && at < band.longest; };
    add([&](std::size_t /*t*/, std::size_t c) { return inside(microns[c]) ? band.error : 0; });
    for (std::size_t c = 0; c < microns.size(); ++c) {
      if (!inside(microns[c])) continue;
      summary.doubt.resize(vectors, simd::Floats{} + 1);
      summary.doubt[c / simd::kLanes][c % simd::kLanes] =
          static_cast<float>(std::exp(kDoubtedShare * band.error));
    }
  }
}

}  // namespace

TableSummary summarise(const TableGroup& group, std::size_t slot, const TableAccuracy& accuracy,
                       std::span<const float> wavelengths, std::span<const std::size_t> starts,
                       double thick_pressure) {
  const std::size_t cells = starts.size() - 1, temperatures = group.temperatures.size();
  const std::size_t vectors = (cells + simd::kLanes - 1) / simd::kLanes;
  TableSummary summary{group.tables[slot], group.temperatures, {}, {}, {}};
  summary.cells.resize(temperatures * vectors);
  const std::vector<std::size_t> own =
      own_samples({group, slot, thick_pressure, temperatures / 2}, starts.back());
  std::vector<float> scratch;
  std::vector<double> microns(cells);
  std::vector<std::vector<double>> logs(temperatures, std::vector<double>(cells));
  for (std::size_t c = 0; c < cells; ++c) {
    const std::size_t start = starts[c], end = starts[c + 1], middle = (start + end) / 2;
    microns[c] = wavelengths[middle];
    const Window window = group.correlated_k() ? correlated_k_window(group.g_weights, start, end)
                                               : sampled_window(own, wavelengths, start, end);
    for (std::size_t t = 0; t < temperatures; ++t) {
      CellSummary& out = summary.cells[t * vectors + c / simd::kLanes];
      const std::size_t lane = c % simd::kLanes;
      const double kelvin = group.temperatures[t];
      const TableRow thin(group, slot, kThinPressure, t), thick(group, slot, thick_pressure, t);
      if (group.pair) {
        const double per_bar = 1e6 * kBar / (kBoltzmann * kelvin) / (kLoschmidt * kLoschmidt);
        out.broadened[0][lane] =
            static_cast<float>(std::sqrt(thin(middle) * per_bar / kSummaryUnit));
        continue;
      }
      const Quantiles low = window.quantiles(thin, scratch),
                      high = window.quantiles(thick, scratch);
      for (std::size_t q = 0; q < kQuantiles; ++q) {
        const double a = std::exp(low[q]) / kSummaryUnit, b = std::exp(high[q]) / kSummaryUnit;
        const double slope = b > a ? (b - a) / thick.bar : 0;
        out.constant[q][lane] = static_cast<float>(std::max(a - slope * thin.bar, 0.0));
        out.broadened[q][lane] = static_cast<float>(std::sqrt(slope));
      }
      logs[t][c] = std::log(std::exp((mean_of(low) + mean_of(high)) / 2) + kUnseen);
      if (accuracy.sampled) {
        const double whole = std::max(variance_of(high), kLeastVariance);
        out.scatter[lane] =
            static_cast<float>(window.spacing * window.unresolved_variance(thick) / whole);
      }
      if (const auto* region = region_at(accuracy, wavelengths[middle], kelvin)) {
        out.rms_error[lane] = static_cast<float>(region->rms);
      }
    }
  }
  add_modes(accuracy, microns, logs, summary);
  return summary;
}

}  // namespace limbwood
