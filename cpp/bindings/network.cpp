#include "bindings.hpp"

namespace limbwood::bindings {

void register_network(py::module_& /*module*/) {}

}  // namespace limbwood::bindings
