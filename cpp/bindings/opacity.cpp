#include "bindings.hpp"

namespace limbwood::bindings {

void register_opacity(py::module_& /*module*/) {}

}  // namespace limbwood::bindings
