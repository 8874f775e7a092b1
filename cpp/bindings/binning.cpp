#include "bindings.hpp"

namespace limbwood::bindings {

void register_binning(py::module_& /*module*/) {}

}  // namespace limbwood::bindings
