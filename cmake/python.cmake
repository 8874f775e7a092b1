# The Python modules: the bindings, compiled once, linked to each build of the core as
# limbwood/_simd/<set>/_core, and the probe that chooses among them at import.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
add_library(bindings OBJECT ${binding_sources})
target_include_directories(bindings PRIVATE cpp/include)
target_compile_features(bindings PRIVATE cxx_std_20)
target_compile_options(bindings PRIVATE -O1 -Wall -Wextra) # glue: compile time matters most
target_link_libraries(bindings PRIVATE pybind11::module)
target_precompile_headers(bindings PRIVATE <pybind11/numpy.h> <pybind11/stl.h>)
set_target_properties(bindings PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden CXX_SCAN_FOR_MODULES OFF)

function(limbwood_add_module target name folder)
  Python_add_library(${target} MODULE WITH_SOABI ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${target} DESTINATION limbwood/${folder} COMPONENT python)
endfunction()

limbwood_add_module(probe _probe _simd cpp/bindings/probe/probe.cpp)
target_include_directories(probe PRIVATE cpp/src)
target_compile_features(probe PRIVATE cxx_std_20)

if(LIMBWOOD_SIMD)
  set(LIMBWOOD_INSTRUCTION_SETS ${LIMBWOOD_SIMD})
endif()
foreach(simd IN LISTS LIMBWOOD_INSTRUCTION_SETS)
  limbwood_add_core(core_${simd} ${simd})
  limbwood_add_module(module_${simd} _core _simd/${simd} $<TARGET_OBJECTS:bindings>)
  target_link_libraries(module_${simd} PRIVATE core_${simd})
endforeach()
list(GET LIMBWOOD_INSTRUCTION_SETS 0 first)
add_library(limbwood::limbwood ALIAS core_${first})
