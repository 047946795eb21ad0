if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

  find_program(CCACHE ccache)
  if(CCACHE)
    # Without this, ccache gives up on any file that uses a precompiled header.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
  endif()
  find_program(MOLD mold)
  if(MOLD)
    set(CMAKE_LINKER_TYPE MOLD)
  endif()
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Assent needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_VERSION}; set CXX to a newer one")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# Or RocksDB would call our copies of the standard library's templates, which misleads ThreadSanitizer.
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

add_compile_options(
  -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion
  # Leaving out members that have defaults is how options and messages are written.
  -Wno-missing-field-initializers
  # Debian 12's Abseil includes <ciso646>, which has a #warning.
  -Wno-cpp)
# In a unity build, g++ takes every source for a header. The others misfire inside Asio and Abseil.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage;-Wno-mismatched-new-delete;-Wno-maybe-uninitialized>")
if(ASSENT_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()

if(ASSENT_SANITIZE)
  # Asio's fences only order its own handlers, which mutexes order too.
  add_compile_options(-fsanitize=${ASSENT_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${ASSENT_SANITIZE})
endif()

if(ASSENT_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# Sources are compiled several at a time, since most of the work is in the headers that they share.
set(CMAKE_UNITY_BUILD ON)
if(NOT DEFINED CMAKE_UNITY_BUILD_BATCH_SIZE)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 14)
endif()

# assent_library(NAME source...) makes Assent::NAME, with its headers in ./include.
function(assent_library name)
  add_library(assent_${name} STATIC ${ARGN})
  add_library(Assent::${name} ALIAS assent_${name})
  set_property(GLOBAL APPEND PROPERTY ASSENT_LIBRARIES assent_${name})
  target_include_directories(assent_${name} PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_compile_features(assent_${name} PUBLIC cxx_std_23)
  set_target_properties(assent_${name} PROPERTIES EXPORT_NAME ${name})
  if(NOT PROJECT_IS_TOP_LEVEL)
    set_target_properties(assent_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    return()
  endif()

  # A driver is exported apart, so that only those who ask for it need its library.
  if(name IN_LIST ASSENT_DRIVERS)
    install(TARGETS assent_${name} EXPORT Assent-${name})
  else()
    install(TARGETS assent_${name} EXPORT Assent-core)
  endif()
  install(DIRECTORY include/ DESTINATION include)
endfunction()
