#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "limbwood/model.hpp"
#include "limbwood/prior.hpp"

namespace limbwood {

// ln L for batches of parameter vectors. −∞ is zero likelihood; NaN and +∞ are errors.
class Likelihood {
 public:
  virtual ~Likelihood() = default;

  virtual std::vector<std::string> rejection_reasons() const { return {}; }

  // Whether several threads may call evaluate at once. If not, only the caller's thread does.
  virtual bool thread_safe() const { return false; }

  // The most rows to pass in one call. A run can be interrupted between calls.
  virtual std::size_t batch_rows() const { return 1; }

  // values[rows][stride] gives ln_l_out[rows]. rejections_out[rows] arrives as zeros; a row given
  // a reason there lies outside the prior, and its ln L is ignored.
  virtual void evaluate(const double* values, std::size_t rows, std::size_t stride,
                        double* ln_l_out, Rejection* rejections_out) const = 0;
};

// Whether a likelihood gives what it once did, allowing for float32 on another kind of processor.
bool same_ln_l(double now, double saved);

class GaussianLikelihood;

// A likelihood function threw. The message gives the parameters, and the original is nested.
class LikelihoodError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Named priors and a likelihood: all that a method needs.
class Problem {
 public:
  using Function = std::function<double(std::span<const double>)>;
  enum class Calls { serial, thread_safe };

  // The priors take the names in order, each as many as its size.
  Problem(std::vector<std::string> names, std::vector<Prior> priors,
          std::shared_ptr<const Likelihood> likelihood);
  Problem(const std::vector<std::string>& names, std::vector<Prior> priors, Function ln_l,
          Calls calls = Calls::serial);

  std::size_t dimensions() const { return names_.size(); }
  const std::vector<std::string>& names() const { return names_; }
  const std::vector<bool>& periodic() const { return periodic_; }
  const Likelihood& likelihood() const { return *likelihood_; }
  bool priors_thread_safe() const;

  // The likelihood, if it is the fit of a model that predicts data; otherwise null.
  const GaussianLikelihood* fit() const;

  // The likelihood's reasons, then the priors'.
  const std::vector<std::string>& rejection_reasons() const { return reasons_; }

  // unit[rows][dimensions] gives values_out of the same shape, and rejections_out[rows].
  void transform(const double* unit, std::size_t rows, double* values_out,
                 Rejection* rejections_out) const;

  // ln L of the rows of values[rows][dimensions] whose entry in `rejections` is zero, on the
  // calling thread. Rejected rows get −∞. Returns the number of rows passed to the likelihood.
  // A fit can also give predictions_out[rows][points], for the rows that it does not reject.
  std::size_t log_likelihood(const double* values, std::size_t rows, double* ln_l_out,
                             Rejection* rejections, double* predictions_out = nullptr) const;

 private:
  std::vector<std::string> names_;
  std::vector<Prior> priors_;
  std::shared_ptr<const Likelihood> likelihood_;
  std::vector<bool> periodic_;
  std::vector<std::string> reasons_;
  std::vector<Rejection> prior_rejections_;  // the code of each prior's exclusion
};

}  // namespace limbwood
