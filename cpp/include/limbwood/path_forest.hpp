#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "limbwood/workers.hpp"

namespace limbwood {

struct TreeOptions {
  std::size_t features_per_split = 1;
  // A node is a leaf unless its best split lowers the mean variance of the targets by this much,
  // weighted by the node's share of the rows.
  double min_impurity_decrease = 0;
};

// A random forest of regression trees that grows only the branch an observation follows. Each tree
// takes a bootstrap sample and the exact best split among a random subset of the features, so its
// prediction has the same distribution as that of a whole tree.
class PathForest {
 public:
  // inputs[rows][features] and targets[rows][outputs], all finite.
  PathForest(std::span<const float> inputs, std::span<const double> targets, std::size_t rows,
             Workers& workers);

  std::size_t outputs() const { return outputs_; }
  std::size_t features() const { return features_.size(); }

  // The predictions [trees][outputs] of the trees numbered from `first_tree` on.
  std::vector<double> predict(std::span<const float> observation, const TreeOptions& options,
                              std::uint64_t seed, std::size_t first_tree, std::size_t trees,
                              Workers& workers) const;

 private:
  class Grower;

  struct Feature {
    std::vector<float> sorted;
    std::vector<std::uint32_t> row;   // by rank
    std::vector<std::uint32_t> rank;  // by row
  };

  std::size_t rows_;
  std::size_t outputs_;
  std::vector<double> targets_;
  std::vector<Feature> features_;
};

}  // namespace limbwood
