#include "limbwood/binning.hpp"

#include <doctest/doctest.h>

#include <vector>

#include "limbwood/error.hpp"

using namespace limbwood;

namespace {

Spans even_cells(double from, double to, int count) {
  Spans cells;
  for (int j = 0; j < count; ++j) {
    cells.lower.push_back(from + (to - from) * j / count);
    cells.upper.push_back(from + (to - from) * (j + 1) / count);
  }
  return cells;
}

}  // namespace

TEST_CASE("a binned parabola gains the variances of the bin and the line spread") {
  const Spans cells = even_cells(1, 2, 20000);
  std::vector<float> parabola;
  for (std::size_t j = 0; j < cells.lower.size(); ++j) {
    const double x = (cells.lower[j] + cells.upper[j]) / 2 - 1.5;
    parabola.push_back(static_cast<float>(x * x));
  }
  const double sigma = 0.02;
  Response response;
  response.fwhm = {{1}, {2.3548200450 * sigma}};
  const Binning binning = make_binning(cells, {{1.6, 1.45}, {1.8, 1.55}}, response);
  std::vector<double> binned(2);
  binning.apply(3, parabola.data(), binned.data());
  CHECK(binned[0] == doctest::Approx(3 + 0.04 + 0.04 / 12 + sigma * sigma).epsilon(1e-7));
  CHECK(binned[1] == doctest::Approx(3 + 0.01 / 12 + sigma * sigma).epsilon(1e-7));
}

TEST_CASE("bins outside the cells are refused, or their coverage is reported") {
  const Spans cells = even_cells(1, 2, 10);
  const Spans bins{{1.9, 3}, {2.3, 4}};
  CHECK_THROWS_AS(make_binning(cells, bins), InputError);
  std::vector<double> coverage;
  make_binning(cells, bins, {}, &coverage);
  CHECK(coverage[0] == doctest::Approx(0.25));
  CHECK(coverage[1] == 0);
  CHECK_THROWS_AS(make_binning(cells, {{1.5}, {1.4}}), InputError);
}
