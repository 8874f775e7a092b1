#include "limbwood/replace.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <unordered_set>
#include <utility>

#include "inference/draw.hpp"
#include "inference/walk.hpp"

namespace limbwood {
namespace {

// Draws leave less memory than walks, so they are worth this many times the calls.
constexpr double kDrawAdvantage = 1.5;

// Dead points describe a larger region than the present one, but while the fit is poor, as the
// cost shows, having more points matters more.
Points points_to_fit(const ReplaceTask& task, double calls_per_point) {
  const double batches = std::clamp(calls_per_point / 10 - 1, 0.0, 6.0);
  const std::size_t extra = std::min<std::size_t>(batches * task.starts.size(), task.dead.size());
  Points points{task.guides.dimensions};
  std::unordered_set<double> seen(4 * (task.guides.size() + extra));  // copies count once
  const auto add = [&](const Points& from, std::size_t first) {
    for (std::size_t i = first; i < from.size(); ++i) {
      const double key = std::accumulate(from.row(i), from.row(i + 1), 0.0);
      if (seen.insert(key).second) points.add(from.row(i), from.ln_l[i]);
    }
  };
  add(task.guides, 0);
  add(task.dead, task.dead.size() - extra);
  return points;
}

}  // namespace

Replace draw_or_walk(double effort) {
  return [effort](const ReplaceTask& task, Tuning& tuning) {
    const auto calls_per_point = [&] { return 1.0 * task.evaluator.calls() / task.starts.size(); };
    double& last_calls = tuned(tuning, "last calls", 1, 0)[0];
    double& walk_calls =
        tuned(tuning, "walk calls", 1, effort * 8 * (task.starts.dimensions + 2))[0];
    Density density(points_to_fit(task, last_calls / effort), task.evaluator.problem().periodic(),
                    task.evaluator.threads());
    density.cover_outliers(task.guides, task.dead);
    // After a plateau the guides span far more than the region, and walks do as badly as draws.
    std::optional<Replacement> made = draw(
        task, density, effort, {last_calls / effort, kDrawAdvantage * walk_calls / task.surviving});
    if (!made) {
      const double tried = calls_per_point();
      made = walk(task, density, effort, tuning);
      walk_calls = 0.5 * walk_calls + 0.5 * (calls_per_point() - tried);
    }
    last_calls = calls_per_point();
    return *std::move(made);
  };
}

}  // namespace limbwood
