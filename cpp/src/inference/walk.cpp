#include "inference/walk.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "inference/memory.hpp"

namespace limbwood {
namespace {

constexpr double kCoordinateMemory = 0.3, kRankMemory = 0.1;  // at which walks end
constexpr double kMostSteps = 60;                             // for each dimension
constexpr double kLeastChance = 0.05;                         // of any move, beside the best

enum Stream : std::uint64_t { kWalkStream = 200, kStrayStream };

// The first two moves follow the difference of two guide points. The others change residuals in
// the fitted density, so that the coordinates which depend on them follow.
enum Move : std::size_t {
  kDifference,
  kDifferenceInOneOrTwo,
  kRedrawOne,
  kRedrawSome,
  kNudge,  // all the residuals, a little
  kHop,    // to another flow
  kMoves
};

struct Plan {
  std::vector<double> chances;  // of each move
  std::vector<double> sizes;    // of each move, where it has one
  std::vector<double> need;     // how much each coordinate has still to forget
  std::vector<double> worth;    // of a squared jump in each coordinate
  double size_range = 2;        // in e-folds, from e times the size down
};

struct Tally {
  double tries = 0, calls = 0, accepted = 0, jumps = 0;
};
using Tallies = std::array<Tally, kMoves>;

// Makes proposals for one thread. Each passes every part of the Metropolis–Hastings test but the
// floor, so no call is spent on a move that would be refused anyway.
class Mover {
 public:
  Mover(const ReplaceTask& task, const Density& density)
      : task_(task),
        density_(density),
        probe_(density),
        d_(task.starts.dimensions),
        residuals_(d_) {}

  Density::Probe& probe() { return probe_; }

  bool difference(const double* from, double scale, bool whole, Random& random, double* to) const {
    const double* a = task_.guides.row(random.below(task_.guides.size()));
    const double* b = task_.guides.row(random.below(task_.guides.size()));
    const std::size_t one = random.below(d_), two = random.uniform() < 0.5 ? one : random.below(d_);
    for (std::size_t j = 0; j < d_; ++j) {
      const double gap = whole || j == one || j == two ? a[j] - b[j] : 0;
      const bool periodic = task_.evaluator.problem().periodic()[j];
      to[j] = from[j] + scale * (periodic ? gap - std::round(gap) : gap);
      if (periodic) to[j] -= std::floor(to[j]);
    }
    return a != b && in_cube(to, d_);
  }

  bool propose(const double* from, Move move, const Plan& plan, Random& random, double* to) {
    const double size = plan.sizes[move] * std::exp(1 - plan.size_range * random.uniform());
    if (move == kDifference || move == kDifferenceInOneOrTwo) {
      return difference(from, size, move == kDifference, random, to);
    }
    double ln_odds = probe_.ln_density(from);
    const std::size_t old_flow = probe_.explain(from, random, residuals_.data());
    const std::size_t flow = move == kHop ? density_.choose(random) : old_flow;
    const auto shape = [&](std::size_t j) -> const Shape& { return density_.flow(flow).shape(j); };
    if (move == kNudge || move == kHop) {
      for (std::size_t j = 0; j < d_; ++j) {
        const Shape& old_shape = density_.flow(old_flow).shape(j);
        const double ratio = shape(j).sd() / old_shape.sd();
        ln_odds -= old_shape.ln_density(residuals_[j]);
        residuals_[j] *= ratio;
        if (move == kNudge) residuals_[j] += size * shape(j).sd() * (2 * random.uniform() - 1);
        ln_odds += shape(j).ln_density(residuals_[j]) + (move == kHop ? std::log(ratio) : 0);
      }
      if (move == kHop && flow == old_flow) return false;
    } else {
      const std::size_t one = choose_weighted(plan.need, random);
      for (std::size_t j = 0; j < d_; ++j) {
        if (j == one || (move == kRedrawSome && random.uniform() < size * plan.need[j])) {
          residuals_[j] = shape(j).draw(random);
        }
      }
    }
    return random.uniform() < std::exp(ln_odds - probe_.place(flow, residuals_.data(), to));
  }

