cmake_minimum_required(VERSION 3.21)
project(limbwood_evidence LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_subdirectory(../.. limbwood EXCLUDE_FROM_ALL)

add_executable(evidence main.cpp)
target_link_libraries(evidence PRIVATE limbwood::limbwood)
