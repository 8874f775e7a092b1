// A module that any processor can load, to ask which build of the core this one runs.
#include <Python.h>

#include "common/processor.hpp"

namespace {

PyObject* runs(PyObject* /*module*/, PyObject* name) {
  const char* simd = PyUnicode_AsUTF8(name);
  return simd != nullptr ? PyBool_FromLong(limbwood::processor_runs(simd)) : nullptr;
}

PyMethodDef methods[] = {{"runs", runs, METH_O, nullptr}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_probe", nullptr, 0, methods};

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier): Python sets this name
PyMODINIT_FUNC PyInit__probe() { return PyModuleDef_Init(&definition); }
