// Layers are small, so a product is done in registers straight from its operands, without the
// packing that a general matrix library pays for.
#include "network/matrix.hpp"

#include <algorithm>
#include <cstring>

#include "common/simd.hpp"

namespace limbwood::network {
namespace {

constexpr std::size_t kTileRows = 6;

template <class T, std::size_t Lanes>
struct Packet {
  using Type __attribute__((vector_size(Lanes * sizeof(T)))) = T;
};

template <class T>
struct Packet<T, 1> {
  using Type = T;
};

template <class T>
struct Product {
  std::size_t m, k, n;
  Left<T> a;
  const T* b;
  T* out;
  Addend<T> addend;
};

// Fills Count packets' worth of columns from `column`. A short last tile repeats its last row.
template <class T, std::size_t Lanes, std::size_t Count>
void fill_columns(const Product<T> p, std::size_t column) {
  using V = typename Packet<T, Lanes>::Type;
  const auto load = [](const T* from) {
    V value;
    std::memcpy(&value, from, sizeof(V));
    return value;
  };
  for (std::size_t first = 0; first < p.m; first += kTileRows) {
    V sums[kTileRows][Count];
    const T* left[kTileRows];
#pragma GCC unroll 6
    for (std::size_t r = 0; r < kTileRows; ++r) {
      const std::size_t row = std::min(first + r, p.m - 1);
      left[r] = p.a.data + row * p.a.row_step;
      for (std::size_t c = 0; c < Count; ++c) {
        sums[r][c] =
            p.addend.data ? load(p.addend.data + row * p.addend.step + column + c * Lanes) : V{};
      }
    }
    const T* right = p.b + column;
    for (std::size_t j = 0, at = 0; j < p.k; ++j, at += p.a.column_step, right += p.n) {
#pragma GCC unroll 6
      for (std::size_t r = 0; r < kTileRows; ++r) {
        for (std::size_t c = 0; c < Count; ++c) sums[r][c] += left[r][at] * load(right + c * Lanes);
      }
    }
#pragma GCC unroll 6
    for (std::size_t r = 0; r < kTileRows; ++r) {
      T* const to = p.out + std::min(first + r, p.m - 1) * p.n + column;
      for (std::size_t c = 0; c < Count; ++c) {
        const V sum = sums[r][c];
        std::memcpy(to + c * Lanes, &sum, sizeof(V));
      }
    }
  }
}

// Fills the last columns with ever narrower packets.
template <class T, std::size_t Lanes>
void fill_rest(const Product<T>& p, std::size_t column) {
  if (p.n - column >= Lanes) {
    fill_columns<T, Lanes, 1>(p, column);
    column += Lanes;
  }
  if constexpr (Lanes > 1) fill_rest<T, Lanes / 2>(p, column);
}

}  // namespace

template <class T>
void multiply(std::size_t m, std::size_t k, std::size_t n, Left<T> a, const T* b, T* out,
              Addend<T> addend) {
  constexpr std::size_t kLanes = sizeof(simd::Floats) / sizeof(T);
  const Product<T> product{m, k, n, a, b, out, addend};
  std::size_t column = 0;
  for (; n - column >= 2 * kLanes; column += 2 * kLanes) {
    fill_columns<T, kLanes, 2>(product, column);
  }
  fill_rest<T, kLanes>(product, column);
}

template void multiply(std::size_t, std::size_t, std::size_t, Left<float>, const float*, float*,
                       Addend<float>);
template void multiply(std::size_t, std::size_t, std::size_t, Left<double>, const double*, double*,
                       Addend<double>);

void transpose(std::size_t rows, std::size_t columns, const float* matrix, float* out) {
  constexpr std::size_t kSide = 4;  // squares of this side are shuffled in registers
  const std::size_t tall = rows - rows % kSide, wide = columns - columns % kSide;
  for (std::size_t i = 0; i < tall; i += kSide) {
    for (std::size_t j = 0; j < wide; j += kSide) {
      using Four = Packet<float, kSide>::Type;
      Four lines[kSide];
      for (std::size_t r = 0; r < kSide; ++r) {
        lines[r] = simd::load<Four>(matrix + (i + r) * columns + j);
      }
      for (std::size_t c = 0; c < kSide; ++c) {
        simd::store(Four{lines[0][c], lines[1][c], lines[2][c], lines[3][c]},
                    out + (j + c) * rows + i);
      }
    }
  }
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = i < tall ? wide : 0; j < columns; ++j) {
      out[j * rows + i] = matrix[i * columns + j];
    }
  }
}

double dot(std::span<const float> a, std::span<const float> b) {
  constexpr std::size_t kSums = 8;
  double sums[kSums] = {}, total = 0;
  std::size_t i = 0;
  for (; i + kSums <= a.size(); i += kSums) {
    for (std::size_t j = 0; j < kSums; ++j) sums[j] += static_cast<double>(a[i + j]) * b[i + j];
  }
  for (; i < a.size(); ++i) total += static_cast<double>(a[i]) * b[i];
  for (const double sum : sums) total += sum;
  return total;
}

void add_scaled(std::span<float> y, float factor, std::span<const float> x) {
  for (std::size_t i = 0; i < y.size(); ++i) y[i] += factor * x[i];
}

}  // namespace limbwood::network
