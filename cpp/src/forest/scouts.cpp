#include "forest/scouts.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace limbwood {
namespace {

constexpr std::size_t kMostScouts = 32;
constexpr std::size_t kMostCandidates = 2000;
constexpr double kSummit = 0.5;  // the range of ln L in a party that has arrived

}  // namespace

Scouts::Member Scouts::member(const Draws& draws, std::size_t row) const {
  const double* point = &draws.points[row * dimensions_];
  return {draws.ln_l[row], {point, point + dimensions_}};
}

void Scouts::keep_best(Party& party) const {
  std::ranges::stable_sort(party, std::greater{}, &Member::ln_l);
  party.resize(std::min(size_, party.size()));
}

void Scouts::start(const Draws& draws, Workers& workers) {
  if (draws.size() <= 2 * size_) return;
  std::vector<std::size_t> order(draws.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t row) { return draws.ln_l[row]; });
  std::vector<double> columns(draws.points.size());  // by coordinate, best draw first
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    for (std::size_t j = 0; j < dimensions_; ++j) {
      columns[j * order.size() + rank] = draws.points[order[rank] * dimensions_ + j];
    }
  }
  std::vector<double> distances(order.size());
  const std::size_t candidates = std::min(kMostCandidates, order.size() / 2);
  for (std::size_t rank = 0; rank < candidates && parties_.size() < kMostScouts; ++rank) {
    workers.check();
    std::ranges::fill(distances, 0);
    for (std::size_t j = 0; j < dimensions_; ++j) {
      const double *column = &columns[j * order.size()], own = column[rank];
      for (std::size_t i = 0; i < order.size(); ++i)
        distances[i] += (column[i] - own) * (column[i] - own);
    }
    const double to_better =
        rank == 0 ? dimensions_ : *std::min_element(&distances[0], &distances[rank]);
    const std::size_t nearer =
        std::ranges::count_if(distances, [&](double d) { return d < to_better; });
    if (nearer < 2 * size_) continue;
    std::vector<std::size_t> nearest(order.size());
    std::iota(nearest.begin(), nearest.end(), 0);
    std::ranges::partial_sort(nearest, nearest.begin() + size_, {},
                              [&](auto i) { return distances[i]; });
    Party party;
    for (std::size_t i = 0; i < size_; ++i) party.push_back(member(draws, order[nearest[i]]));
    keep_best(party);
    if (party.front().ln_l - party.back().ln_l > kSummit) parties_.push_back(std::move(party));
  }
}

void Scouts::advance(const Draws& draws) {
  std::vector<Party> going;
  for (Party& party : parties_) {
    const Component reach = component(party);
    const double worst = party.back().ln_l;
    for (std::size_t row = 0; row < draws.size(); ++row) {
      if (draws.ln_l[row] > worst &&
          reach.squared_distance(&draws.points[row * dimensions_]) < size_) {
        party.push_back(member(draws, row));
      }
    }
    keep_best(party);
    const auto met = [&](const Party& other) { return other.front().point == party.front().point; };
    if (party.front().ln_l - party.back().ln_l > kSummit && std::ranges::none_of(going, met)) {
      going.push_back(std::move(party));
    }
  }
  parties_ = std::move(going);
}

// Centred on the best member, with the others' scatter about it. A heavier diagonal keeps so few
// points from flattening it.
Component Scouts::component(const Party& party) const {
  const std::vector<double>& best = party.front().point;
  std::vector<double> spread(dimensions_ * (dimensions_ + 1) / 2);
  for (const Member& one : party) {
    for (std::size_t i = 0, n = 0; i < dimensions_; ++i) {
      for (std::size_t j = 0; j <= i; ++j, ++n) {
        const double product = (one.point[i] - best[i]) * (one.point[j] - best[j]);
        spread[n] += (i == j ? 1.05 : 1) * product / (2 * size_);
      }
    }
  }
  return {1, best, spread};
}

std::vector<Component> Scouts::components() const {
  std::vector<Component> components;
  components.reserve(parties_.size());
  for (const Party& party : parties_) components.push_back(component(party));
  return components;
}

}  // namespace limbwood
