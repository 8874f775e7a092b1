#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "bambi/bank.hpp"
#include "bambi/oracle.hpp"
#include "common/infinity.hpp"
#include "limbwood/bambi.hpp"

namespace limbwood::bambi {

// What has happened since a pass began.
struct PassRecord {
  struct Miss {
    double predicted, truth;
  };

  bool audited = true;
  std::int64_t points = 0, true_calls = 0;
  std::int64_t needed = 0;       // true calls with L > 0 that were not routine audits
  double recent_true_share = 0;  // of those, among the last few hundred points
  double floor = -kInfinity;
  double floor_at_zero = -kInfinity;  // when a true call last gave L = 0
  std::vector<Miss> misses;           // true calls well above a network that was sure
};

// The likelihood that a sampler sees: a network's where one is sure, and otherwise the true one.
// Between lessons it is one fixed function, but for the places where an audit finds it wrong.
class Surrogate {
 public:
  Surrogate(const Problem& problem, const BambiOptions& options, Oracle& oracle, const Poll& poll);

  // Calls the true likelihood on draws from the prior. False if too few have L > 0 to learn from.
  bool survey();

  // ln L of unit[rows][dimensions]. It is −∞ for rejected points.
  void answer(const double* unit, std::size_t rows, double* ln_l_out);

  // Those of the points for which `answer` would make a true call.
  std::vector<double> dear(const double* unit, std::size_t rows) const;

  // Makes true calls that may be asked for later.
  void fetch(const std::vector<double>& unit);

  // True calls, which the networks will learn from.
  std::vector<Oracle::Answer> truth(const double* unit, std::size_t rows);

  // A network's ln L of each point, or NaN where none is sure.
  std::vector<Guess> guess(const double* unit, std::size_t rows) const;

  // Audits every answer near a call that stands well above its neighbours. A network draws a low
  // hill through such a call, where there may be a high, narrow mode.
  void watch_summits();

  void begin_pass(bool audited);

  // Trains on the calls about and above the floor, and returns their number.
  std::size_t learn(double floor, bool polish = false);

  // Drops the given networks and their calls if the latest true calls lead to one that has changed.
  bool drop_outdated();

  // Checks the networks against the latest calls, and drops those that serve no purpose.
  void tidy();

  const Problem& problem() const { return problem_; }
  const BambiOptions& options() const { return options_; }
  const Oracle& oracle() const { return oracle_; }
  const Points& calls() const { return calls_; }  // this run's, in the unit cube
  const Bank& bank() const { return bank_; }
  PassRecord& pass() { return pass_; }
  BambiResult& tally() { return tally_; }
  double best() const { return best_; }                      // true ln L, in this run
  double valid_variance() const { return valid_variance_; }  // of ln valid_fraction
  double surveyed_sure() const { return surveyed_sure_; }

 private:
  // A ball about a summit, or a call that a network got wrong, within which every answer is
  // audited.
  struct Alarm {
    std::size_t patch;
    std::vector<double> placed;
    double squared_radius;
  };
  enum class Need { nothing, audit, truth };
  struct Plan {
    Points mapped;
    std::vector<Guess> guesses;
    std::vector<Need> needs;
    std::vector<double> asked;  // the unit coordinates of the rows with a need
  };

  Bank empty_bank() const;
  bool still_holds(const Bank& given, const Rows& rows);
  Plan plan(const double* unit, std::size_t rows) const;
  bool alarmed(const double* mapped) const;
  void raise_alarm(const double* mapped, std::size_t patch);
  Precision precision() const;

  const Problem& problem_;
  const BambiOptions& options_;
  Oracle& oracle_;
  const Poll& poll_;
  Evaluator evaluator_;
  BambiResult tally_;
  Bank bank_;
  Points calls_;
  std::vector<double> floors_;  // when each of the bank's calls was made
  std::size_t inherited_ = 0;   // of those calls, the earlier run's, which come first
  std::size_t compared_ = 0;    // with the given networks, up to this one
  double best_ = -kInfinity;
  double given_bulk_ = -kInfinity;  // of the earlier run, until this one has a posterior
  double valid_variance_ = 0, surveyed_sure_ = 0;
  PassRecord pass_;
  std::vector<Alarm> alarms_;
};

}  // namespace limbwood::bambi
