#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "emulation/blend.hpp"

namespace limbwood::emulation {

// Draws from a density, in the order in which they deserve a true call. The points before one whose
// key is k have ln number density min(ln_density, k + ln_guess).
struct Shortlist {
  std::vector<double> unit, keys;  // of the draws
  // At the run's points, and then at the draws.
  std::vector<double> ln_density, ln_guess;
};

// Fits a density to the posterior, and screens its draws by a guess at ln L, which may be wrong
// anywhere. There should be enough for `wanted` effective samples.
Shortlist make_shortlist(const Blend& blend, Evaluator& guess, std::size_t wanted,
                         std::uint64_t seed);

}  // namespace limbwood::emulation
