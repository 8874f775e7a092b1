#pragma once

#include <cstddef>
#include <vector>

#include "inference/density/density.hpp"
#include "limbwood/replace.hpp"

namespace limbwood {

// Metropolis walks from every start, until they are measured to have forgotten it.
Replacement walk(const ReplaceTask& task, const Density& density, double effort, Tuning& tuning);

// A point where ln density is below `edge`, so that draws seldom reach it.
struct Stray {
  std::size_t index;
  double edge;
};

// Short walks that explore what the density missed. Each stays below its edge, so that choosing
// who walks leaves the distribution uniform.
void walk_strays(const ReplaceTask& task, const Density& density, const std::vector<Stray>& strays,
                 std::size_t steps, Points& points);

}  // namespace limbwood
