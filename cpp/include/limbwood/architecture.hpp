#pragma once

#include <cstddef>
#include <vector>

namespace limbwood {

// The values are stored in files. The first six are SkyNet's digits.
enum class Unit { linear, sigmoid, tanh, relu, softsign, softplus, silu };

// The shape of a fully connected network. Its weights are one flat vector holding, for each layer,
// a row-major matrix with a row for each source unit and a last row of biases.
struct Architecture {
  std::vector<std::size_t> widths;   // inputs, each hidden layer, outputs
  std::vector<Unit> units;           // for each layer after the inputs
  std::vector<std::size_t> classes;  // the size of each softmax group; empty for regression

  bool operator==(const Architecture&) const = default;

  // Throws InputError if the parts disagree or the network is too large.
  void check() const;

  std::size_t layers() const { return units.size(); }
  std::size_t inputs() const { return widths.front(); }
  std::size_t outputs() const { return widths.back(); }
  bool classifies() const { return !classes.empty(); }

  // The values in a row of targets: a class index for each group, or else every output.
  std::size_t targets() const { return classifies() ? classes.size() : outputs(); }

  // Where a layer's matrix starts in the weights.
  std::size_t offset(std::size_t layer) const {
    std::size_t sum = 0;
    for (std::size_t l = 0; l < layer; ++l) sum += (widths[l] + 1) * widths[l + 1];
    return sum;
  }
  std::size_t weight_count() const { return offset(layers()); }

  // Where a layer starts among the rows of all the matrices. Each such source has one prior α.
  std::size_t source_offset(std::size_t layer) const {
    std::size_t sum = 0;
    for (std::size_t l = 0; l < layer; ++l) sum += widths[l] + 1;
    return sum;
  }
  std::size_t source_count() const { return source_offset(layers()); }
};

}  // namespace limbwood
