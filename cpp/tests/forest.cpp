#include <doctest/doctest.h>

#include <cmath>
#include <numbers>
#include <vector>

#include "limbwood/error.hpp"
#include "limbwood/forest_sampler.hpp"
#include "limbwood/path_forest.hpp"
#include "limbwood/stored_trees.hpp"

using namespace limbwood;

TEST_CASE("the forest sampler integrates a Gaussian in even and odd dimensions") {
  constexpr double kWidth = 0.03;
  for (const std::size_t dimensions : {1, 2, 3, 4}) {
    ForestSampler sampler(dimensions, {.threads = 1});
    while (!sampler.status().done) {
      const std::vector<double> points = sampler.propose();
      std::vector<double> ln_l(points.size() / dimensions);
      for (std::size_t i = 0; i < points.size(); ++i) {
        ln_l[i / dimensions] -= 0.5 * std::pow((points[i] - 0.3) / kWidth, 2);
      }
      sampler.record(ln_l);
    }
    const double truth = dimensions * std::log(kWidth * std::sqrt(2 * std::numbers::pi));
    CHECK(sampler.status().converged);
    CHECK(std::abs(sampler.status().ln_z - truth) < 0.04);
  }
}

TEST_CASE("the forest sampler refuses the wrong number of likelihoods, and NaN") {
  ForestSampler sampler(1, {});
  std::vector<double> ln_l = sampler.propose();
  CHECK_THROWS_AS(sampler.record(std::vector<double>(3)), InputError);
  ln_l.back() = std::nan("");
  CHECK_THROWS_AS(sampler.record(ln_l), InputError);
}

TEST_CASE("a path ends on the observation's side of a step") {
  std::vector<float> inputs;
  std::vector<double> targets;
  for (int i = 0; i < 200; ++i) {
    inputs.push_back(static_cast<float>(i));
    targets.push_back(i < 100 ? 0.25 : 0.75);
  }
  Workers workers(1);
  const PathForest forest(inputs, targets, 200, workers);
  CHECK(forest.predict(std::vector{70.0F}, {}, 0, 0, 9, workers) == std::vector(9, 0.25));
  CHECK(forest.predict(std::vector{130.0F}, {}, 0, 0, 9, workers) == std::vector(9, 0.75));
}

TEST_CASE("stored trees are walked, and refused if a node points astray") {
  const std::vector<std::int64_t> roots{0};
  std::vector<std::int64_t> next{2, -1, -2};
  const std::vector<std::uint16_t> feature{0, 0, 0};
  const std::vector<float> threshold{0.5, 0, 0}, leaves{10, 20}, inputs{0.5, 0.6};
  const StoredTrees trees{roots, next, feature, threshold, leaves, 1, 1};
  CHECK(trees.votes(inputs, 1) == leaves);
  for (const std::int64_t astray : {0, 3, -3}) {
    next[0] = astray;
    CHECK_THROWS_AS(trees.votes(inputs, 1), InputError);
  }
}
