#include "bindings.hpp"

namespace limbwood::bindings {

void register_atmosphere(py::module_& /*module*/) {}

}  // namespace limbwood::bindings
