#pragma once

#include <cstddef>
#include <filesystem>
#include <limits>
#include <span>
#include <string>
#include <utility>

#include "limbwood/opacity_table.hpp"

namespace limbwood {

// A closed interval. The default holds everything.
struct Interval {
  double low = 0;
  double high = std::numeric_limits<double>::infinity();
};

// The indices [first, last) of the fewest nodes of a rising axis that enclose `wanted`, or that
// come nearest to it. They are at least two, if the axis has two.
std::pair<std::size_t, std::size_t> bracket(std::span<const double> axis, Interval wanted);

// A part of one of the embedded tables.
struct PackedTable {
  OpacityTable table;
  Interval full_wavelengths;  // the outer edges before cutting
  Interval full_temperatures;
  std::string source;  // JSON: credit, licence, and where the table is reliable
};

// Reads a file of the embedded pack, such as `<limbwood_DATA_DIR>/opacity/H2O.lwo`, cut to the
// nodes that bracket the given wavelengths (µm) and temperatures (K).
PackedTable read_packed_table(const std::filesystem::path& file, Interval wavelengths = {},
                              Interval temperatures = {});

}  // namespace limbwood
