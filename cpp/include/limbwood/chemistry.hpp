#pragma once

#include <optional>
#include <string>
#include <vector>

#include "limbwood/profile.hpp"

namespace limbwood {

struct Gas {
  std::string name;
  double mass = 0;            // u
  double polarisability = 0;  // Å³, for Rayleigh scattering; H2 and He have their own formulas

  // Exactly one of these gives its volume mixing ratio.
  std::optional<Profile> abundance;
  int equilibrium_index = -1;  // its place on the last axis of Equilibrium::log_abundances
  std::optional<Value> background_weight;  // these share what the other gases leave, in proportion
};

// Equilibrium chemistry, interpolated linearly in ln(mixing ratio) against the logarithms of
// metallicity, C/O and pressure and the inverse of temperature, and held beyond the axes.
struct Equilibrium {
  Value metallicity = 1;  // times solar
  Value carbon_to_oxygen = 0.55;
  std::optional<Value> quench_pressure;  // bar; abundances are constant above it

  std::vector<double> metallicities, carbon_to_oxygen_ratios, temperatures, pressures;  // rising
  std::vector<float> log_abundances;  // [metallicity][C/O][temperature][pressure][gas], or NaN
};

}  // namespace limbwood
