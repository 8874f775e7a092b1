# The C++ library: the target limbwood::limbwood, installed for find_package.

include(CheckCXXSourceRuns)
include(CMakePackageConfigHelpers)

set(simd ${LIMBWOOD_SIMD})
if(NOT simd)
  set(simd baseline)
  set(CMAKE_REQUIRED_INCLUDES ${PROJECT_SOURCE_DIR}/cpp/src)
  foreach(candidate IN LISTS LIMBWOOD_INSTRUCTION_SETS)
    if(NOT CMAKE_CROSSCOMPILING)
      check_cxx_source_runs("#include \"common/processor.hpp\"
        int main() { return limbwood::processor_runs(\"${candidate}\") ? 0 : 1; }"
        LIMBWOOD_RUNS_${candidate})
    endif()
    if(LIMBWOOD_RUNS_${candidate})
      set(simd ${candidate})
    endif()
  endforeach()
endif()
message(STATUS "limbwood: building for ${simd}")

limbwood_add_core(limbwood ${simd})
add_library(limbwood::limbwood ALIAS limbwood)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/limbwood)
install(TARGETS limbwood EXPORT limbwood-targets)
install(DIRECTORY cpp/include/ TYPE INCLUDE)
install(DIRECTORY python/limbwood/data/ DESTINATION ${CMAKE_INSTALL_DATADIR}/limbwood)
install(EXPORT limbwood-targets NAMESPACE limbwood:: DESTINATION ${config_dir})
configure_package_config_file(cmake/limbwood-config.cmake.in limbwood-config.cmake
  INSTALL_DESTINATION ${config_dir} PATH_VARS CMAKE_INSTALL_DATADIR)
write_basic_package_version_file(limbwood-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/limbwood-config.cmake
              ${PROJECT_BINARY_DIR}/limbwood-config-version.cmake DESTINATION ${config_dir})
set(limbwood_DATA_DIR ${PROJECT_SOURCE_DIR}/python/limbwood/data CACHE INTERNAL "")
