// A depth is about A ln y, where A is the area of one scale height and y = 1 / (the pressure at
// which the limb turns opaque), a sum over absorbers. An error δ in a gas's ln σ so moves it by
// A × its share of y × δ, and the scatter of its samples by A × the spread of ln y over its
// quantiles. Both are found in wide cells, for an isothermal column like the model's at 1 mbar.
//
// Emission is about B(T) at the pressure 1 / y, where the vertical path turns opaque. That function
// of ln y takes the place of A ln y, and the column is like the model's near its photosphere.
#include "limbwood/table_error.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "atmosphere/constants.hpp"
#include "common/bracket.hpp"
#include "limbwood/error.hpp"
#include "transfer/engine.hpp"
#include "transfer/table_summary.hpp"

namespace limbwood {
namespace {

using simd::Floats;
using simd::kLanes;

constexpr float kLn2 = std::numbers::ln2_v<float>;

constexpr double kCellWidth = 1.0 / 50;    // in ln λ
constexpr double kOpaqueDepth = 0.5615;    // e^−γ: the slant optical depth at the transit radius
constexpr float kNegligibleShare = 3e-3F;  // of the continuum, for a gas's strongest quantile
constexpr double kLeastPotential = 0.3;    // R / r; beyond it the area is held

// In bar: where pressure wings are measured, in transit and in emission; and the highest emission.
constexpr double kTransitWings = 1e-2, kEmissionWings = 0.3, kHighestEmission = 1e-6;
constexpr double kEmittingDepth = 0.5;  // the vertical optical depth of the photosphere

// Added to the positions of emission, whose errors are mostly not those of a transit.
constexpr double kEmissionPositions = 1e3;

// A table's rms error is quoted for bins of this width in ln λ. There, this share of its variance
// is independent from bin to bin, and the rest is correlated over this length.
constexpr double kQuotedWidth = 1.0 / 60;
constexpr double kIndependentShare = 0.3;
constexpr double kCorrelationLength = 0.06;

// A bin's mean of stratified samples has the variance of random ones × this × the strata's width
// over the bin's.
constexpr double kUnevenStrata = 0.1;

// On the variance of sampling: evenly spaced lines beat with the samples, which second differences
// miss.
constexpr double kSamplingMargin = 1.5;

// A cell's scatter is judged from few samples, and is least where they missed the strongest lines.
// So it is averaged with its neighbours', by these weights.
constexpr std::array<float, 9> kSmoothing = {0.04F, 0.08F, 0.12F, 0.16F, 0.2F,
                                             0.16F, 0.12F, 0.08F, 0.04F};

// What the cells hold: variances in depth², and then one amplitude for each mode.
enum Channel : std::size_t { kRandom, kStratified, kSystematic, kFirstMode };

Floats lerp(Floats below, Floats above, float fraction) {
  return below + fraction * (above - below);
}

// One table in one column.
class Share {
 public:
  // `path` is y of kSummaryUnit per molecule, and the mean pressure along it is `mean` × the
  // greatest.
  Share(const TableSummary& table, double kelvin, double path, double mean) {
    const Bracket at = bracket(table.temperatures, kelvin);
    const std::size_t vectors = table.cells.size() / table.temperatures.size();
    cooler_ = at.below * vectors;
    hotter_ = at.above() * vectors;
    below_ = &table.cells[cooler_];
    above_ = &table.cells[hotter_];
    fraction_ = static_cast<float>(at.fraction);
    linear_ = static_cast<float>(path);
    root_ = static_cast<float>(std::sqrt(path * mean));
  }

  // The parts of y from opacity that is constant, and that grows with pressure.
  Floats constant(std::size_t v, std::size_t q) const {
    return linear_ * lerp(below_[v].constant[q], above_[v].constant[q], fraction_);
  }
  Floats broadened(std::size_t v, std::size_t q) const {
    return root_ * lerp(below_[v].broadened[q], above_[v].broadened[q], fraction_);
  }
  Floats operator()(std::size_t v, Floats CellSummary::* member) const {
    return lerp(below_[v].*member, above_[v].*member, fraction_);
  }
  Floats operator()(std::size_t v, const std::vector<Floats>& mode) const {
    return lerp(mode[cooler_ + v], mode[hotter_ + v], fraction_);
  }

