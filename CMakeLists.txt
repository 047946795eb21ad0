cmake_minimum_required(VERSION 3.25)
project(Assent VERSION 0.1.0 LANGUAGES CXX)

option(ASSENT_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(ASSENT_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
option(ASSENT_FUZZ "Build the fuzzers, which needs clang" OFF)
set(ASSENT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
# Only the programs need these.
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS json)
find_package(CLI11 REQUIRED)
pkg_check_modules(Libedit REQUIRED IMPORTED_TARGET libedit)

if(ASSENT_BUILD_TESTS)
  enable_testing()
endif()

# Each folder links only to those before it, and sees only their headers.
add_subdirectory(thrift)
add_subdirectory(wal)
add_subdirectory(participant)
add_subdirectory(coordinator)
add_subdirectory(chaos)

install(EXPORT AssentTargets NAMESPACE Assent:: DESTINATION lib/cmake/Assent)
install(FILES cmake/AssentConfig.cmake cmake/Dependencies.cmake DESTINATION lib/cmake/Assent)

if(ASSENT_BUILD_TESTS)
  add_subdirectory(bench)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