 private:
  const ReplaceTask& task_;
  const Density& density_;
  Density::Probe probe_;
  std::size_t d_;
  std::vector<double> residuals_;
};

// Takes `count` walkers through `steps` steps, a group at a time and in step within a group.
// propose(mover, walker, step, to) says whether to try `to`; settle(walker, to, ln_l) hears how
// it went.
template <class Propose, class Settle>
void take_steps(const ReplaceTask& task, const Density& density, std::size_t count,
                std::size_t steps, const Propose& propose, const Settle& settle) {
  const std::size_t d = task.starts.dimensions;
  task.evaluator.in_groups(count, [&](std::size_t first, std::size_t size) {
    Mover mover(task, density);
    Points tried{d, std::vector<double>(size * d), std::vector<double>(size)};
    std::vector<std::size_t> taken(size), owners;
    do {
      owners.clear();
      for (std::size_t i = 0; i < size; ++i) {
        bool ready = false;
        while (!ready && taken[i] < steps) {
          ready = propose(mover, first + i, taken[i]++, tried.row(owners.size()));
        }
        if (ready) owners.push_back(first + i);
      }
      task.evaluator.evaluate(tried.unit.data(), owners.size(), tried.ln_l.data());
      for (std::size_t k = 0; k < owners.size(); ++k)
        settle(owners[k], tried.row(k), tried.ln_l[k]);
    } while (!owners.empty());
  });
}

Tallies take_round(const ReplaceTask& task, const Density& density, const Plan& plan,
                   std::uint64_t round, std::size_t steps, Points& points) {
  std::vector<Tallies> tallies(points.size());
  std::vector<Move> pending(points.size());
  const auto propose = [&](Mover& mover, std::size_t i, std::size_t step, double* to) {
    Random random(task.seed, {kWalkStream, round, i, step});
    pending[i] = static_cast<Move>(choose_weighted(plan.chances, random));
    ++tallies[i][pending[i]].tries;
    return mover.propose(points.row(i), pending[i], plan, random, to);
  };
  const auto settle = [&](std::size_t i, const double* to, double ln_l) {
    Tally& tally = tallies[i][pending[i]];
    ++tally.calls;
    if (ln_l <= task.floor) return;
    ++tally.accepted;
    for (std::size_t j = 0; j < points.dimensions; ++j) {
      const double jump = to[j] - points.row(i)[j];
      tally.jumps += plan.worth[j] * jump * jump;
    }
    std::copy_n(to, points.dimensions, points.row(i));
    points.ln_l[i] = ln_l;
  };
  take_steps(task, density, points.size(), steps, propose, settle);
  Tallies total;
  for (const Tallies& one : tallies) {
    for (std::size_t move = 0; move < kMoves; ++move) {
      total[move].tries += one[move].tries;
      total[move].calls += one[move].calls;
      total[move].accepted += one[move].accepted;
      total[move].jumps += one[move].jumps;
    }
  }
  return total;
}

// Favours the moves that went furthest for each call, and sizes them for a quarter to be accepted.
void adapt(const Tallies& tallies, Plan& plan) {
  std::array<double, kMoves> yield{};
  for (std::size_t move = 0; move < kMoves; ++move) {
    const auto [tries, calls, accepted, jumps] = tallies[move];
    yield[move] = jumps / (calls + 0.03 * tries + 1);
    const double cost = move == kRedrawSome ? calls : tries;
    const double rate = (accepted + 0.25) / (cost + 1);
    plan.sizes[move] = std::clamp(plan.sizes[move] * std::pow(rate / 0.25, 0.4), 1e-9, 3.0);
  }
  const double best = std::ranges::max(yield);
  for (std::size_t move = 0; move < kMoves && best > 0; ++move) {
    const double share = std::pow(yield[move] / best, 2);
    plan.chances[move] = 0.5 * plan.chances[move] + 0.5 * std::max(share, kLeastChance);
  }
}

std::vector<double> variances(const Points& points) {
  std::vector<double> result(points.dimensions, 1e-300);
  for (std::size_t i = 1; i < points.size(); ++i) {
    for (std::size_t j = 0; j < points.dimensions; ++j) {
      result[j] += std::pow(points.row(i)[j] - points.row(i - 1)[j], 2) / (2.0 * points.size());
    }
  }
  return result;
}

}  // namespace

Points walk(const ReplaceTask& task, const Density& density, double effort, Tuning& tuning) {
  const std::size_t d = task.starts.dimensions;
  Plan plan{tuned(tuning, "chances", kMoves, 1),
            tuned(tuning, "sizes", kMoves, 0.3),
            tuned(tuning, "need", d, 1),
            {}};
  double& usual_steps = tuned(tuning, "steps", 1, 8.0 * d)[0];
  const std::vector<double> variance = variances(task.guides);
  const double most_steps = effort * kMostSteps * (d + 2);
  Points points = task.starts;
  std::size_t steps = 0;
  for (std::uint64_t round = 0; steps < most_steps; ++round) {
    plan.worth.resize(d);
    for (std::size_t j = 0; j < d; ++j) plan.worth[j] = std::pow(plan.need[j], 2) / variance[j];
    const std::size_t more = std::ceil(std::max(usual_steps, 1.0 * steps) / 6);
    const Tallies tallies = take_round(task, density, plan, round, more, points);
    adapt(tallies, plan);
    steps += more;
    const auto memory = coordinate_memory(task.starts, points, task.evaluator.problem().periodic());
    const double worst = std::ranges::max(memory), ranks = rank_memory(task.starts, points);
    for (std::size_t j = 0; j < d; ++j) {
      plan.need[j] = 0.7 * plan.need[j] + 0.3 * std::max(memory[j] / std::max(worst, 0.1), 0.1);
    }
    if (worst < std::pow(kCoordinateMemory, effort) + 0.5 / std::sqrt(points.size()) &&
        ranks < kRankMemory && unmoved_share(task.starts, points) < 0.05 / effort) {
      break;
    }
  }
  usual_steps = steps;
  tuning["chances"] = plan.chances;
  tuning["sizes"] = plan.sizes;
  tuning["need"] = plan.need;
  return points;
}

void walk_strays(const ReplaceTask& task, const Density& density, const std::vector<Stray>& strays,
                 std::size_t steps, Points& points) {
  const std::size_t d = points.dimensions;
  // Too few walk to tune the moves on, so their sizes spread widely instead.
  const Plan plan{
      {2, 1, 1, 2, 0, 0}, {1 / std::sqrt(d), 1.5, 0, 0.3, 0, 0}, std::vector(d, 1.0), {}, 4};
  const auto propose = [&](Mover& mover, std::size_t k, std::size_t step, double* to) {
    Random random(task.seed, {kStrayStream, strays[k].index, step});
    const auto move = static_cast<Move>(choose_weighted(plan.chances, random));
    return mover.propose(points.row(strays[k].index), move, plan, random, to) &&
           mover.probe().ln_density(to) < strays[k].edge;
  };
  const auto settle = [&](std::size_t k, const double* to, double ln_l) {
    if (ln_l <= task.floor) return;
    std::copy_n(to, d, points.row(strays[k].index));
    points.ln_l[strays[k].index] = ln_l;
  };
  take_steps(task, density, strays.size(), steps, propose, settle);
}

}  // namespace limbwood
