#pragma once

#include <limits>

namespace limbwood {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace limbwood
