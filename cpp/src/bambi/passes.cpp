// A sampler whose likelihood changes under it misjudges the prior volume, and no weights can mend
// that. So a pass in which the networks learn only gathers calls, and the result comes from a pass
// in which they do not.
#include "bambi/passes.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bambi/correction.hpp"
#include "limbwood/random.hpp"

namespace limbwood {
namespace bambi {
namespace {

constexpr std::size_t kMostScouts = 5, kMostRelapses = 2, kMostSpoiltPasses = 3;
constexpr std::size_t kScoutPoints = 250;
constexpr double kFewGaps = 0.025, kHopeless = 0.7;  // shares of points that need true calls
constexpr std::int64_t kMostPointsWithoutRise = 50'000;
constexpr std::uint64_t kPassStream = 910;
constexpr double kLearningFraction = 0.6;  // of a first run's progress

using Answering = std::function<void(const double* unit, std::size_t rows, double* ln_l_out,
                                     Rejection* rejections_out)>;

// Takes whole batches, on the caller's thread.
class CubeLikelihood : public Likelihood {
 public:
  CubeLikelihood(Answering answer, std::vector<std::string> reasons)
      : answer_(std::move(answer)), reasons_(std::move(reasons)) {}

  std::vector<std::string> rejection_reasons() const override { return reasons_; }
  std::size_t batch_rows() const override { return 8192; }

  void evaluate(const double* values, std::size_t rows, std::size_t /*stride*/, double* ln_l_out,
                Rejection* rejections_out) const override {
    answer_(values, rows, ln_l_out, rejections_out);
  }

 private:
  Answering answer_;
  std::vector<std::string> reasons_;
};

Problem on_unit_cube(const Problem& problem, Answering answer) {
  std::vector<Prior> priors;
  for (const bool periodic : problem.periodic()) {
    priors.push_back(periodic ? periodic_prior(0, 1) : uniform_prior(0, 1));
  }
  return {problem.names(), std::move(priors),
          std::make_shared<CubeLikelihood>(std::move(answer), problem.rejection_reasons())};
}

class Passes {
 public:
  Passes(Surrogate& surrogate, const BambiSampler& sampler, const Poll& poll, BambiProgress& stage)
      : surrogate_(surrogate),
        options_(surrogate.options()),
        sampler_(sampler),
        poll_(poll),
        stage_(stage) {}

  NestedResult run() {
    stage_.learning = true;
    if (!surrogate_.survey()) return plain("too little of the prior has a likelihood above zero");
    if (surrogate_.drop_outdated() || surrogate_.surveyed_sure() < 0.8) {
      if (std::optional<NestedResult> last = scout()) return unfinished(*std::move(last));
    }
    for (std::size_t spoilt = 0;;) {
      surrogate_.begin_pass(true);
      surrogate_.watch_summits();
      stage_.learning = false;
      NestedResult result = assisted({options_.live_points, options_.tolerance});
      if (spent()) return unfinished(std::move(result));
      if (stage_.learning) continue;
      if (result.ln_l.empty()) return plain("the sampler was stuck on them");
      const std::string fault = correct(surrogate_, result);
      if (surrogate_.drop_outdated()) return run();
      if (fault.empty()) return result;
      if (++spoilt == kMostSpoiltPasses) return plain(fault);
      surrogate_.learn(ln_l_quantile(result, 0.01), true);
      surrogate_.tidy();
    }
  }

 private:
  bool spent() const {
    return options_.max_calls > 0 && surrogate_.oracle().calls() >= options_.max_calls;
  }

  static NestedResult unfinished(NestedResult result) {
    result.failures = {"the run reached max_calls before it had been audited; raise max_calls"};
    return result;
  }

  NestedResult sample(const Problem& cube, NestedOptions options, bool assisted) {
    ++surrogate_.tally().passes;
    options.threads = options_.threads;
    const double from = stage_.fraction, to = stage_.learning ? kLearningFraction : 0.95;
    std::int64_t points_at_rise = 0;
    const auto go_on = [&](double floor, double fraction) {
      stage_.fraction = std::max(stage_.fraction, from + fraction * (to - from));
      PassRecord& pass = surrogate_.pass();
      if (floor > pass.floor) points_at_rise = pass.points;
      pass.floor = floor;
      if (poll_) poll_();
      const bool stuck = pass.points - points_at_rise > kMostPointsWithoutRise;
      return !spent() && !stuck && (!assisted || supervise());
    };
    const std::size_t d = cube.dimensions();
    const auto dear = [&](const double* unit, std::size_t rows) {
      return assisted ? surrogate_.dear(unit, rows) : std::vector(unit, unit + rows * d);
    };
    const auto is_dear = [&](const double* unit) {
      return !surrogate_.oracle().fetched(unit, d) && !dear(unit, 1).empty();
    };
    const auto foresee = [&](const double* unit, std::size_t rows) {
      surrogate_.fetch(dear(unit, rows));
    };
    return sampler_({cube, options, poll_, go_on, is_dear, foresee});
  }

