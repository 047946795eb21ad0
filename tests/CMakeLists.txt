find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_program(THRIFT thrift REQUIRED)
include(GoogleTest)

add_custom_command(
  OUTPUT assent.json
  COMMAND ${THRIFT} --gen json -out . ${PROJECT_SOURCE_DIR}/thrift/assent.thrift
  DEPENDS ${PROJECT_SOURCE_DIR}/thrift/assent.thrift)

add_library(test_support STATIC support/main.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC
  Assent::local Assent::sim Assent::kit Boost::json GTest::gmock rapidcheck)
target_precompile_headers(test_support PRIVATE
  <gmock/gmock.h> <boost/asio/awaitable.hpp> <boost/asio/use_awaitable.hpp>
  <boost/unordered/unordered_flat_map.hpp> <thrift/protocol/TBinaryProtocol.h>)

function(assent_test_program folder)
  list(TRANSFORM ARGN PREPEND ${folder}/)
  add_executable(${folder}-tests ${ARGN})
  target_link_libraries(${folder}-tests PRIVATE test_support)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${folder}-tests REUSE_FROM test_support)
  endif()
endfunction()

# assent_tests(FOLDER LABEL source...) makes one test program, and runs each test in a process.
function(assent_tests folder label)
  assent_test_program(${folder} ${ARGN})
  if(label STREQUAL "single-threaded" AND ASSENT_SANITIZE STREQUAL "thread")
    set_target_properties(${folder}-tests PROPERTIES EXCLUDE_FROM_ALL ON)
    return()
  endif()
  gtest_discover_tests(${folder}-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES LABELS ${label})
endfunction()

assent_tests(unit single-threaded
  access_test.cpp codec_test.cpp detector_test.cpp idl_test.cpp lock_model_test.cpp lock_test.cpp log_test.cpp
  recent_aborts_test.cpp retry_test.cpp text_test.cpp)
target_sources(unit-tests PRIVATE assent.json)
# RapidCheck uses std::aligned_storage.
target_compile_options(unit-tests PRIVATE -Wno-deprecated-declarations)
target_compile_definitions(unit-tests PRIVATE IDL_JSON="${CMAKE_CURRENT_BINARY_DIR}/assent.json")

assent_tests(simulated single-threaded
  anomalies_test.cpp chaos_test.cpp commit_test.cpp crash_test.cpp deadlock_test.cpp
  failover_test.cpp field_faults_test.cpp joining_test.cpp lease_test.cpp operator_test.cpp
  orchestration_scopes_test.cpp orchestration_test.cpp outcome_test.cpp overload_test.cpp
  scaling_test.cpp scenario.cpp)

assent_tests(threaded threaded
  backup_test.cpp conversation_test.cpp coroutine_test.cpp disk_test.cpp injected_faults_test.cpp
  isolation_test.cpp leases_test.cpp loop_test.cpp resource_test.cpp roles_test.cpp scope_test.cpp
  store_test.cpp worker_test.cpp)

assent_tests(processes threaded
  config_test.cpp faults_test.cpp format_test.cpp group_test.cpp http_test.cpp instance_cli_test.cpp lease_cli_test.cpp
  queue_cli_test.cpp shell_test.cpp tls_test.cpp tx_cli_test.cpp wire_test.cpp)
add_library(fake_clock MODULE support/fake_clock.cpp)
# It is called before a sanitizer has set itself up.
set_target_properties(fake_clock PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")
add_dependencies(processes-tests assent assent-chaos fake_clock)
target_compile_definitions(processes-tests PRIVATE
  FAKE_CLOCK="$<TARGET_FILE:fake_clock>" SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")

# These run a suite to a process, so that its tests share database servers. They mostly wait, so
# their cost makes them start first.
assent_test_program(sql
  databases.cpp effects_test.cpp failure_test.cpp isolation_test.cpp recovery_test.cpp session_test.cpp
  setup_test.cpp shell_test.cpp statement_test.cpp)
target_link_libraries(sql-tests PRIVATE Assent::local_databases)
add_dependencies(sql-tests assent)
foreach(suite Statements Failures Isolation Recovery Sessions Setup Sharing Shell)
  add_test(NAME Sql.${suite} COMMAND sql-tests --gtest_filter=*Sql${suite}*)
  set_tests_properties(Sql.${suite} PROPERTIES
    COST 100 LABELS threaded FAIL_REGULAR_EXPRESSION "Running 0 tests")
endforeach()

assent_tests(kit single-threaded resource_check_test.cpp)

if(NOT ASSENT_SANITIZE)
  add_test(NAME Shapes.RefusedByTheCompiler COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/refused/check.sh
    ${CMAKE_CXX_COMPILER} "-I$<JOIN:$<TARGET_PROPERTY:assent_orchestration,INCLUDE_DIRECTORIES>,;-I>"
    COMMAND_EXPAND_LISTS)
endif()

add_subdirectory(fuzz)
if(NOT ASSENT_SANITIZE)
  add_subdirectory(outside)
endif()

add_test(NAME Demo COMMAND assent demo)
