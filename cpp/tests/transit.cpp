#include "limbwood/transit.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "limbwood/error.hpp"
#include "limbwood/opacity_pack.hpp"

using namespace limbwood;

namespace {

// A hot Saturn of grey opacity 0.01 cm²/g, whose temperature is the one parameter.
TransitSettings grey_planet() {
  TransitSettings settings;
  settings.star_radius = 0.932;
  settings.planet_radius = 1.279;
  settings.planet_mass = 0.281;
  settings.reference_pressure = settings.bottom_pressure = 10;
  settings.top_pressure = 1e-9;
  settings.gases = {{"filler", 2.3, 0, {}, -1, 1}};
  settings.limbs = {{Value::parameter(0), {}, {{0.01, power_law(1, 0), true}}}};
  return settings;
}

double depth_ppm(const Transit& model, double temperature) {
  double depth = 0;
  model.spectrum(&temperature, &depth);
  return depth * 1e6;
}

}  // namespace

TEST_CASE("a grey atmosphere gives the depths found by quadrature and by formula") {
  TransitSettings settings = grey_planet();
  CHECK(std::abs(depth_ppm({settings, {}, {1.0}}, 1100) - 24359.1) < 0.3);
  settings.semi_analytic_pressure = 1e-3;
  CHECK(std::abs(depth_ppm({settings, {}, {1.0}}, 1100) - 23821.6) < 0.1);
}

TEST_CASE("an unbound atmosphere is a rejection in a batch, and an error alone") {
  const Transit model(grey_planet(), {}, {1.0});
  CHECK(model.parameter_count() == 1);
  const double temperatures[] = {1100, 20000};
  double depths[2];
  Rejection rejections[2];
  model.predict(temperatures, 2, 1, depths, rejections);
  CHECK(rejections[0] == 0);
  CHECK(model.rejection_reasons()[rejections[1] - 1].find("unbound") != std::string::npos);
  CHECK(std::isnan(depths[1]));
  CHECK_THROWS_AS(depth_ppm(model, 20000), InputError);
}

TEST_CASE("the embedded water table shows its band at 1.4 microns") {
  const OpacityTable water =
      read_packed_table(LIMBWOOD_DATA_DIR "/opacity/H2O.lwo", {1.2, 1.5}, {1000, 1200}).table;
  TransitSettings settings = grey_planet();
  settings.limbs = {{1100.0, {}, {}}};
  settings.gases = hydrogen_and_helium();
  settings.gases.push_back({"H2O", 18.015, 1.45, 1e-3});
  const Transit model(settings, {&water}, water.wavelengths);
  std::vector<double> depths(model.size());
  model.spectrum(nullptr, depths.data(), 2);
  const auto mean = [&](double low, double high) {
    double sum = 0, count = 0;
    for (std::size_t i = 0; i < depths.size(); ++i) {
      if (water.wavelengths[i] < low || water.wavelengths[i] > high) continue;
      sum += depths[i];
      ++count;
    }
    return sum / count;
  };
  CHECK(mean(1.37, 1.45) - mean(1.22, 1.28) > 1e-3);
}

TEST_CASE("threads share two patchy limbs, whose depth is the mean of clear and cloudy ones") {
  const OpacityTable water =
      read_packed_table(LIMBWOOD_DATA_DIR "/opacity/H2O.lwo", {0.6, 5}, {900, 1200}).table;
  TransitSettings settings = grey_planet();
  const Value cover = Value::parameter(0);
  settings.limbs = {{1100.0, 1e-3, {{0.01, power_law(1, -4), true}}, cover},
                    {950.0, 1e-5, {}, cover}};
  settings.gases = hydrogen_and_helium();
  settings.gases.push_back({"H2O", 18.015, 1.45, 1e-4});
  const Transit model(settings, {&water}, water.wavelengths);
  const auto depths = [&](double share, int threads) {
    std::vector<double> found(model.size());
    model.spectrum(&share, found.data(), threads);
    return found;
  };
  const auto clear = depths(0, 1), cloudy = depths(1, 1), patchy = depths(0.3, 2);
  CHECK(patchy == depths(0.3, 1));
  double worst = 0;
  for (std::size_t i = 0; i < patchy.size(); ++i) {
    worst = std::max(worst, std::abs(patchy[i] - 0.7 * clear[i] - 0.3 * cloudy[i]));
  }
  CHECK(worst < 1e-7);
}

TEST_CASE("a restricted model reads its parameters from elsewhere, or has them fixed") {
  const Transit model(grey_planet(), {}, {1.0});
  const Transit fixed = model.restricted({1100}), moved = model.restricted({Value::parameter(1)});
  CHECK(fixed.parameter_count() == 0);
  CHECK(std::abs(depth_ppm(fixed, 500) - 24359.1) < 0.3);
  CHECK(moved.parameter_count() == 2);
  const double parameters[] = {500, 1100};
  double depth = 0;
  moved.spectrum(parameters, &depth);
  CHECK(depth * 1e6 == depth_ppm(model, 1100));
  CHECK_THROWS_AS(model.restricted({}), InputError);
}

TEST_CASE("a restricted model's contributions see its star's spots") {
  TransitSettings settings = grey_planet();
  settings.photosphere = blackbody(5000);
  settings.stellar_regions = {{Value::parameter(1), blackbody(4000)}};
  const Transit model(settings, {}, {1.0});
  const double whole[] = {1100, 0.1}, swapped[] = {0.1, 1100};
  double expected = 0, parts[2];
  model.spectrum(whole, &expected);
  model.restricted({Value::parameter(1), Value::parameter(0)}).contributions(swapped, {}, parts);
  CHECK(parts[0] == expected);
}