 private:
  std::size_t cooler_, hotter_;
  const CellSummary *below_, *above_;
  float fraction_, linear_, root_;
};

void smooth(std::span<float> values) {
  constexpr std::size_t kReach = kSmoothing.size() / 2;
  std::vector<float> padded(values.size() + 2 * kReach, values.back());
  std::fill_n(padded.begin(), kReach, values.front());
  std::ranges::copy(values, padded.begin() + kReach);
  std::ranges::fill(values, 0);
  for (std::size_t k = 0; k < kSmoothing.size(); ++k) {
    for (std::size_t c = 0; c < values.size(); ++c) values[c] += kSmoothing[k] * padded[c + k];
  }
}

// A spectrum's value, to within a constant, and its slope with ln y.
struct Response {
  Floats value, slope;
};

struct TransitResponse {
  float area;  // of one scale height, in depth

  Response operator()(Floats y) const {
    return {area * kLn2 * simd::rough_log2(y), Floats{} + area};
  }
};

// The source changes by a step between each two levels, which is spread over the decades around it.
struct EmissionResponse {
  static constexpr std::size_t kMostSteps = 16;
  static constexpr float kDecade = std::numbers::ln10_v<float>;

  Response operator()(Floats y) const {
    const Floats place = simd::rough_log2(y) * (-kLn2 / kDecade);  // log₁₀ P
    Response out{};
    for (std::size_t j = 0; j < count; ++j) {
      const Floats u = simd::min(simd::max(place - middles[j], Floats{} - 1), Floats{} + 1);
      const Floats size = simd::max(u, -u);
      out.value += steps[j] * u * (1 - size / 2);
      out.slope -= steps[j] * (1 - size);
    }
    return {out.value, out.slope * (1 / kDecade)};
  }

  std::size_t count = 0;
  std::array<Floats, kMostSteps> steps;
  std::array<float, kMostSteps> middles;
};

// One gas in one vector of cells.
struct GasCells {
  std::array<Floats, kQuantiles> y, response;  // the second is dy / d ln σ
  Floats typical;                              // its part of y, as other gases see it
  Floats shift, spread;                        // of the depth: by δ = 1, and over the quantiles
  const Floats* doubt;                         // TableSummary::doubt, if it has any
  bool absorbs, counts;                        // in the limb in hand, and in any
};

}  // namespace

class TableError::Cells {
 public:
  Cells(const SpectrumEngine& engine, const std::vector<TableAccuracy>& tables)
      : starts(cell_starts(engine)),
        emits(engine.geometry().emits()),
        coarse_(engine, decades(engine), {engine.opacities.absorbers, {}},
                {engine.wavelengths, middles(starts)}) {
    for (const TableGroup& group : engine.opacities.groups) {
      for (std::size_t slot = 0; slot < group.tables.size(); ++slot) {
        const std::size_t index = group.tables[slot];
        const TableAccuracy accuracy = index < tables.size() ? tables[index] : TableAccuracy{};
        TableSummary summary = summarise(group, slot, accuracy, engine.wavelengths.microns, starts,
                                         emits ? kEmissionWings : kTransitWings);
        if (group.pair || index >= tables.size()) {
          smooth_.push_back(std::move(summary));
          continue;
        }
        strata_width = std::max(strata_width, accuracy.strata_width);
        const std::size_t first_mode = std::exchange(channels, channels + summary.modes.size());
        gases_.push_back(
            {std::move(summary), accuracy.strata_width > 0 ? kStratified : kRandom, first_mode});
      }
    }
    table_count = tables.size();
  }

  std::size_t vectors() const { return (starts.size() - 1 + kLanes - 1) / kLanes; }

