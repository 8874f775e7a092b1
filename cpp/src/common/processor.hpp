#pragma once

#include <cstring>

namespace limbwood {

// Whether this processor runs the build of the core named `simd`.
inline bool processor_runs(const char* simd) {
#if defined(__x86_64__)
  if (std::strcmp(simd, "avx2") == 0) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  }
  if (std::strcmp(simd, "avx512") == 0) {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  }
#endif
  return std::strcmp(simd, "baseline") == 0;
}

}  // namespace limbwood
