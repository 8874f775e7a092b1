#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace limbwood {

// A view of whole regression trees, their nodes in depth-first order: a left child follows its
// parent, and an input goes left if its feature is at most the threshold.
struct StoredTrees {
  std::span<const std::int64_t> roots;
  std::span<const std::int64_t> next;  // a node's right child, or −1 − its row in leaf_values
  std::span<const std::uint16_t> feature;
  std::span<const float> threshold;
  std::span<const float> leaf_values;  // [leaves][outputs]
  std::size_t features = 0;
  std::size_t outputs = 0;

  // Each tree's prediction for inputs[rows][features], as [rows][trees][outputs].
  // Throws InputError on reaching a node that points outside the arrays.
  std::vector<float> votes(std::span<const float> inputs, int threads) const;
};

}  // namespace limbwood
