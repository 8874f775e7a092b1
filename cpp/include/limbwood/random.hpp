#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <numbers>

namespace limbwood {

// A SplitMix64 stream keyed by a seed and by the item it serves, such as {iteration, walker}.
// Keying by item, never by thread, makes results independent of the thread count.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::initializer_list<std::uint64_t> item = {})
      : state_(mix(seed + kStep)) {
    for (const std::uint64_t key : item) state_ = mix(state_ + mix(key + kStep) + kStep);
  }

  std::uint64_t bits() { return mix(state_ += kStep); }

  // Uniform on the open interval (0, 1).
  double uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }

  // Uniform on 0, ..., count - 1.
  std::size_t below(std::size_t count) {
    return static_cast<std::size_t>(uniform() * static_cast<double>(count));
  }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  static constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15;

  static std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  std::uint64_t state_;
};

}  // namespace limbwood
