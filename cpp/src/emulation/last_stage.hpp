#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "emulation/shortlist.hpp"
#include "limbwood/array_file.hpp"

namespace limbwood::emulation {

// After a nested run: true calls down a shortlist, until the posterior has enough samples.
class LastStage {
 public:
  LastStage(Blend blend, Shortlist list, std::size_t wanted);

  // From a checkpoint for which `stored_for` gives `wanted`.
  LastStage(Blend blend, const ArrayFile& file, std::size_t wanted);

  // The effective samples that a checkpoint's stage was to reach; 0 if it has none.
  static std::size_t stored_for(const ArrayFile& file);

  bool finished() const;
  std::int64_t calls() const { return ln_l_.size(); }
  double fraction() const { return finished() ? 1 : std::min(blended_.ess / wanted_, 1.0); }

  // One batch of calls. If it throws, the state is as it was.
  void step(Evaluator& truth);

  // Improves the run's own result, and checks its ln Z.
  void improve(const Problem& problem, const NestedState& state, NestedResult& result) const;

  void store(ArrayFile& file) const;

  double seconds = 0;  // that it has taken

 private:
  void weigh();

  Blend blend_;
  Shortlist list_;
  std::size_t wanted_;
  std::vector<double> ln_l_;  // true, of the first draws
  Blended blended_;
};

}  // namespace limbwood::emulation