  // Learning passes with few live points, for as long as they find gaps that networks can fill.
  // Only the first is audited, so the rest cost little. Gives a result only if the calls run out.
  std::optional<NestedResult> scout() {
    const std::size_t fewest = std::max(kScoutPoints, 20 * surrogate_.problem().dimensions());
    double last_share = kInfinity;
    for (std::size_t round = 0; round < kMostScouts; ++round) {
      surrogate_.begin_pass(round == 0);
      stage_.learning = true;
      next_update_ = options_.update_interval / 2;
      if (round == 0) update();
      NestedResult result = assisted({std::min(options_.live_points, fewest), 0.5});
      if (spent()) return result;
      const PassRecord& pass = surrogate_.pass();
      const double share = static_cast<double>(pass.needed) / pass.points;
      if (share < kFewGaps || share > std::min(kHopeless, 0.8 * last_share)) break;
      last_share = share;
    }
    return {};
  }

  // Rejected points have L = 0 here, and the survey's valid fraction renormalises the prior.
  NestedResult assisted(NestedOptions options) {
    const Problem& problem = surrogate_.problem();
    options.seed = Random(options_.seed, {kPassStream, surrogate_.tally().passes}).bits();
    calls_before_ = surrogate_.oracle().calls();
    const auto answer = [&](const double* unit, std::size_t rows, double* ln_l_out, Rejection*) {
      surrogate_.answer(unit, rows, ln_l_out);
    };
    NestedResult result = sample(on_unit_cube(problem, answer), options, true);
    const PassRecord& pass = surrogate_.pass();
    if (stage_.learning) {
      can_learn_ = pass.recent_true_share < 0.5;
      surrogate_.learn(pass.floor);
      surrogate_.tidy();
    }
    surrogate_.tally().true_share = static_cast<double>(pass.true_calls) / pass.points;
    result.ln_z -= std::log(surrogate_.tally().valid_fraction);
    result.ln_z_error = std::sqrt(std::pow(result.ln_z_error, 2) + surrogate_.valid_variance());
    return result;
  }

  NestedResult plain(const std::string& why) {
    BambiResult& tally = surrogate_.tally();
    tally.warnings.push_back("no networks were used for the result, because " + why);
    surrogate_.begin_pass(false);
    tally.true_share = 1;
    tally.network_rmse = tally.ln_z_correction = 0;
    tally.reweighted = true;
    stage_.learning = false;
    const auto answer = [&](const double* unit, std::size_t rows, double* ln_l_out,
                            Rejection* rejections_out) {
      for (const Oracle::Answer& one : surrogate_.truth(unit, rows)) {
        *ln_l_out++ = one.ln_l;
        *rejections_out++ = one.rejection;
      }
    };
    return sample(on_unit_cube(surrogate_.problem(), answer),
                  {options_.live_points, options_.tolerance, options_.max_calls, options_.seed},
                  false);
  }

  // Each training waits for a fair share of new calls, so that its cost stays in proportion.
  void update() {
    const std::size_t window = surrogate_.learn(surrogate_.pass().floor);
    next_update_ = surrogate_.pass().needed + std::max(options_.update_interval, window / 8) /
                                                  (surrogate_.pass().audited ? 1 : 2);
  }

  // Between the sampler's steps. False if the pass has done its work.
  bool supervise() {
    const PassRecord& pass = surrogate_.pass();
    if (!stage_.learning) {
      const bool dear = pass.needed > std::max<double>(options_.live_points, calls_before_) &&
                        pass.recent_true_share > 0.25;
      const bool early = pass.floor < surrogate_.best() - surrogate_.problem().dimensions();
      if (dear && early && can_learn_ && relapses_ < kMostRelapses) {
        stage_.learning = true;
        ++relapses_;
        update();
      }
      return true;
    }
    if (pass.needed >= next_update_) update();
    // Any higher, and new networks might put nothing above the floor that old ones have set.
    return pass.floor < surrogate_.best() - 2 * options_.network_tolerance;
  }

  Surrogate& surrogate_;
  const BambiOptions& options_;
  const BambiSampler& sampler_;
  const Poll& poll_;
  BambiProgress& stage_;
  std::size_t relapses_ = 0;  // passes that began frozen, and went back to learning
  bool can_learn_ = true;     // whether the last learning pass ended on the networks
  std::int64_t calls_before_ = 0, next_update_ = 0;
};

}  // namespace

BambiResult run_passes(Surrogate& surrogate, const BambiSampler& sampler, const Poll& poll,
                       BambiProgress& stage) {
  NestedResult found = Passes(surrogate, sampler, poll, stage).run();
  require(!found.ln_l.empty(), "max_calls was reached before there was a result; raise it");
  surrogate.tidy();
  BambiResult result = surrogate.tally();
  found.calls = result.calls + surrogate.oracle().calls();
  const std::vector<double> unit = found.values;
  std::vector<Rejection> excluded(found.ln_l.size());
  surrogate.problem().transform(unit.data(), excluded.size(), found.values.data(), excluded.data());
  found.information = 0;
  for (std::size_t i = 0; i < found.ln_l.size(); ++i) {
    found.information += found.weights[i] * (found.ln_l[i] - found.ln_z);
  }
  static_cast<NestedResult&>(result) = std::move(found);
  return result;
}

}  // namespace bambi

BambiSampler nested_sampler(const Replace& replace) {
  return [replace](const BambiPass& pass) {
    Nested nested(pass.problem, pass.options, replace);
    do {
      nested.step(pass.poll);
    } while (!nested.finished() &&
             pass.go_on(std::ranges::min(nested.state().live.ln_l), nested.progress().fraction));
    return nested.result();
  };
}

}  // namespace limbwood