  // out[channel][vector], for one table or, if `only` is negative, for all. Returns their unit, as
  // the square of a flux would pass float32's range.
  double fill(const SpectrumModel& model, const double* parameters, int only,
              std::vector<Floats>& out) const {
    out.assign(channels * vectors(), Floats{});
    const SpectrumEngine::Lease space(coarse_);
    Scene& row = space->scenes[0];
    if (model.set_columns(coarse_, parameters, row) != kAccepted) return 1;
    std::vector<Limb> limbs;
    limbs.reserve(row.limbs.size());
    for (const Column& column : row.limbs) limbs.push_back(limb_of(row, column));
    float unit = emits ? 1e-36F : 1;
    for (const Limb& limb : limbs) {
      for (const Blocks& source : limb.sources)
        unit = std::max(unit, std::ranges::max(std::span(floats(source), starts.size() - 1)));
    }

    std::vector<GasCells> gases(gases_.size());
    for (std::size_t v = 0; v < vectors(); ++v) {
      for (GasCells& gas : gases) {
        gas.shift = gas.spread = Floats{};
        gas.counts = false;
      }
      for (const Limb& limb : limbs) add_limb(limb, v, unit, gases);
      for (std::size_t g = 0; g < gases.size(); ++g) {
        if (only >= 0 && gases_[g].summary.absorber != static_cast<std::size_t>(only)) continue;
        if (gases[g].counts) add_errors(g, gases[g], limbs, v, out);
      }
    }
    return unit;
  }

  const std::vector<std::size_t> starts;  // of each cell among the model's wavelengths, and the end
  const bool emits;
  std::size_t channels = kFirstMode, table_count = 0;
  double strata_width = 0;

 private:
  struct GasTable {
    TableSummary summary;
    Channel sampling;
    std::size_t first_mode;  // a channel
  };

  struct Limb {
    const Column* column;
    Bracket level;  // where the spectrum is formed
    float area;     // its share of one scale height, in depth; or of the disc
    float path;     // y of 1 cm² per molecule
    std::vector<Share> smooth, gases;
    std::vector<Blocks> sources;  // in emission: at each level, and then at the ground
  };

  static std::vector<std::size_t> cell_starts(const SpectrumEngine& engine) {
    const auto cell = [&](std::size_t i) {
      return std::floor(std::log(engine.wavelengths.microns[i]) / kCellWidth);
    };
    std::vector<std::size_t> starts{0};
    for (std::size_t i = 1; i < engine.wavelengths.count; ++i) {
      if (cell(i) != cell(i - 1)) starts.push_back(i);
    }
    starts.push_back(engine.wavelengths.count);
    return starts;
  }

  // Levels a decade apart, from where the light passes down.
  static Layers decades(const SpectrumEngine& engine) {
    const double bottom = engine.log_pressures().back();
    const double highest = engine.geometry().emits() ? kHighestEmission : kProbedPressure;
    std::vector<double> levels{std::clamp(std::log(highest), engine.log_pressures()[0], bottom)};
    while (levels.back() < bottom - 1e-9)
      levels.push_back(std::min(levels.back() + std::numbers::ln10, bottom));
    return {levels};
  }

  static std::vector<std::size_t> middles(const std::vector<std::size_t>& starts) {
    std::vector<std::size_t> places;
    for (std::size_t c = 0; c + 1 < starts.size(); ++c) {
      places.push_back((starts[c] + starts[c + 1]) / 2);
    }
    return places;
  }

  Limb limb_of(const Scene& scene, const Column& column) const {
    const Geometry& geometry = coarse_.geometry();
    const double probed = geometry.probed_pressure(column);
    const auto part = 1 / static_cast<double>(scene.limbs.size());
    Limb limb{&column, bracket(coarse_.log_pressures(), std::log(probed)), 0, 0, {}, {}, {}};
    const double kelvin = limb.level.interpolate(column.temperature);
    const double scale = kBoltzmann * kelvin * column.planet_radius /
                         (column.gm * kAtomicMass * limb.level.interpolate(column.mean_mass));
    const double potential =
        std::max(1 + scale * std::log(probed / column.reference_pressure), kLeastPotential);
    const double radius = column.planet_radius / potential, height = radius * scale / potential;
    const double area = 2 * radius * height / std::pow(column.planet_radius, 2);
    const double length = emits ? height / kEmittingDepth
                                : std::sqrt(2 * std::numbers::pi * radius * height) / kOpaqueDepth;
    const double path = 1e-4 * kBar / (kBoltzmann * kelvin) * length;
    limb.area = static_cast<float>(emits ? part : part * area * scene.base);
    limb.path = static_cast<float>(path);
    if (emits) {
      std::vector<double> levels;
      for (const double x : coarse_.log_pressures()) {
        const double above_ground = std::min(x, std::log(column.surface_pressure));
        levels.push_back(
            bracket(coarse_.log_pressures(), above_ground).interpolate(column.temperature));
      }
      levels.push_back(levels.back());
      geometry.set_sources(scene, coarse_.wavelengths, levels, limb.sources);
    }
    const auto share = [&](const TableSummary& table) {
      const double amount = limb.level.interpolate(column.abundances[table.absorber]);
      return Share(table, kelvin, path * kSummaryUnit * amount,
                   emits ? 0.5 : 1 / std::numbers::sqrt2);
    };
    limb.smooth.reserve(smooth_.size());
    limb.gases.reserve(gases_.size());
    for (const TableSummary& table : smooth_) limb.smooth.push_back(share(table));
    for (const GasTable& gas : gases_) limb.gases.push_back(share(gas.summary));
    return limb;
  }

