#include "limbwood/parallel.hpp"

#include <omp.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>

#include "common/cpu_quota.hpp"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace limbwood {
namespace {

#if defined(__x86_64__)
constexpr std::uint64_t kFlushBits = 0x8040;
std::uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr std::uint64_t kFlushBits = 1 << 24;
std::uint64_t float_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr std::uint64_t kFlushBits = 0;
std::uint64_t float_mode() { return 0; }
void set_float_mode(std::uint64_t) {}
#endif

// Flushes denormals to zero on this thread for as long as it lives.
class FlushDenormals {
 public:
  FlushDenormals() : saved_(float_mode()) { set_float_mode(saved_ | kFlushBits); }
  ~FlushDenormals() { set_float_mode(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  std::uint64_t saved_;
};

// OpenMP hangs in a child that was forked after a parallel region. Call this before each one.
bool can_use_threads() {
#if defined(KMP_VERSION_MAJOR)
  // LLVM's own cure is switched off by importing scikit-learn, so such a child uses one thread.
  static const pid_t first = getpid();
  return getpid() == first;
#else
  // GNU's is cured by letting its threads go before the fork.
  static const int error =
      pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
  return error == 0;
#endif
}

}  // namespace

int available_threads(int wanted) {
  static const int quota = cpu_quota();
  return std::min({wanted > 0 ? wanted : omp_get_max_threads(), omp_get_num_procs(), quota});
}

void parallel_for(std::size_t count, int threads, const std::function<void(std::size_t)>& body) {
  if (count > 1 && threads != 1) threads = available_threads(threads);
  if (count <= 1 || threads == 1 || omp_in_parallel() || !can_use_threads()) {
    const FlushDenormals flush;
    for (std::size_t i = 0; i < count; ++i) body(i);
    return;
  }
  std::atomic<std::size_t> first_failure = count;
  std::exception_ptr error;
  std::mutex error_lock;
#pragma omp parallel num_threads(threads)
  {
    const FlushDenormals flush;
#pragma omp for schedule(dynamic) nowait
    for (std::size_t i = 0; i < count; ++i) {
      if (i > first_failure.load(std::memory_order_relaxed)) continue;
      try {
        body(i);
      } catch (...) {
        const std::scoped_lock hold(error_lock);
        if (i < first_failure) {
          first_failure = i;
          error = std::current_exception();
        }
      }
    }
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace limbwood
