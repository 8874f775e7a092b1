#include "bindings.hpp"

#include <pybind11/stl/filesystem.h>

#include <algorithm>

#include "limbwood/array_file.hpp"
#include "limbwood/model.hpp"
#include "limbwood/parallel.hpp"

namespace limbwood::bindings {
namespace {

void translate_input_error(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(std::move(thrown));
  } catch (const InputError& error) {
    // A path, or a name read from a damaged file, need not be UTF-8.
    const py::object text = py::bytes(error.what()).attr("decode")("utf-8", "replace");
    py::set_error(py::module_::import("limbwood.errors").attr("InputError"), text);
  }
}

template <class... Types>
Array from_numpy(const py::array& source) {
  Array array{{source.shape(), source.shape() + source.ndim()}, {}};
  const bool known = ((py::isinstance<py::array_t<Types>>(source) &&
                       (array.values = to_vector(InArray<Types>(source)), true)) ||
                      ...);
  require(known, "a stored array must be uint8, uint16, int64, float32 or float64");
  return array;
}

void write_arrays(const std::filesystem::path& path, const std::string& kind, std::uint32_t version,
                  const std::map<std::string, py::array>& arrays) {
  ArrayFile file{kind, version, {}};
  for (const auto& [name, array] : arrays) {
    file.arrays[name] = from_numpy<std::uint8_t, std::uint16_t, std::int64_t, float, double>(array);
  }
  file.write(path);
}

py::tuple read_arrays(const std::filesystem::path& path, const std::string& kind,
                      std::uint32_t newest_version) {
  ArrayFile file = ArrayFile::read(path, kind, newest_version);
  py::dict arrays;
  for (auto& entry : file.arrays) {
    const auto convert = [&](auto& values) -> py::array {
      return to_array(std::move(values)).reshape(entry.second.shape);
    };
    arrays[py::str(entry.first)] = std::visit(convert, entry.second.values);
  }
  return py::make_tuple(file.version, arrays);
}

py::tuple predict(const Model& model, const InArray<double>& parameters, int threads) {
  require(parameters.ndim() == 2, "parameters must have the shape (rows, parameters)");
  const std::size_t rows = parameters.shape(0), stride = parameters.shape(1);
  require(stride >= model.parameter_count(), "a row has too few parameters for this model");
  py::array_t<double> predictions({rows, model.size()});
  py::array_t<Rejection> rejections(rows);
  double* const out = predictions.mutable_data();
  Rejection* const reasons = rejections.mutable_data();
  {
    const py::gil_scoped_release release;
    const std::size_t chunk = model.thread_safe() ? std::clamp<std::size_t>(rows / 64, 1, 32)
                                                  : std::max<std::size_t>(rows, 1);
    parallel_for((rows + chunk - 1) / chunk, threads, [&](std::size_t i) {
      const std::size_t row = i * chunk;
      model.predict(parameters.data() + row * stride, std::min(chunk, rows - row), stride,
                    out + row * model.size(), reasons + row);
    });
  }
  return py::make_tuple(predictions, rejections);
}

// A model is pickled as its `recipe`: a call, without arguments, that makes it again.
py::tuple reduce_to_recipe(const py::object& model) {
  if (!py::hasattr(model, "recipe")) throw py::type_error("cannot pickle a model with no recipe");
  return py::make_tuple(model.attr("recipe"), py::tuple());
}

}  // namespace

void register_common(py::module_& module) {
  py::register_local_exception_translator(translate_input_error);
  module.def("available_threads", available_threads, "wanted"_a = 0);
  module.def("scratch_beside", scratch_beside, "path"_a);
  module.def("write_arrays", write_arrays, "path"_a, "kind"_a, "version"_a, "arrays"_a);
  module.def("read_arrays", read_arrays, "path"_a, "kind"_a, "newest_version"_a,
             "Return (version, arrays by name).");

  py::class_<Value>(module, "Value")
      .def(py::init<double>())
      .def_static("parameter", &Value::parameter)
      .def_readonly("fixed", &Value::fixed)
      .def_readonly("index", &Value::index)
      .def(py::pickle([](const Value& self) { return std::pair(self.fixed, self.index); },
                      [](std::pair<double, int> state) {
                        return state.second < 0 ? Value(state.first)
                                                : Value::parameter(state.second);
                      }));
  py::implicitly_convertible<double, Value>();

  py::classh<Model>(module, "Model", py::dynamic_attr())
      .def("__reduce__", reduce_to_recipe)
      .def_property_readonly("size", &Model::size)
      .def_property_readonly("thread_safe", &Model::thread_safe)
      .def_property_readonly("rejection_reasons", &Model::rejection_reasons)
      .def("predict", predict, "parameters"_a, "threads"_a = 0,
           "Return (predictions[rows, size], rejections[rows]).");
}

}  // namespace limbwood::bindings
