#include "limbwood/binning.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <string>

#include "limbwood/error.hpp"

namespace limbwood {
namespace {

constexpr double sigma_per_fwhm = 0.42466090014400953;

// Three-point Gauss rule on [0, 1], as (node, weight).
constexpr std::array<std::array<double, 2>, 3> gauss_rule{
    {{0.1127016653792583, 5. / 18}, {0.5, 8. / 18}, {0.8872983346207417, 5. / 18}}};

bool finite_and_not_negative(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double x) { return std::isfinite(x) && x >= 0; });
}

bool rises(const std::vector<double>& values) {
  return std::ranges::adjacent_find(values, std::greater_equal{}) == values.end();
}

void check(const Spans& spans) {
  require(spans.lower.size() == spans.upper.size() && finite_and_not_negative(spans.lower) &&
              finite_and_not_negative(spans.upper) &&
              std::ranges::equal(spans.lower, spans.upper, std::less{}),
          "each cell and bin needs a finite, positive lower edge below its upper edge");
}

void check(const Curve& curve) {
  require(curve.wavelengths.size() == curve.values.size() && rises(curve.wavelengths) &&
              finite_and_not_negative(curve.wavelengths) && finite_and_not_negative(curve.values),
          "a curve needs rising wavelengths, each with a finite value that is not negative");
}

// How many of the rising `values` are at most x.
std::size_t count_up_to(const std::vector<double>& values, double x) {
  return std::ranges::upper_bound(values, x) - values.begin();
}

// The weights of one bin on the run of cells that it reaches.
class Row {
 public:
  Row(const Spans& cells, const Response& response, double lower, double upper)
      : cells_(cells), response_(response) {
    // Between these points the throughput and the line spread's width are both linear.
    std::vector<double> points{lower, upper};
    for (const Curve* curve : {&response.throughput, &response.fwhm}) {
      const auto& nodes = curve->wavelengths;
      points.insert(points.end(), std::ranges::upper_bound(nodes, lower),
                    std::ranges::upper_bound(nodes, upper));
    }
    std::ranges::sort(points);

    double from = lower;
    double to = upper;
    if (!response.fwhm.empty()) {
      for (const double point : points) {
        const double fwhm = response.fwhm(point);
        require(fwhm > 1e-7 * point, "the line spread's FWHM must exceed 1e-7 of the wavelength");
        from = std::min(from, point - line_spread_reach * fwhm);
        to = std::max(to, point + line_spread_reach * fwhm);
      }
    }
    first = count_up_to(cells.upper, from);
    weights.resize(std::max(first, count_up_to(cells.lower, to)) - first);

    for (std::size_t k = 1; k < points.size(); ++k) {
      total += light(points[k - 1], points[k]);
      if (response.fwhm.empty()) {
        add_sharp(points[k - 1], points[k]);
      } else {
        add_spread(points[k - 1], points[k]);
      }
    }
  }

  std::size_t first = 0;
  std::vector<double> weights;
  double total = 0;  // what the weights would sum to, were there cells everywhere

 private:
  double throughput(double wavelength) const {
    return response_.throughput.empty() ? 1 : response_.throughput(wavelength);
  }

  double light(double a, double b) const { return (b - a) * throughput((a + b) / 2); }

  template <class Weight>
  void add_to_cells(double from, double to, Weight weight) {
    const std::size_t end = first + weights.size();
    for (auto j = std::max(first, count_up_to(cells_.upper, from)); j < end && cells_.lower[j] < to;
         ++j) {
      weights[j - first] += weight(cells_.lower[j], cells_.upper[j]);
    }
  }

  void add_sharp(double a, double b) {
    add_to_cells(a, b, [&](double lower, double upper) {
      return light(std::max(a, lower), std::min(b, upper));
    });
  }

  // Steps of one σ hold the quadrature's error near 1e-6 of a weight.
  void add_spread(double a, double b) {
    while (a < b) {
      const double next = std::min(b, a + sigma_per_fwhm * response_.fwhm(a));
      for (const auto& [node, weight] : gauss_rule) {
        const double centre = a + node * (next - a);
        add_gaussian(centre, weight * (next - a) * throughput(centre));
      }
      a = next;
    }
  }

  void add_gaussian(double centre, double area) {
    const double fwhm = response_.fwhm(centre);
    const double scale = 1 / (std::numbers::sqrt2 * sigma_per_fwhm * fwhm);
    const double reach = line_spread_reach * fwhm;
    double last_edge = -1;
    double last_erf = 0;
    add_to_cells(centre - reach, centre + reach, [&](double lower, double upper) {
      const double below = lower == last_edge ? last_erf : std::erf((lower - centre) * scale);
      last_edge = upper;
      last_erf = std::erf((upper - centre) * scale);
      return area * (last_erf - below) / 2;
    });
  }

  const Spans& cells_;
  const Response& response_;
};

}  // namespace

double Curve::operator()(double wavelength) const {
  const std::size_t k = count_up_to(wavelengths, wavelength);
  if (k == 0) return values.front();
  if (k == values.size()) return values.back();
  return std::lerp(values[k - 1], values[k],
                   (wavelength - wavelengths[k - 1]) / (wavelengths[k] - wavelengths[k - 1]));
}

void Binning::apply(double base, const float* excess, double* binned_out) const {
  using Run = Eigen::Map<const Eigen::VectorXf>;
  for (std::size_t i = 0; i < bins(); ++i) {
    const auto length = static_cast<Eigen::Index>(offsets[i + 1] - offsets[i]);
    binned_out[i] =
        base + Run(weights.data() + offsets[i], length).dot(Run(excess + first[i], length));
  }
}

Binning make_binning(const Spans& cells, const Spans& bins, const Response& response,
                     std::vector<double>* coverage_out) {
  check(cells);
  check(bins);
  check(response.throughput);
  check(response.fwhm);
  require(rises(cells.lower) && rises(cells.upper), "the model's wavelengths must rise");
  require(response.flux.empty() || (response.flux.size() == cells.lower.size() &&
                                    finite_and_not_negative(response.flux)),
          "the stellar flux needs one finite value for each cell, and none negative");

  Binning binning;
  binning.wavelengths = cells.lower.size();
  if (coverage_out) coverage_out->clear();
  for (std::size_t i = 0; i < bins.lower.size(); ++i) {
    Row row(cells, response, bins.lower[i], bins.upper[i]);
    const double inside = std::accumulate(row.weights.begin(), row.weights.end(), 0.0);
    for (std::size_t j = 0; j < row.weights.size() && !response.flux.empty(); ++j) {
      row.weights[j] *= response.flux[row.first + j];
    }
    const double sum = std::accumulate(row.weights.begin(), row.weights.end(), 0.0);
    const double coverage = sum > 0 ? inside / row.total : 0;
    if (coverage_out) {
      coverage_out->push_back(coverage);
    } else if (coverage < 1 - negligible_weight) {
      throw InputError("bin " + std::to_string(i) +
                       " has no throughput, or reaches outside the model's wavelengths");
    }
    if (sum > 0) {
      for (const double w : row.weights) binning.weights.push_back(static_cast<float>(w / sum));
    }
    binning.first.push_back(row.first);
    binning.offsets.push_back(binning.weights.size());
  }
  return binning;
}

}  // namespace limbwood
