#include "bindings.hpp"

#include <array>
#include <cmath>

#include "limbwood/joint_model.hpp"
#include "limbwood/table_error.hpp"

namespace limbwood::bindings {
namespace {

std::size_t error_rows(const ModelError& error, const Doubles& parameters) {
  require(parameters.ndim() == 2 && parameters.shape(1) >= py::ssize_t(error.parameter_count()),
          "parameters must have the shape (rows, parameters)");
  return parameters.shape(0);
}

py::array_t<double> error_sigmas(const ModelError& error, const Doubles& parameters) {
  const std::size_t rows = error_rows(error, parameters), points = error.positions().size();
  std::vector<double> sigmas(rows * points);
  ModelError::Terms terms;
  for (std::size_t row = 0; row < rows; ++row) {
    error.fill(parameters.data() + row * parameters.shape(1), terms);
    terms.write_sigmas(error.sharing(), &sigmas[row * points]);
  }
  return to_array(std::move(sigmas), {rows, points});
}

py::dict error_terms(const ModelError& error, const Doubles& parameters) {
  require(error_rows(error, parameters) == 1, "give one row of parameters");
  ModelError::Terms terms;
  error.fill(parameters.data(), terms);
  const std::size_t points = terms.local.size();
  return py::dict("positions"_a = to_array(error.positions()),
                  "sharing"_a = to_array(error.sharing()), "sampling"_a = to_array(terms.sampling),
                  "independent"_a = to_array(terms.independent), "local"_a = to_array(terms.local),
                  "modes"_a = to_array(terms.modes, {points, terms.modes.size() / points}));
}

py::array_t<double> errors_by_table(const TableError& error, const Doubles& parameters) {
  const std::size_t rows = error_rows(error, parameters), points = error.positions().size();
  std::vector<double> sigmas(rows * error.table_count() * points);
  for (std::size_t row = 0; row < rows; ++row) {
    error.by_table(parameters.data() + row * parameters.shape(1),
                   sigmas.data() + row * error.table_count() * points);
  }
  return to_array(std::move(sigmas), {rows, error.table_count(), points});
}

TableAccuracy make_accuracy(const std::vector<std::array<double, 6>>& regions, bool sampled,
                            double strata_width, const std::vector<std::array<double, 3>>& bands,
                            double contrast, double temperature) {
  TableAccuracy accuracy{{}, sampled, strata_width, {}, contrast, temperature};
  for (const auto& b : bands) accuracy.bands.push_back({b[0], b[1], b[2]});
  for (const auto& r : regions) accuracy.regions.push_back({r[0], r[1], r[2], r[3], r[4], r[5]});
  return accuracy;
}

}  // namespace

void register_table_error(py::module_& module) {
  py::class_<TableAccuracy>(module, "TableAccuracy")
      .def(py::init(&make_accuracy), "regions"_a, "sampled"_a, "strata_width"_a,
           "bands"_a = py::list(), "contrast"_a = 0, "temperature"_a = 0);
  py::classh<TableError, ModelError>(module, "TableError")
      .def(py::init<const SpectrumModel&, const std::vector<TableAccuracy>&>())
      .def("of", &TableError::of)
      .def("by_table", errors_by_table, "parameters"_a, "Return sigmas [rows, tables, points].");
  py::classh<JointError, ModelError>(module, "JointError")
      .def(py::init<std::vector<std::shared_ptr<const ModelError>>, std::vector<std::size_t>>());
}

void register_model_error(py::module_& module) {
  py::classh<ModelError>(module, "ModelError")
      .def("sigmas", error_sigmas, "parameters"_a, "Return [rows, points].")
      .def("terms", error_terms, "parameters"_a, "Return the parts of one row's covariance.");
}

}  // namespace limbwood::bindings
