#include "atmosphere/extinction.hpp"

#include <algorithm>
#include <numbers>
#include <utility>

#include "atmosphere/constants.hpp"

namespace limbwood {

std::vector<Bracket> locate_levels(const TableGroup& group, std::span<const double> log_pressures) {
  std::vector<Bracket> places;
  for (const double x : log_pressures) {
    Bracket at = bracket(group.log_pressures, x);
    if (at.fraction > 1 - 1e-9) at = {at.below + 1, 0};
    if (at.fraction < 1e-9) at.fraction = 0;
    places.push_back(at);
  }
  return places;
}

void Extinction::reset(const Column& column, std::size_t levels) {
  column_ = &column;
  levels_ = levels;
  terms_.clear();
  sources_.clear();
  factors_.clear();
  profiles_.clear();
  const double length = -std::numbers::log2e * column.planet_radius;
  const std::size_t distinct = column.temperature.uniform() ? 1 : levels;
  for (auto& density : density_) density.resize(distinct);
  for (std::size_t j = 0; j < distinct; ++j) {
    const double per_bar = kBar / (kBoltzmann * column.temperature[j]);
    density_[0][j] = length * 1e-4 * per_bar;
    density_[1][j] = length * 1e2 * (per_bar / kLoschmidt) * (per_bar / kLoschmidt);
  }
  for (auto& density : density_) density.resize(levels, density[0]);
}

// Makes a term of the sources added since `first_source`, with a profile of zeros.
std::size_t Extinction::add_term(std::size_t first_level, std::size_t first_source, bool pair) {
  terms_.push_back(
      {first_level, first_level, first_source, sources_.size(), profiles_.size(), pair});
  profiles_.resize(profiles_.size() + levels_);
  return terms_.size() - 1;
}

void Extinction::add(const Scatterer& scatterer) {
  sources_.push_back({scatterer.cross_section.data(), 1, 1, factors_.size()});
  factors_.push_back(1);
  Term& term = terms_[add_term(0, sources_.size() - 1, false)];
  term.last_level = levels_ - 1;
  for (std::size_t j = 0; j < levels_; ++j) {
    profiles_[term.profile + j] = static_cast<float>(density_[0][j] * scatterer.abundance[j]);
  }
}

// Well-mixed tables share one set of terms. Each of the others needs its own.
void Extinction::add(const TableGroup& group, const std::vector<Bracket>& level_places) {
  bool any_mixed = false;
  for (std::size_t slot = 0; slot < group.tables.size(); ++slot) {
    const Levels& abundance = column_->abundances[group.tables[slot]];
    any_mixed = any_mixed || abundance.uniform();
    if (!abundance.uniform()) add_tables(group, level_places, slot, 1, &abundance);
  }
  if (any_mixed) add_tables(group, level_places, 0, group.tables.size(), nullptr);
}

// A lone table whose abundance varies has the factor 1, as its profile holds the abundance.
void Extinction::add_source(const TableGroup& group, std::size_t node_offset, std::size_t first,
                            std::size_t count, double factor) {
  sources_.push_back({&group.values[node_offset + first], group.width(), count, factors_.size()});
  for (std::size_t slot = first; slot < first + count; ++slot) {
    const Levels& abundance = column_->abundances[group.tables[slot]];
    const double otherwise = count == 1 ? 1 : 0;
    factors_.push_back(
        static_cast<float>(factor * (abundance.uniform() ? abundance[0] : otherwise)));
  }
}

// One term for each node that the column touches. At one temperature, the two nodes on either side
// of it always go together, and so share a term.
void Extinction::add_tables(const TableGroup& group, const std::vector<Bracket>& level_places,
                            std::size_t first, std::size_t count, const Levels* varying) {
  const Levels& temperature = column_->temperature;
  const bool isothermal = temperature.uniform() || group.temperatures.size() == 1;
  const std::size_t stride = isothermal ? 1 : group.temperatures.size();
  term_at_node_.assign(group.log_pressures.size() * stride, -1);
  Bracket t = bracket(group.temperatures, temperature[0]);

  const auto open_term = [&](std::size_t level, std::size_t p, std::size_t node) {
    const std::size_t first_source = sources_.size();
    if (isothermal) {
      add_source(group, group.offset(p, t.below), first, count, 1 - t.fraction);
      if (t.fraction > 0) add_source(group, group.offset(p, t.above()), first, count, t.fraction);
    } else {
      add_source(group, group.offset(p, node), first, count, 1);
    }
    return static_cast<int>(add_term(level, first_source, group.pair));
  };
  const auto touch = [&](std::size_t level, std::size_t p, std::size_t node, double weight) {
    int& index = term_at_node_[p * stride + node];
    if (index < 0) index = open_term(level, p, node);
    terms_[index].last_level = level;
    profiles_[terms_[index].profile + level] = static_cast<float>(weight);
  };
  const auto touch_pressure = [&](std::size_t level, std::size_t p, double weight) {
    if (isothermal) return touch(level, p, 0, weight);
    touch(level, p, t.below, weight * (1 - t.fraction));
    if (t.fraction > 0) touch(level, p, t.above(), weight * t.fraction);
  };

  for (std::size_t j = 0; j < levels_; ++j) {
    if (!isothermal) t = bracket_near(group.temperatures, temperature[j], t.below);
    const double weight = density_[group.pair][j] * (varying != nullptr ? (*varying)[j] : 1);
    const Bracket& p = level_places[j];
    touch_pressure(j, p.below, weight * (1 - p.fraction));
    if (p.fraction > 0) touch_pressure(j, p.above(), weight * p.fraction);
  }
}

bool Extinction::same_spectrum(const Term& term, const Extinction& other,
                               const Term& theirs) const {
  const auto same = [&](const Source& a, const Source& b) {
    return a.data == b.data && a.count == b.count &&
           std::equal(&factors_[a.first_factor], &factors_[a.first_factor] + a.count,
                      &other.factors_[b.first_factor]);
  };
  const Source *mine = sources_.data(), *others = other.sources_.data();
  return std::equal(mine + term.first_source, mine + term.end_source, others + theirs.first_source,
                    others + theirs.end_source, same);
}

void Extinction::share_slots(const Extinction& other) {
  for (Term& term : terms_) {
    // Only sums of several tables are worth the search.
    if (term.slot != kNoSlot || sources_[term.first_source].count == 1) continue;
    const auto match = std::ranges::find_if(
        other.terms_, [&](const Term& theirs) { return same_spectrum(term, other, theirs); });
    if (match != other.terms_.end()) term.slot = match->slot;
  }
}

std::size_t Extinction::take_slots(std::size_t next) {
  for (Term& term : terms_) {
    if (term.slot == kNoSlot) term.slot = next++;
  }
  return next;
}

void Extinction::integrate(const Rays& rays) {
  std::ranges::sort(terms_, {}, [](const Term& t) { return std::pair(t.first_level, t.profile); });
  const std::vector<Panel>& panels = rays.panels();
  counts_.resize(panels.size());
  weights_.resize(panels.size() * terms_.size());
  std::size_t count = 0, earlier = 0;
  for (std::size_t k = 0; k < panels.size(); ++k, earlier = count) {
    const Panel& panel = panels[k];
    const Path* paths = rays.paths(k);
    while (count < terms_.size() && terms_[count].first_level <= panel.last_level) ++count;
    counts_[k] = count;
    for (std::size_t i = 0; i < count; ++i) {
      const Term& term = terms_[i];
      const float* profile = &profiles_[term.profile];
      const auto path = term.pair ? &Path::pair : &Path::gas;
      const std::size_t last = std::min(term.last_level, panel.last_level);
      RayLanes sum{}, odd{};
      std::size_t j = term.first_level;
      for (; j < last; j += 2) {
        sum += profile[j] * paths[j].*path;
        odd += profile[j + 1] * paths[j + 1].*path;
      }
      if (j == last) sum += profile[j] * paths[j].*path;
      sum += odd;
      float area = i < earlier ? weights(k - 1)[i][kThinLane] : 0;
      for (std::size_t r = 0; r < kRaysPerPanel; ++r) area += panel.weights[r] * sum[r];
      sum[kThinLane] = area;
      weights_[k * terms_.size() + i] = sum;
    }
  }
}

}  // namespace limbwood
