cmake_minimum_required(VERSION 3.25)
project(Assent VERSION 0.1.0 LANGUAGES CXX)

option(ASSENT_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(ASSENT_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(ASSENT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)

# Each folder links only to those before it, and sees only their headers.
add_subdirectory(thrift)
add_subdirectory(wal)
add_subdirectory(participant)
add_subdirectory(coordinator)

if(ASSENT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(chaos)
  add_subdirectory(bench)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
