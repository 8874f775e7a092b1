// Nested sampling on a likelihood of one's own: a straight line through five points.
#include <array>
#include <cmath>
#include <cstdio>
#include <exception>
#include <limbwood/nested.hpp>
#include <numbers>

namespace {

constexpr std::array kX{-2.0, -1.0, 0.0, 1.0, 2.0}, kY{-2.9, -1.1, 1.1, 2.9, 5.0};
constexpr double kError = 0.1;

double ln_likelihood(std::span<const double> line) {
  double sum = 0;
  for (std::size_t i = 0; i < kX.size(); ++i) {
    const double z = (kY[i] - line[0] - line[1] * kX[i]) / kError;
    sum -= 0.5 * (z * z + std::log(2 * std::numbers::pi * kError * kError));
  }
  return sum;
}

}  // namespace

int main() try {
  const limbwood::Problem problem({"intercept", "slope"},
                                  {limbwood::uniform_prior(-10, 10), limbwood::normal_prior(0, 5)},
                                  ln_likelihood, limbwood::Problem::Calls::thread_safe);
  const limbwood::NestedResult result = limbwood::Nested(problem, {.seed = 1}).run();

  double slope = 0;
  for (std::size_t i = 0; i < result.weights.size(); ++i) {
    slope += result.weights[i] * result.values[i * problem.dimensions() + 1];
  }
  std::printf("slope %.3f, ln Z %.2f ± %.2f\n", slope, result.ln_z, result.ln_z_error);
  return result.converged() && std::abs(slope - 1.98) < 0.01 ? 0 : 1;  // least squares gives 1.98
} catch (const std::exception& error) {
  std::puts(error.what());
  return 2;
}