  EmissionResponse emission_response(const Limb& limb, std::size_t v, float weight) const {
    const std::vector<double>& x = coarse_.log_pressures();
    EmissionResponse response;
    response.count = std::min(x.size(), EmissionResponse::kMostSteps);
    for (std::size_t j = 0; j < response.count; ++j) {
      const auto source = [&](std::size_t k) {
        return simd::load(floats(limb.sources[k]) + v * kLanes);
      };
      // The step to the ground is seen once the air's optical depth is under about 1.
      const double middle =
          j + 1 < x.size() ? (x[j] + x[j + 1]) / 2 : std::log(limb.column->surface_pressure / 2);
      response.steps[j] = weight * (source(j + 1) - source(j));
      response.middles[j] = static_cast<float>(middle / std::numbers::ln10);
    }
    return response;
  }

  void add_limb(const Limb& limb, std::size_t v, float unit, std::vector<GasCells>& gases) const {
    const Column& column = *limb.column;
    Floats constant = Floats{} + static_cast<float>(1 / column.surface_pressure), squares{};
    for (const Share& table : limb.smooth) {
      constant += table.constant(v, 0);
      squares += table.broadened(v, 0) * table.broadened(v, 0);
    }
    const Floats clear = constant + simd::sqrt(squares);
    const Floats per_clear = 1 / clear;
    for (std::size_t g = 0; g < gases.size(); ++g) {
      const Share& table = limb.gases[g];
      const std::vector<Floats>& doubt = gases_[g].summary.doubt;
      gases[g].doubt = doubt.empty() ? nullptr : &doubt[v];
      Floats strongest = table.constant(v, kQuantiles - 1) + table.broadened(v, kQuantiles - 1);
      if (gases[g].doubt) strongest *= *gases[g].doubt;
      gases[g].absorbs = !simd::all_below(strongest * per_clear, kNegligibleShare);
      gases[g].counts = gases[g].counts || gases[g].absorbs;
      for (std::size_t q = 0; q < kQuantiles && gases[g].absorbs; ++q) {
        const Floats a = table.constant(v, q), b = table.broadened(v, q);
        gases[g].y[q] = a + b;
        gases[g].response[q] = a + b / 2;
      }
    }
    const auto cover = static_cast<float>(column.cloud_cover);
    const auto add = [&](Floats floor, float share) {
      if (emits)
        return add_sector(floor, emission_response(limb, v, share * limb.area / unit), gases);
      add_sector(floor, TransitResponse{share * limb.area}, gases);
    };
    if (cover < 1) add(clear, 1 - cover);
    if (cover == 0) return;
    Floats cloudy = clear + static_cast<float>(1 / column.cloud_pressure);
    for (const Scatterer& scatterer : column.scatterers) {
      const double share =
          scatterer.slab_shares.empty() ? 1 : scatterer.slab_shares[limb.level.below];
      const auto amount =
          static_cast<float>(share * limb.level.interpolate(scatterer.abundance) * limb.path);
      cloudy += amount * simd::load(floats(scatterer.cross_section) + v * kLanes);
    }
    add(cloudy, cover);
  }

