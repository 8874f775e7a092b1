// Importance sampling of a cheap likelihood: a rough posterior, and a density to draw from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "limbwood/problem.hpp"
#include "limbwood/workers.hpp"

namespace limbwood {

struct WeightedPoints {
  std::vector<double> unit;  // [rows][dimensions]
  std::vector<double> ln_l;
  std::vector<double> ln_volume;  // of the prior that each stands for, so its weight is L × volume
};

struct NestedState;

// A run's dead points, and then its live ones.
WeightedPoints weighted_points(const NestedState& state);

// The points of a short nested run, on one thread.
WeightedPoints rough_posterior(const Problem& problem, std::size_t live_points,
                               std::int64_t max_calls, std::uint64_t seed, const Poll& poll = {});

class Density;
class Proposal;

// Flows that follow a posterior's curves, mixed with the heavy-tailed leaves of density trees
// that were grown on flatter versions of it, and with a little of the prior.
class MixedProposal {
 public:
  MixedProposal(const WeightedPoints& points, std::uint64_t seed);

  // Fresh points, keyed by their numbers from `first` on, with the problem's ln L.
  WeightedPoints draw(const Problem& problem, std::size_t first, std::size_t count,
                      const Poll& poll = {}) const;

 private:
  std::shared_ptr<const Proposal> leaves_;
  std::shared_ptr<const Density> flows_;
  std::size_t dimensions_;
  std::uint64_t seed_;
};

}  // namespace limbwood
