#include "atmosphere/composition.hpp"

#include <algorithm>

#include "atmosphere/bracket.hpp"
#include "limbwood/error.hpp"

namespace limbwood {

Composition::Composition(const std::vector<Gas>& gases,
                         const std::optional<Equilibrium>& equilibrium)
    : gases_(gases), equilibrium_(equilibrium) {
  if (equilibrium) {
    log_metallicities_ = logarithms(equilibrium->metallicities);
    log_ratios_ = logarithms(equilibrium->carbon_to_oxygen_ratios);
    log_pressures_ = logarithms(equilibrium->pressures);
    for (const double t : equilibrium->temperatures) minus_inverse_temperatures_.push_back(-1 / t);
    require(rises(log_metallicities_) && rises(log_ratios_) && rises(log_pressures_) &&
                rises(minus_inverse_temperatures_),
            "the axes of an equilibrium table must rise");
    species_ = equilibrium->log_abundances.size() /
               (log_metallicities_.size() * log_ratios_.size() * log_pressures_.size() *
                minus_inverse_temperatures_.size());
  }
  for (const Gas& gas : gases) {
    const int ways = gas.abundance.has_value() + (gas.equilibrium_index >= 0) +
                     gas.background_weight.has_value();
    if (ways != 1 || gas.equilibrium_index >= static_cast<int>(species_) || !(gas.mass > 0)) {
      throw InputError(gas.name + " needs a mass, and exactly one source of its abundance");
    }
    has_background_ = has_background_ || gas.background_weight;
  }
}

void Composition::fill_equilibrium(const ProfileInputs& in, const Levels& temperature,
                                   std::vector<Levels>& ratios_out) const {
  const Equilibrium& table = *equilibrium_;  // NOLINT(bugprone-unchecked-optional-access)
  const Bracket z = bracket(log_metallicities_, std::log(table.metallicity(in.parameters)));
  const Bracket c = bracket(log_ratios_, std::log(table.carbon_to_oxygen(in.parameters)));
  const std::size_t levels = in.log_pressures.size();
  double quench = in.log_pressures.front();
  if (table.quench_pressure)
    quench = std::max(quench, std::log((*table.quench_pressure)(in.parameters)));
  quench = std::min(quench, in.log_pressures.back());
  const double quench_temperature = bracket(in.log_pressures, quench).interpolate(temperature);

  std::vector<float> logs(levels * species_);
  Bracket t, p;
  for (std::size_t j = 0; j < levels; ++j) {
    const bool quenched = in.log_pressures[j] < quench;
    float* sum = &logs[j * species_];
    if (quenched && j > 0) {
      std::copy_n(logs.begin(), species_, sum);
      continue;
    }
    const double kelvin = quenched ? quench_temperature : temperature[j];
    t = bracket_near(minus_inverse_temperatures_, -1 / kelvin, t.below);
    p = bracket_near(log_pressures_, quenched ? quench : in.log_pressures[j], p.below);
    for (unsigned corner = 0; corner < 16; ++corner) {
      double weight = 1;
      std::size_t node = 0;
      const auto take = [&](const Bracket& at, std::size_t length, unsigned bit) {
        weight *= (corner & bit) != 0 ? at.fraction : 1 - at.fraction;
        node = node * length + ((corner & bit) != 0 ? at.above() : at.below);
      };
      take(z, log_metallicities_.size(), 8);
      take(c, log_ratios_.size(), 4);
      take(t, minus_inverse_temperatures_.size(), 2);
      take(p, log_pressures_.size(), 1);
      const float* row = &table.log_abundances[node * species_];
      for (std::size_t s = 0; s < species_; ++s) sum[s] += static_cast<float>(weight) * row[s];
    }
  }
  for (std::size_t i = 0; i < gases_.size(); ++i) {
    if (gases_[i].equilibrium_index < 0) continue;
    ratios_out[i].values.resize(levels);
    for (std::size_t j = 0; j < levels; ++j) {
      ratios_out[i].values[j] = std::exp(logs[j * species_ + gases_[i].equilibrium_index]);
    }
  }
}

Composition::Outcome Composition::fill(const ProfileInputs& in, const Levels& temperature,
                                       std::vector<Levels>& ratios_out,
                                       Levels& mean_mass_out) const {
  ratios_out.resize(gases_.size());
  if (equilibrium_) fill_equilibrium(in, temperature, ratios_out);
  std::size_t levels = 1;
  double background = 0;
  for (std::size_t i = 0; i < gases_.size(); ++i) {
    const Gas& gas = gases_[i];
    if (gas.abundance && !gas.abundance->fill(in, ratios_out[i])) return Outcome::no_profile;
    if (gas.background_weight) {
      const double weight = (*gas.background_weight)(in.parameters);
      if (!(weight >= 0)) return Outcome::no_profile;
      background += weight;
    } else {
      levels = std::max(levels, ratios_out[i].values.size());
    }
  }
  const double per_weight = 1 / background;

  // The background fills what the other gases leave; without one, the equilibrium gases do.
  Outcome outcome = Outcome::valid;
  mean_mass_out.values.assign(levels, 0);
  for (std::size_t j = 0; j < levels; ++j) {
    double rest = 1, in_equilibrium = 0;
    for (std::size_t i = 0; i < gases_.size(); ++i) {
      if (gases_[i].background_weight) continue;
      if (!(ratios_out[i][j] >= 0)) {
        return gases_[i].abundance ? Outcome::no_profile : Outcome::no_equilibrium;
      }
      if (gases_[i].abundance || has_background_) {
        rest -= ratios_out[i][j];
      } else {
        in_equilibrium += ratios_out[i][j];
      }
    }
    if (rest < -1e-12) outcome = Outcome::sums_past_one;
    rest = std::max(rest, 0.0);
    const double scale = in_equilibrium > 0 ? rest / in_equilibrium : 1;
    for (std::size_t i = 0; i < gases_.size(); ++i) {
      if (const auto& weight = gases_[i].background_weight) {
        ratios_out[i].values.resize(levels);
        ratios_out[i].values[j] = rest * (*weight)(in.parameters) * per_weight;
      } else if (!gases_[i].abundance) {
        ratios_out[i].values[j] *= scale;
      }
      mean_mass_out.values[j] += ratios_out[i][j] * gases_[i].mass;
    }
  }
  return outcome;
}

}  // namespace limbwood
