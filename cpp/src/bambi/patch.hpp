#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "bambi/frame.hpp"
#include "limbwood/network.hpp"

namespace limbwood::bambi {

// Networks do not learn a lower ln L, which is −∞ or stands for it.
constexpr double kLeastLnL = -1e20;

constexpr std::size_t kFewestChecks = 5;  // on calls that a network was not trained on

// Every fifth call is never trained on.
inline bool held_out(std::size_t row) { return row % 5 == 4; }

// The RMS error that a network may have. Far below the posterior it need only lead the way up.
struct Precision {
  double tolerance = 0;
  double bulk = 0;  // ln L of a typical posterior point

  double allowed(double ln_l) const { return std::max(tolerance, 0.1 * (bulk - ln_l)); }

  bool wrong(double predicted, double truth) const {
    return !(std::abs(truth - predicted) <= 3 * allowed(predicted));
  }
};

// What a network learns: ln L near the top, and the logarithm of its depth far below.
struct Squeeze {
  double top = 0, softness = 1;

  double apply(double ln_l) const { return std::asinh((ln_l - top) / softness); }
  double invert(double target) const { return top + softness * std::sinh(target); }
  double slope(double ln_l) const { return std::hypot(softness, ln_l - top); }  // of `invert`
};

// One network and the ellipsoid in which it was trained.
struct PatchParts {
  Frame region;
  double radius = 0;
  Frame basis;  // of the network's inputs, which a warm start keeps
  Squeeze squeeze;
  double highest = 0;          // ln L that it was trained on
  std::size_t calls_then = 0;  // it has seen none of the later ones
  std::shared_ptr<const Network> network;
};

// What a patch says of some points: `rows` are those in its region.
struct Opinion {
  Rows rows;
  std::vector<double> placed;  // [rows][dimensions], in the region's frame
  std::vector<double> ln_l, errors;
};

// A network that is checked against every true call in its region.
class Patch {
 public:
  explicit Patch(PatchParts parts) : parts_(std::move(parts)) {}

  const PatchParts& parts() const { return parts_; }

  Opinion opinion(const Points& points, const Rows& rows, bool with_errors, int threads) const;

  // Takes in the calls that are new, and decides afresh where the network can be trusted.
  void judge(const Points& calls, const Precision& precision, int threads);

  bool trusted() const { return limit_ > 0; }

  // Whether one row of an opinion is in range, has a small enough error bar, and lies near no call
  // that the network gets wrong.
  bool sure(const Opinion& opinion, std::size_t i) const;

  // The squared distances and rows of the calls nearest to a placed point, in order.
  using Neighbours = std::vector<std::pair<double, std::size_t>>;
  Neighbours neighbours(const double* placed) const;

 private:
  bool in_range(double ln_l) const { return ln_l <= parts_.highest + 2 * precision_.tolerance; }
  double doubt(double ln_l, double error) const { return error / precision_.allowed(ln_l); }
  double calibrate(const Points& calls) const;

  PatchParts parts_;
  Precision precision_;
  std::size_t judged_ = 0;  // calls
  Opinion checks_;          // on those in the region
  Rows wrong_;              // among the checks
  double limit_ = 0;        // on the doubt
};

}  // namespace limbwood::bambi
