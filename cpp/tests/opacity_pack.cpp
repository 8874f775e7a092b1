#include "limbwood/opacity_pack.hpp"

#include <doctest/doctest.h>

#include "limbwood/error.hpp"

using namespace limbwood;

TEST_CASE("the pack is read, and cut to the nodes that bracket a range") {
  const PackedTable water =
      read_packed_table(LIMBWOOD_DATA_DIR "/opacity/H2O.lwo", {1.3997, 1.4}, {950, 1000});
  const OpacityTable& table = water.table;
  CHECK(table.name == "H2O");
  CHECK(table.temperatures == std::vector{900.0, 1000.0});
  REQUIRE(table.wavelengths.size() == 2);
  REQUIRE(table.values.size() == table.pressures.size() * 4);
  CHECK(water.full_temperatures.high == 3000);

  // Exo-Transmit has 2.278878e-25 m² at 1 mbar, 1000 K and 1.39966 µm.
  CHECK(table.pressures[3] == doctest::Approx(1e-3));
  CHECK(table.values[3 * 4 + 2] / 2.278878e-21 == doctest::Approx(1).epsilon(1e-3));
}

TEST_CASE("a bracket holds two nodes even at or beyond the ends of an axis") {
  const std::vector<double> axis{1, 2, 3, 4};
  using Nodes = std::pair<std::size_t, std::size_t>;
  CHECK(bracket(axis, {2, 3}) == Nodes{1, 3});
  CHECK(bracket(axis, {1.5, 3.5}) == Nodes{0, 4});
  CHECK(bracket(axis, {0.1, 0.2}) == Nodes{0, 2});
  CHECK(bracket(axis, {4, 9}) == Nodes{2, 4});
  CHECK_THROWS_AS(bracket(axis, {3, 2}), InputError);
}
