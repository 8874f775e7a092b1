#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "limbwood/error.hpp"
#include "limbwood/workers.hpp"

namespace limbwood::bindings {

namespace py = pybind11;
using namespace py::literals;

// A contiguous array of T; other layouts and types are converted on the way in.
template <class T>
using InArray = py::array_t<T, py::array::c_style | py::array::forcecast>;
using Doubles = InArray<double>;

template <class T>
std::vector<T> to_vector(const InArray<T>& array) {
  return {array.data(), array.data() + array.size()};
}

template <class T>
std::span<const T> view(const InArray<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

// The rows of an array, which must have so many columns.
inline std::size_t count_rows(const Doubles& array, std::size_t columns) {
  if (array.ndim() != 2 || static_cast<std::size_t>(array.shape(1)) != columns) {
    throw InputError("expected an array of the shape (rows, " + std::to_string(columns) + ")");
  }
  return array.shape(0);
}

// Hands `values` to NumPy without a copy. An empty `shape` means one axis.
template <class T>
py::array_t<T> to_array(std::vector<T> values, std::vector<std::size_t> shape = {}) {
  if (shape.empty()) shape = {values.size()};
  auto* owned = new std::vector<T>(std::move(values));
  const py::capsule owner(owned, [](void* p) { delete static_cast<std::vector<T>*>(p); });
  return py::array_t<T>(shape, owned->data(), owner);
}

template <class Call>
auto without_gil(Call call) {
  const py::gil_scoped_release release;
  return call();
}

// A Python function that may be copied and dropped without the GIL.
inline std::shared_ptr<py::function> shared(py::function function) {
  return {new py::function(std::move(function)), [](py::function* held) {
            const py::gil_scoped_acquire acquire;
            delete held;
          }};
}

// Raises a pending KeyboardInterrupt, then calls `callback` unless it is None.
inline Poll python_poll(py::handle callback = {}) {
  return [callback] {
    const py::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (callback && !callback.is_none()) callback();
  };
}

}  // namespace limbwood::bindings