  template <class Responder>
  static void add_sector(Floats floor, const Responder& respond, std::vector<GasCells>& gases) {
    const Floats per_floor = 1 / floor;
    Floats total{};
    for (GasCells& gas : gases) {
      if (!gas.absorbs) continue;
      Floats mean{};
      for (std::size_t q = 0; q < kQuantiles; ++q) {
        mean += kQuantileWeights[q] * simd::rough_log2(1 + gas.y[q] * per_floor);
      }
      total += gas.typical = floor * (simd::exp2(mean) - 1);
    }
    for (GasCells& gas : gases) {
      if (!gas.absorbs) continue;
      const Floats others = floor + simd::max(total - gas.typical, Floats{});
      Floats weakest{}, mean{}, square{};
      for (std::size_t q = 0; q < kQuantiles; ++q) {
        const Floats y = others + gas.y[q];
        const auto [value, slope] = respond(y);
        if (gas.doubt) {  // a band that is hidden here would show if it were stronger
          const Floats stronger = others + *gas.doubt * gas.y[q];
          gas.shift += kQuantileWeights[q] * respond(stronger).slope * *gas.doubt *
                       gas.response[q] / stronger;
        } else {
          gas.shift += kQuantileWeights[q] * slope * gas.response[q] / y;
        }
        if (q == 0) weakest = value;
        mean += kQuantileWeights[q] * (value - weakest);
        square += kQuantileWeights[q] * (value - weakest) * (value - weakest);
      }
      gas.spread += simd::sqrt(simd::max(square - mean * mean, Floats{}));
    }
  }

  void add_errors(std::size_t g, const GasCells& gas, const std::vector<Limb>& limbs, std::size_t v,
                  std::vector<Floats>& out) const {
    float area = 0;
    for (const Limb& limb : limbs) area += limb.area;
    const auto mean = [&](const auto& member) {
      Floats sum{};
      for (const Limb& limb : limbs) sum += limb.area / area * limb.gases[g](v, member);
      return sum;
    };
    out[gases_[g].sampling * vectors() + v] +=
        gas.spread * gas.spread * mean(&CellSummary::scatter);
    const Floats rms = gas.shift * mean(&CellSummary::rms_error);
    out[kSystematic * vectors() + v] += rms * rms;
    std::size_t channel = gases_[g].first_mode;
    for (const auto& mode : gases_[g].summary.modes) {
      out[channel++ * vectors() + v] = gas.shift * mean(mode);
    }
  }

  SpectrumEngine coarse_;             // has no tables, so it makes only columns
  std::vector<TableSummary> smooth_;  // pairs and Rayleigh scattering
  std::vector<GasTable> gases_;
};

// How each predicted point draws on the cells.
struct TableError::Points {
  Points(const Binning& binning, std::span<const float> wavelengths,
         const std::vector<std::size_t>& starts, double origin) {
    const std::size_t count = binning.wavelengths;
    const auto step = [&](std::size_t i) {
      return i + 1 < count ? std::log(static_cast<double>(wavelengths[i + 1]) / wavelengths[i])
                           : kCellWidth;
    };
    std::vector<double> density(count), load(count);
    for (std::size_t i = 0; i < count; ++i)
      density[i] = 1 / std::min(step(i), step(i - 1 + (i == 0)));
    const auto each_weight = [&](std::size_t point, const auto& take) {
      for (std::size_t k = binning.offsets[point]; k < binning.offsets[point + 1]; ++k) {
        take(binning.first[point] + k - binning.offsets[point], binning.weights[k]);
      }
    };
    cells.wavelengths = starts.size() - 1;
    for (std::size_t point = 0; point < binning.bins(); ++point) {
      std::size_t cell =
          std::ranges::upper_bound(starts, binning.first[point]) - starts.begin() - 1;
      cells.first.push_back(cell);
      cells.weights.push_back(0);
      double centre = 0, inverse_width = 0;
      each_weight(point, [&](std::size_t i, float weight) {
        for (; i >= starts[cell + 1]; ++cell) cells.weights.push_back(0);
        cells.weights.back() += weight;
        centre += weight * std::log(wavelengths[i]);
        inverse_width += weight * weight * density[i];
      });
      cells.offsets.push_back(cells.weights.size());
      positions.push_back(origin + centre / kCorrelationLength);
      narrowness.push_back(inverse_width);
      each_weight(point, [&](std::size_t i, float weight) {
        load[i] += weight * density[i] / inverse_width;
      });
      // The mean of an exponential correlation over the bin.
      const double x = 1 / (inverse_width * kCorrelationLength);
      coherence.push_back(2 * (x + std::expm1(-x)) / (x * x));
    }
    // Bins that overlap share samples. For any positive n, diag(C n / n) bounds a covariance C.
    for (std::size_t point = 0; point < binning.bins(); ++point) {
      double sum = 0;
      each_weight(point, [&](std::size_t i, float weight) { sum += weight * load[i]; });
      sharing.push_back(kSamplingMargin * std::max(sum, 1.0));
    }
  }

