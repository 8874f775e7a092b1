#include "limbwood/binning.hpp"

#include "bindings.hpp"
#include "limbwood/error.hpp"

namespace limbwood::bindings {
namespace {

using ArrayPair = std::pair<InArray<double>, InArray<double>>;

template <class T>
T from_pair(const ArrayPair& pair) {
  return {to_vector(pair.first), to_vector(pair.second)};
}

Binning from_runs(std::size_t wavelengths, const InArray<std::size_t>& first,
                  const InArray<std::size_t>& offsets, const InArray<float>& weights) {
  Binning b{wavelengths, to_vector(first), to_vector(offsets), to_vector(weights)};
  require(b.offsets.size() == b.bins() + 1 && b.offsets.back() == b.weights.size(),
          "offsets must mark the start of each row and the end of the weights");
  for (std::size_t i = 0; i < b.bins(); ++i) {
    require(b.offsets[i] <= b.offsets[i + 1] && b.first[i] <= wavelengths &&
                b.offsets[i + 1] - b.offsets[i] <= wavelengths - b.first[i],
            "a row runs outside the wavelengths");
  }
  return b;
}

py::array_t<double> apply(const Binning& binning, double base, const InArray<float>& excess) {
  require(static_cast<std::size_t>(excess.size()) == binning.wavelengths,
          "the spectrum needs one value for each wavelength");
  std::vector<double> binned(binning.bins());
  binning.apply(base, excess.data(), binned.data());
  return to_array(std::move(binned));
}

py::tuple build(const ArrayPair& cells, const ArrayPair& bins, const ArrayPair& throughput,
                const ArrayPair& fwhm, const InArray<double>& flux) {
  const Response response{from_pair<Curve>(throughput), from_pair<Curve>(fwhm), to_vector(flux)};
  const auto cell_spans = from_pair<Spans>(cells);
  const auto bin_spans = from_pair<Spans>(bins);
  std::vector<double> coverage;
  Binning binning =
      without_gil([&] { return make_binning(cell_spans, bin_spans, response, &coverage); });
  return py::make_tuple(std::move(binning), to_array(std::move(coverage)));
}

}  // namespace

void register_binning(py::module_& module) {
  py::classh<Binning>(module, "Binning")
      .def(py::init(&from_runs), "wavelengths"_a, "first"_a, "offsets"_a, "weights"_a)
      .def_readonly("wavelengths", &Binning::wavelengths)
      .def_property_readonly("bins", &Binning::bins)
      .def_property_readonly("first", [](const Binning& b) { return to_array(b.first); })
      .def_property_readonly("offsets", [](const Binning& b) { return to_array(b.offsets); })
      .def_property_readonly("weights", [](const Binning& b) { return to_array(b.weights); })
      .def("apply", &apply, "base"_a, "excess"_a);
  module.def("make_binning", &build, "cells"_a, "bins"_a, "throughput"_a, "fwhm"_a, "flux"_a,
             "The Binning, and each bin's share of weight inside the cells.");
  module.attr("LINE_SPREAD_REACH") = line_spread_reach;
  module.attr("NEGLIGIBLE_WEIGHT") = negligible_weight;
}

}  // namespace limbwood::bindings
