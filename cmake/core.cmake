# The core is compiled whole for each instruction set, because Eigen's templates must not be
# shared between objects built for different ones.

set(LIMBWOOD_FLAGS_baseline "")
set(LIMBWOOD_FLAGS_avx2 -mavx2 -mfma)
set(LIMBWOOD_FLAGS_avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
if(NOT DEFINED LIMBWOOD_FLAGS_${LIMBWOOD_SIMD} AND LIMBWOOD_SIMD)
  message(FATAL_ERROR "LIMBWOOD_SIMD must be baseline, avx2 or avx512, not ${LIMBWOOD_SIMD}")
endif()

set(LIMBWOOD_INSTRUCTION_SETS baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND LIMBWOOD_INSTRUCTION_SETS avx2 avx512)
endif()

file(GLOB_RECURSE LIMBWOOD_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cpp/src/*.cpp)
foreach(source IN LISTS LIMBWOOD_SOURCES)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

function(limbwood_add_core target simd)
  add_library(${target} STATIC ${LIMBWOOD_SOURCES})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
  target_compile_definitions(${target} PRIVATE EIGEN_DONT_PARALLELIZE)
  target_compile_options(${target} PRIVATE
    ${LIMBWOOD_FLAGS_${simd}} -ffp-contract=fast -fno-math-errno -Wall -Wextra -Wno-psabi
    $<$<AND:$<CXX_COMPILER_ID:GNU>,$<BOOL:${LIMBWOOD_UNITY}>>:-Wno-subobject-linkage>)
  target_link_libraries(${target}
    PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen> OpenMP::OpenMP_CXX Threads::Threads)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden CXX_SCAN_FOR_MODULES OFF
    UNITY_BUILD ${LIMBWOOD_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()
