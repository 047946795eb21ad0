assent_library(check check/dialogs.cpp check/history.cpp check/isolation.cpp check/leases.cpp check/sagas.cpp)
target_link_libraries(assent_check PUBLIC Assent::thrift)

assent_library(sim
  sim/actor.cpp sim/coroutines.cpp sim/correspondence.cpp sim/correspondent.cpp sim/disk.cpp sim/etcd.cpp
  sim/leaseholder.cpp sim/nemesis.cpp sim/network.cpp sim/orchestrator.cpp sim/register.cpp
  sim/sagas.cpp sim/simulation.cpp sim/steps.cpp sim/trial.cpp sim/world.cpp)
target_link_libraries(assent_sim PUBLIC Assent::check Assent::server)

add_subdirectory(kit)

if(NOT ASSENT_BUILD_PROGRAMS)
  return()
endif()

add_library(assent-power-loss MODULE run/power_loss.cpp)
target_link_libraries(assent-power-loss PRIVATE RocksDB::rocksdb-shared)
# It is loaded before a sanitizer has set itself up.
set_target_properties(assent-power-loss PROPERTIES
  COMPILE_OPTIONS "" LINK_OPTIONS "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_executable(assent-chaos
  cli/main.cpp run/conversation_workload.cpp run/lease_workload.cpp run/orchestration_workload.cpp
  run/group_testbed.cpp run/lone_testbed.cpp run/run.cpp run/scene.cpp run/sql_application.cpp
  run/sql_workload.cpp run/store_workload.cpp run/timeline.cpp)
target_link_libraries(assent-chaos PRIVATE Assent::local_databases Assent::sim CLI11::CLI11)
add_dependencies(assent-chaos assent assent-power-loss)
install(TARGETS assent-chaos assent-power-loss DESTINATION bin)

if(NOT ASSENT_BUILD_TESTS)
  return()
endif()

foreach(workload bank append sql lease conversation orchestration)
  add_test(NAME Chaos.Run.${workload}
    COMMAND assent-chaos run --seconds 6 --workload ${workload} --report ${workload}.html)
endforeach()
if(NOT ASSENT_SANITIZE)
  add_test(NAME Chaos.Run.failover
    COMMAND assent-chaos run --seconds 25 --workload failover --report failover.html)
  set_tests_properties(Chaos.Run.failover PROPERTIES COST 200 PROCESSORS 2)
endif()
add_test(NAME Chaos.Run.CatchesALyingDisk COMMAND assent-chaos run --seconds 60 --plant lying-disk)
set_tests_properties(Chaos.Run.CatchesALyingDisk PROPERTIES
  PASS_REGULAR_EXPRESSION "its log is damaged.*FAILED")

foreach(workload bank sql)
  add_test(NAME Chaos.Run.CatchesAFalseAbort.${workload} COMMAND assent-chaos run --seconds 2
    --workload ${workload} --plant false-abort --report false-abort-${workload}.html)
  set_tests_properties(Chaos.Run.CatchesAFalseAbort.${workload} PROPERTIES
    PASS_REGULAR_EXPRESSION "breaks stability.*FAILED")
endforeach()

if(ASSENT_SANITIZE)
  set(seeds 11)
else()
  set(seeds 2000)
endif()
add_test(NAME Chaos.Sim COMMAND assent-chaos sim --seeds ${seeds})
# It never waits, so on a slow machine it comes close to the usual timeout.
set_tests_properties(Chaos.Sim PROPERTIES COST 150 LABELS single-threaded TIMEOUT 600)
