#include "limbwood/bambi.hpp"

#include <doctest/doctest.h>

#include <atomic>
#include <filesystem>
#include <stdexcept>

#include "known_problems.hpp"
#include "limbwood/error.hpp"

using namespace limbwood;

TEST_CASE("BAMBI finds the evidence of a function, resumes, and is followed up") {
  std::atomic<int> calls = 0, failing_call = -1;
  const auto ln_l = [&](Values x) {
    if (++calls == failing_call) throw std::runtime_error("interrupted");
    return gaussian(x);
  };
  const Problem problem = box_problem(2, 0, 1, ln_l);
  const BambiOptions options{.live_points = 200, .seed = 1, .threads = 1};
  Bambi sampler(problem, options);
  const BambiResult whole = sampler.run();
  CHECK(whole.converged());
  CHECK(std::abs(whole.ln_z) < 3 * whole.ln_z_error);
  CHECK(whole.calls == calls);
  CHECK(whole.predictions > 3 * whole.calls);

  const auto path = std::filesystem::temp_directory_path() / "limbwood-bambi-test";
  failing_call = calls + static_cast<int>(whole.calls / 2);
  Bambi interrupted(problem, options), resumed(problem, options);
  CHECK_THROWS_AS(interrupted.run(), LikelihoodError);
  failing_call = -1;
  interrupted.save(path);
  CHECK_THROWS_AS(Bambi(box_problem(2, 0, 2, ln_l), options).restore(path), InputError);
  resumed.restore(path);
  calls = 0;
  CHECK(resumed.run().weights == whole.weights);
  CHECK(calls < 0.6 * whole.calls);

  sampler.networks().save(path);
  BambiOptions more{.live_points = 500, .threads = 1, .networks = LikelihoodNetworks::load(path)};
  std::filesystem::remove(path);
  const BambiResult narrowed = Bambi(box_problem(2, 0.25, 0.75, ln_l), more).run();
  CHECK(std::abs(narrowed.ln_z - std::log(4)) < 3 * narrowed.ln_z_error);
  CHECK(narrowed.true_share < 0.15);
}
