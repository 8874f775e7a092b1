#pragma once

#include <span>
#include <string>
#include <vector>

namespace limbwood {

// The absorption of one gas ("H2O") or collision pair ("H2-He"). Every axis rises.
struct OpacityTable {
  std::string name;
  std::vector<double> wavelengths;  // µm: sample points, or the centres of correlated-k bands
  std::vector<double> lower_edges;  // µm: the span that each wavelength stands for
  std::vector<double> upper_edges;
  std::vector<double> pressures;     // bar; empty for a pair
  std::vector<double> temperatures;  // K
  std::vector<double> g_weights;     // sum to 1; empty unless correlated-k

  // [pressure][temperature][wavelength][g], without the axes that are empty. A gas is in cm² per
  // molecule, and a pair in cm⁻¹ amagat⁻², as cm⁵ would underflow float32.
  std::vector<float> values;

  // The caller's own array, in place of `values`. A Transit needs it only while it is constructed.
  std::span<const float> borrowed{};

  std::span<const float> data() const { return borrowed.empty() ? values : borrowed; }
};

}  // namespace limbwood
