#include "bambi/recheck.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>

namespace limbwood::bambi {
namespace {

constexpr std::size_t kRecheckedCalls = 30;
constexpr double kSuspectError = 0.3;  // as a share of the error that a network may have

}  // namespace

Rows spread_calls(const Bank& given) {
  const std::vector<double>& ln_l = given.calls().ln_l;
  Rows order;
  for (std::size_t i = 0; i < ln_l.size(); ++i) {
    if (ln_l[i] > kLeastLnL) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return ln_l[i]; });
  Rows rows(std::min(order.size(), kRecheckedCalls));
  for (std::size_t k = 0; k < rows.size(); ++k) rows[k] = order[k * order.size() / rows.size()];
  return rows;
}

Rows contradicted_calls(const Bank& given, const Points& fresh, int threads) {
  const std::vector<Guess> guesses = given.guess(fresh, threads);
  std::multimap<double, std::size_t, std::greater<>> by_surprise;
  for (std::size_t i = 0; i < fresh.size(); ++i) {
    if (!guesses[i].sure()) continue;
    const double ln_l = guesses[i].ln_l;
    const double surprise = std::abs(fresh.ln_l[i] - ln_l) / given.precision().allowed(ln_l);
    if (surprise > kSuspectError) by_surprise.emplace(surprise, i);
  }
  std::set<std::size_t> rows;
  std::vector<double> placed(fresh.dimensions);
  for (const auto& [surprise, i] : by_surprise) {
    if (rows.size() >= kRecheckedCalls) break;
    const Patch& patch = given.patches()[guesses[i].patch];
    patch.parts().region.apply(fresh.row(i), placed.data());
    for (const auto& [distance, row] : patch.neighbours(placed.data())) {
      if (given.calls().ln_l[row] > kLeastLnL) rows.insert(row);
    }
  }
  return {rows.begin(), rows.end()};
}

}  // namespace limbwood::bambi
