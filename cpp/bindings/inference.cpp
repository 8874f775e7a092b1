#include "bindings.hpp"

namespace limbwood::bindings {

void register_inference(py::module_& /*module*/) {}

}  // namespace limbwood::bindings
