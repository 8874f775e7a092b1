#include "limbwood/replace.hpp"

#include <algorithm>
#include <cmath>

#include "limbwood/random.hpp"

namespace limbwood {

// Metropolis walks along the differences of guide points.
Replace draw_or_walk(double effort) {
  return [effort](const ReplaceTask& task, Tuning& tuning) {
    const std::size_t d = task.starts.dimensions, steps = std::ceil(effort * 10 * d);
    double& scale = tuning.try_emplace("scale", 1, 0.5).first->second[0];
    Points ends = task.starts;
    std::atomic<std::size_t> accepted = 0;
    task.evaluator.in_groups(ends.size(), [&](std::size_t first, std::size_t size) {
      Points tried{d};
      std::vector<double> point(d);
      std::vector<std::size_t> owners;
      for (std::size_t step = 0; step < steps; ++step) {
        tried = {d};
        owners.clear();
        for (std::size_t i = first; i < first + size; ++i) {
          Random random(task.seed, {i, step});
          const double* a = task.guides.row(random.below(task.guides.size()));
          const double* b = task.guides.row(random.below(task.guides.size()));
          for (std::size_t j = 0; j < d; ++j) point[j] = ends.row(i)[j] + scale * (a[j] - b[j]);
          if (!std::ranges::all_of(point, [](double u) { return u > 0 && u < 1; })) continue;
          tried.add(point.data(), 0);
          owners.push_back(i);
        }
        task.evaluator.evaluate(tried.unit.data(), tried.size(), tried.ln_l.data());
        for (std::size_t k = 0; k < tried.size(); ++k) {
          if (tried.ln_l[k] <= task.floor) continue;
          std::copy_n(tried.row(k), d, ends.row(owners[k]));
          ends.ln_l[owners[k]] = tried.ln_l[k];
          ++accepted;
        }
      }
    });
    scale *= std::exp(2 * (static_cast<double>(accepted) / (steps * ends.size()) - 0.25));
    return ends;
  };
}

}  // namespace limbwood
