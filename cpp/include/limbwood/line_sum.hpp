#pragma once

#include <span>

namespace limbwood {

// Spectral lines at one temperature, in order of rising wavenumber. The spans have one length.
struct Lines {
  std::span<const double> wavenumbers;  // cm⁻¹
  std::span<const double> strengths;    // cm per molecule
  std::span<const double> doppler;      // cm⁻¹: the Gaussian's half width at 1/e
  std::span<const double> lorentz;      // cm⁻¹ per bar: the half width at half maximum
};

// Adds the lines' Voigt profiles, each cut off `wing` cm⁻¹ from its centre, to
// cross_sections[pressure][wavenumber], in cm². `wavenumbers` rises, and pressures are in bar.
void add_lines(const Lines& lines, std::span<const double> pressures,
               std::span<const double> wavenumbers, double wing, std::span<float> cross_sections,
               int threads = 0);

}  // namespace limbwood
