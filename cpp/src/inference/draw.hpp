#pragma once

#include <optional>

#include "inference/density/density.hpp"
#include "limbwood/replace.hpp"

namespace limbwood {

// Replaces nearly every start with an independent draw from the region. Gives up, after a few
// trial calls, if that would take more than `most_calls` for each point.
std::optional<Replacement> draw(const ReplaceTask& task, const Density& density, double effort,
                                double most_calls);

}  // namespace limbwood
