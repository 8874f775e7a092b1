#include <doctest/doctest.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <string>
#include <vector>

#include "limbwood/error.hpp"
#include "limbwood/training.hpp"

using namespace limbwood;

TEST_CASE("a network trains, saves, loads and starts again, all in C++") {
  std::vector<double> x(200), y(200), found(200), errors(200);
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] = 0.02 * i;
    y[i] = 100 + std::sin(x[i]);
  }
  const Architecture shape{{1, 12, 1}, {Unit::tanh, Unit::linear}, {}};
  TrainingOptions options;
  options.threads = 1;
  options.error_bars = ErrorBars::full;
  const Examples examples{x.size(), x.data(), y.data()};
  const auto path = std::filesystem::temp_directory_path() / (std::to_string(getpid()) + ".net");
  train(shape, examples, options).save(path);
  const Network loaded = Network::load(path);
  std::filesystem::resize_file(path, 200);
  CHECK_THROWS_AS(Network::load(path), InputError);
  std::filesystem::remove(path);

  loaded.predict(x.data(), x.size(), found.data());
  for (std::size_t i = 0; i < x.size(); ++i) CHECK(std::abs(found[i] - y[i]) < 0.01);
  const std::vector<double> inside_and_outside = {2, 8};
  loaded.error_bars(inside_and_outside.data(), 2, errors.data(), false);
  CHECK(errors[1] > 10 * errors[0]);

  for (double& value : y) value += 0.1;
  options.epochs = 0;
  options.steps = 5;
  train(shape, examples, options, &loaded).predict(x.data(), x.size(), found.data());
  for (std::size_t i = 0; i < x.size(); ++i) CHECK(std::abs(found[i] - y[i]) < 0.02);
}

TEST_CASE("classes outside the softmax are refused") {
  const std::vector<double> x = {0, 1}, y = {0, 2};
  const Architecture shape{{1, 2}, {Unit::linear}, {2}};
  CHECK_THROWS_WITH_AS(train(shape, {2, x.data(), y.data()}), doctest::Contains("row 1"),
                       InputError);
}
