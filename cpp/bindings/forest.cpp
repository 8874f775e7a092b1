#include "bindings.hpp"

namespace limbwood::bindings {

void register_forest(py::module_& /*module*/) {}

}  // namespace limbwood::bindings
