#include "bindings.hpp"

#include <utility>

#include "limbwood/mixed_proposal.hpp"
#include "limbwood/network_transit.hpp"

namespace limbwood::bindings {
namespace {

// Returns make()'s points as (unit, ln L, ln volume), having run it without the GIL.
template <class Make>
py::tuple made_points(const Problem& problem, Make make) {
  WeightedPoints points = without_gil(make);
  const std::size_t rows = points.ln_l.size();
  return py::make_tuple(to_array(std::move(points.unit), {rows, problem.dimensions()}),
                        to_array(std::move(points.ln_l)), to_array(std::move(points.ln_volume)));
}

}  // namespace

void register_population(py::module_& module) {
  py::classh<NetworkTransit, Model>(module, "NetworkTransit")
      .def(py::init<std::shared_ptr<Network>, std::vector<NetworkInput>, std::vector<double>, Value,
                    Value>(),
           "network"_a.none(false), "inputs"_a, "thickness"_a, "planet_radius"_a, "star_radius"_a);

  module.def("rough_posterior", [](const Problem& problem, std::size_t live_points,
                                   std::int64_t max_calls, std::uint64_t seed) {
    return made_points(problem, [&] {
      return rough_posterior(problem, live_points, max_calls, seed, python_poll());
    });
  });
  py::class_<MixedProposal>(module, "MixedProposal")
      .def(py::init([](const Doubles& unit, const Doubles& ln_l, const Doubles& ln_volume,
                       std::uint64_t seed) {
        return MixedProposal({to_vector(unit), to_vector(ln_l), to_vector(ln_volume)}, seed);
      }))
      .def("draw", [](const MixedProposal& self, const Problem& problem, std::size_t first,
                      std::size_t count) {
        return made_points(problem,
                           [&] { return self.draw(problem, first, count, python_poll()); });
      });
}

}  // namespace limbwood::bindings
