#pragma once

#include <cstddef>
#include <functional>

namespace limbwood {

// The thread count that `threads = 0` stands for. It respects CPU affinity and OMP_NUM_THREADS.
int available_threads();

// Calls body(i) for each i below `count`, on up to `threads` threads, with denormals flushed to
// zero. Items are handed out one at a time, so each should take microseconds or more. If calls
// throw, the exception of the lowest item is rethrown. A call from inside a body runs serially.
void parallel_for(std::size_t count, int threads, const std::function<void(std::size_t)>& body);

}  // namespace limbwood
