cmake_minimum_required(VERSION 3.25)
project(Assent VERSION 0.1.0 LANGUAGES CXX)

option(ASSENT_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(ASSENT_WITH_POSTGRES "Build Assent::postgres, which needs libpq" ON)
option(ASSENT_WITH_MARIADB "Build Assent::mariadb, which needs MariaDB Connector/C" ON)
option(ASSENT_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
option(ASSENT_FUZZ "Build the fuzzers, which needs clang" OFF)
set(ASSENT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
# The programs have both drivers, so without either, only the libraries are built.
if(ASSENT_WITH_POSTGRES AND ASSENT_WITH_MARIADB)
  set(ASSENT_BUILD_PROGRAMS ON)
  find_package(CLI11 REQUIRED)
  pkg_check_modules(Libedit REQUIRED IMPORTED_TARGET libedit)
else()
  set(ASSENT_BUILD_TESTS OFF)
endif()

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
configure_file(cmake/AssentConfig.cmake.in AssentConfig.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/AssentConfig.cmake cmake/Dependencies.cmake DESTINATION lib/cmake/Assent)

if(ASSENT_BUILD_TESTS)
  add_subdirectory(bench)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
