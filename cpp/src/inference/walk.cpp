#include "inference/walk.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "inference/memory.hpp"
#include "inference/moves.hpp"

namespace limbwood {
namespace {

constexpr double kCoordinateMemory = 0.3, kRankMemory = 0.1;  // at which walks end
constexpr double kMostSteps = 60;                             // for each dimension
constexpr double kLeastChance = 0.05;                         // of any move, beside the best

enum WalkStream : std::uint64_t { kWalkStream = 200, kStrayStream };

struct Tally {
  double tries = 0, calls = 0, accepted = 0, jumps = 0;
};
using Tallies = std::array<Tally, kMoves>;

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

// Moves the points, and tallies each move's squared jumps, weighted by each coordinate's `worth`.
Tallies take_round(const ReplaceTask& task, const Density& density, const Plan& plan,
                   const std::vector<double>& worth, std::uint64_t round, std::size_t steps,
                   Points& points) {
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
      tally.jumps += worth[j] * jump * jump;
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

Replacement walk(const ReplaceTask& task, const Density& density, double effort, Tuning& tuning) {
  const std::size_t d = task.starts.dimensions;
  Plan plan{tuned(tuning, "chances", kMoves, 1), tuned(tuning, "sizes", kMoves, 0.3),
            tuned(tuning, "need", d, 1)};
  double& usual_steps = tuned(tuning, "steps", 1, 8.0 * d)[0];
  const std::vector<double> variance = variances(task.guides);
  const double most_steps = effort * kMostSteps * (d + 2);
  Points points = task.starts;
  std::size_t steps = 0;
  double worst = 1;
  for (std::uint64_t round = 0; steps < most_steps; ++round) {
    std::vector<double> worth(d);
    for (std::size_t j = 0; j < d; ++j) worth[j] = std::pow(plan.need[j], 2) / variance[j];
    const std::size_t more = std::ceil(std::max(usual_steps, 1.0 * steps) / 6);
    const Tallies tallies = take_round(task, density, plan, worth, round, more, points);
    adapt(tallies, plan);
    steps += more;
    const auto memory = coordinate_memory(task.starts, points, task.evaluator.problem().periodic());
    worst = std::ranges::max(memory);
    const double ranks = rank_memory(task.starts, points);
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
  // Walks that ran out of steps may have mixed ln L, and yet not have crossed the region.
  return {std::move(points), {}, steps < most_steps ? 0 : worst * std::abs(worst)};
}

void walk_strays(const ReplaceTask& task, const Density& density, const std::vector<Stray>& strays,
                 std::size_t steps, Points& points) {
  const std::size_t d = points.dimensions;
  // Too few walk to tune the moves on, so their sizes spread widely instead.
  const double size = 1 / std::sqrt(d);
  const Plan plan{.chances = {1, 1.5, 1, 1, 2, 0, 0},
                  .sizes = {size, size, 1.5, 0, 0.3, 0, 0},
                  .need = std::vector(d, 1.0),
                  .size_range = 3};
  const auto propose = [&](Mover& mover, std::size_t k, std::size_t step, double* to) {
    Random random(task.seed, {kStrayStream, strays[k].index, step});
    const auto move = static_cast<Move>(choose_weighted(plan.chances, random));
    return mover.propose(points.row(strays[k].index), move, plan, random, to) &&
           mover.ln_density(to) < strays[k].edge;
  };
  const auto settle = [&](std::size_t k, const double* to, double ln_l) {
    if (ln_l <= task.floor) return;
    std::copy_n(to, d, points.row(strays[k].index));
    points.ln_l[strays[k].index] = ln_l;
  };
  take_steps(task, density, strays.size(), steps, propose, settle);
}

}  // namespace limbwood
