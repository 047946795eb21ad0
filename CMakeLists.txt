cmake_minimum_required(VERSION 4.4)
project(Assent VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "A transaction coordinator for Linux services")

# Inside another project, only the libraries that it links are built.
include(CMakeDependentOption)
option(ASSENT_WITH_POSTGRES "Build Assent::postgres, which needs libpq" ${PROJECT_IS_TOP_LEVEL})
option(ASSENT_WITH_MARIADB "Build Assent::mariadb, which needs MariaDB Connector/C" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(ASSENT_BUILD_PROGRAMS "Build assent and assent-chaos" ON
  "PROJECT_IS_TOP_LEVEL;ASSENT_WITH_POSTGRES;ASSENT_WITH_MARIADB" OFF)
cmake_dependent_option(ASSENT_BUILD_TESTS "Build the tests, examples and benchmarks" ON
  ASSENT_BUILD_PROGRAMS OFF)
option(ASSENT_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
option(ASSENT_FUZZ "Build the fuzzers, which needs clang" OFF)
option(ASSENT_LINT "Arrange compile_commands.json for clang-tidy" OFF)
set(ASSENT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(ASSENT_WITH_POSTGRES)
  list(APPEND ASSENT_DRIVERS postgres)
endif()
if(ASSENT_WITH_MARIADB)
  list(APPEND ASSENT_DRIVERS mariadb)
endif()

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
if(ASSENT_BUILD_PROGRAMS)
  find_package(CLI11 REQUIRED)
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

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(packaging)
endif()

if(ASSENT_LINT)
  include(cmake/Lint.cmake)
endif()

if(ASSENT_BUILD_TESTS)
  if(NOT ASSENT_SANITIZE)
    add_subdirectory(bench)
    # What follows takes longer to optimise than to run.
    add_compile_options(-Og)
    add_subdirectory(examples)
  endif()
  add_subdirectory(tests)
endif()
