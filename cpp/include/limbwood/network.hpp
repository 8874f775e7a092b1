#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "limbwood/architecture.hpp"
#include "limbwood/whitening.hpp"

namespace limbwood {

// One set of weights, acting on whitened inputs and giving whitened outputs.
struct Member {
  std::vector<double> weights;
  std::vector<double> alpha;  // the prior's precision for each source; empty if unknown
  std::vector<double> sigma;  // the noise of each whitened output; empty if unknown or classifying

  // For error bars, one of these may describe the inverse of the curvature G + α.
  // Of all the weights: the inverse of its Cholesky factor, as a packed lower triangle.
  std::vector<float> inverse_factor;
  // Of the output layer alone: a shared basis [source, direction], and each direction's variance
  // for each output [direction, output].
  std::vector<float> last_basis, last_variance;
};

struct NetworkParts {
  Architecture architecture;
  std::vector<ColumnMap> input_maps;
  std::vector<ColumnMap> output_maps;  // empty for a classifier
  std::vector<Member> members;
  bool double_precision = false;  // for weights whose inputs are not whitened
  std::string notes;              // any text, kept with the network
};

// A trained network, or an ensemble of one shape. It never changes, so threads may share it.
// Tables are row-major, and a row's result does not depend on the other rows or on `threads`.
class Network {
 public:
  explicit Network(NetworkParts parts);

  static Network load(const std::filesystem::path& path);
  void save(const std::filesystem::path& path) const;

  const NetworkParts& parts() const { return parts_; }
  const Architecture& architecture() const { return parts_.architecture; }

  // The members' mean: values, or class probabilities. `out` is [rows, outputs].
  void predict(const double* inputs, std::size_t rows, double* out, int threads = 0) const;

  // The standard deviation of each regression output: MacKay's, where members carry their
  // curvature, and the members' scatter, with σ added in quadrature if `noise`.
  void error_bars(const double* inputs, std::size_t rows, double* out, bool noise,
                  int threads = 0) const;

 private:
  NetworkParts parts_;
  std::vector<std::vector<float>> weights_;
};

}  // namespace limbwood
