# A project of its own, built against an installed limbwood:
#   cmake -S cpp/examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.21)
project(limbwood_examples LANGUAGES CXX)

find_package(limbwood REQUIRED)

add_executable(line_fit line_fit.cpp)
target_link_libraries(line_fit PRIVATE limbwood::limbwood)

enable_testing()
add_test(NAME line_fit COMMAND line_fit)
