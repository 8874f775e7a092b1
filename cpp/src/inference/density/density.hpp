#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "inference/density/flow.hpp"
#include "limbwood/random.hpp"
#include "limbwood/replace.hpp"

namespace limbwood {

// A mixture of flows, fitted to points of the unit cube: one for each mode or branch.
class Density {
 public:
  Density(const Points& points, const std::vector<bool>& periodic, int threads);

  // Adds a flow around each point that the fit leaves out, shaped on its nearest live and dead
  // neighbours. A mode with too few points to fit would otherwise die out by chance.
  void cover_outliers(const Points& points, const Points& dead);

  const Flow& flow(std::size_t i) const { return flows_[i]; }

  // A flow, chosen by its weight.
  std::size_t choose(Random& random) const;

  // One thread's means of evaluating the density.
  class Probe {
   public:
    explicit Probe(const Density& density);

    double ln_density(const double* unit);

    // A flow, chosen by its share of the density at a point, and ln density there. It also gives
    // the point's residuals in that flow.
    std::pair<std::size_t, double> explain(const double* unit, Random& random,
                                           double* residuals_out);

    // Makes the point that has these residuals in a flow. False if it is not in the cube.
    bool place(std::size_t flow, const double* residuals, double* unit_out);

    // The same, with random residuals.
    bool draw(std::size_t flow, Random& random, double* unit_out);

    // ln density at the point last placed or drawn.
    double ln_density_placed() { return sum(placed_flow_, placed_ln_density_); }

   private:
    double sum(std::size_t known_flow, double known_ln_density);

    const Density& density_;
    std::vector<double> point_, residuals_, basis_, shares_;
    std::size_t placed_flow_ = 0;
    double placed_ln_density_ = 0;  // in that flow alone
  };

 private:
  // Periodic coordinates are measured from the middle of the points' widest gap.
  std::vector<double> origin_;
  std::vector<Flow> flows_;
  std::vector<double> weights_, ln_weights_;
};

// Whether every coordinate lies strictly between 0 and 1.
inline bool in_cube(const double* unit, std::size_t dimensions) {
  return std::all_of(unit, unit + dimensions, [](double u) { return u > 0 && u < 1; });
}

// An index, chosen in proportion to its weight.
std::size_t choose_weighted(const std::vector<double>& weights, Random& random);

}  // namespace limbwood