  Binning cells;
  std::vector<double> positions, coherence, sharing;
  std::vector<double> narrowness;  // 1 / the width in ln λ
};

TableError::TableError(const SpectrumModel& model, const std::vector<TableAccuracy>& tables)
    : model_(model), cells_(std::make_shared<Cells>(*model.engine_, tables)) {
  if (model.binning_) *this = of(model);
}

TableError TableError::of(const SpectrumModel& model) const {
  require(model.engine_ == model_.engine_ && model.binning_,
          "table error is for a binned form of the model that it was made from");
  TableError copy = *this;
  copy.model_ = model;
  copy.points_ = std::make_shared<Points>(*model.binning_, model.engine_->wavelengths.microns,
                                          cells_->starts, cells_->emits ? kEmissionPositions : 0);
  return copy;
}

const TableError::Points& TableError::points() const {
  require(points_ != nullptr, "table error is for a binned model");
  return *points_;
}

const std::vector<double>& TableError::positions() const { return points().positions; }

const std::vector<double>& TableError::sharing() const { return points().sharing; }

std::size_t TableError::table_count() const { return cells_->table_count; }

void TableError::fill(const double* parameters, Terms& out) const { fill(parameters, -1, out); }

void TableError::fill(const double* parameters, int only_table, Terms& out) const {
  const Points& at = points();
  std::vector<Floats> cells;
  const double unit = cells_->fill(model_, parameters, only_table, cells);

  smooth(
      {reinterpret_cast<float*>(&cells[kRandom * cells_->vectors()]), cells_->starts.size() - 1});

  // All of a cell's channels side by side, so that a point takes them at once.
  const std::size_t count = at.narrowness.size(), modes = cells_->channels - kFirstMode;
  const std::size_t pitch = (cells_->channels + kLanes - 1) / kLanes;
  std::vector<Floats> by_cell(pitch * cells_->vectors() * kLanes), sums(pitch);
  for (std::size_t channel = 0; channel < cells_->channels; ++channel) {
    const auto* from = reinterpret_cast<const float*>(&cells[channel * cells_->vectors()]);
    float* to = reinterpret_cast<float*>(by_cell.data()) + channel;
    for (std::size_t c = 0; c < at.cells.wavelengths; ++c) to[c * pitch * kLanes] = from[c];
  }
  for (auto* term : {&out.sampling, &out.independent, &out.local}) term->resize(count);
  out.modes.resize(modes * count);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t part = 0; part < pitch; ++part) {
      const Floats* from = &by_cell[at.cells.first[i] * pitch + part];
      Floats sum{};
      for (std::size_t k = at.cells.offsets[i]; k < at.cells.offsets[i + 1]; ++k, from += pitch) {
        sum += at.cells.weights[k] * *from;
      }
      sums[part] = sum;
    }
    const auto* channels = reinterpret_cast<const float*>(sums.data());
    const double narrowness = at.narrowness[i];
    const double systematic = unit * unit * channels[kSystematic];
    const double uneven = std::min(1.0, kUnevenStrata * cells_->strata_width * narrowness);
    out.sampling[i] =
        (channels[kRandom] + uneven * channels[kStratified]) * narrowness * unit * unit;
    out.independent[i] = systematic * kIndependentShare * kQuotedWidth * narrowness;
    // In emission this noise can rival the flux itself. If its cost were added back, as in a
    // transit, a model could hide any misfit under it for nothing.
    if (cells_->emits) out.independent[i] += std::exchange(out.sampling[i], 0) * at.sharing[i];
    out.local[i] = std::sqrt(systematic * (1 - kIndependentShare) * at.coherence[i]);
    for (std::size_t k = 0; k < modes; ++k)
      out.modes[i * modes + k] = unit * channels[kFirstMode + k];
  }
}

void TableError::by_table(const double* parameters, double* sigmas_out) const {
  Terms terms;
  for (std::size_t table = 0; table < table_count(); ++table) {
    fill(parameters, static_cast<int>(table), terms);
    terms.write_sigmas(sharing(), sigmas_out + table * sharing().size());
  }
}

}  // namespace limbwood
