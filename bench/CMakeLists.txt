add_executable(assent-bench
  ceiling.cpp commit.cpp contention.cpp conversation.cpp growth.cpp lease.cpp load.cpp locks.cpp main.cpp
  orchestration.cpp peer.cpp peers/postgres_queue.cpp rounds.cpp scaling.cpp sql.cpp transfer.cpp)
target_link_libraries(assent-bench PRIVATE Assent::local_databases Assent::server CLI11::CLI11)
add_dependencies(assent-bench assent)
foreach(file Bitronix.java etcd_locks.go)
  configure_file(peers/${file} ${PROJECT_BINARY_DIR}/bin/peers/${file} COPYONLY)
endforeach()

find_library(BERKELEY_DB db_cxx)
if(BERKELEY_DB)
  add_executable(berkeley-locks peers/berkeley_locks.cpp)
  target_link_libraries(berkeley-locks PRIVATE ${BERKELEY_DB})
  set_target_properties(berkeley-locks PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/peers)
  add_dependencies(assent-bench berkeley-locks)
endif()

# These check that the workloads run and that their books balance. They time nothing.
add_test(NAME Bench.Commit COMMAND assent-bench commit --in-flight 64 --seconds 0.2 --rounds 1 --json)
add_test(NAME Bench.Tls COMMAND assent-bench commit --clients 4 --tls --metrics --seconds 0.2 --rounds 1)
add_test(NAME Bench.Transfer COMMAND assent-bench transfer --clients 8 --rows 10 --both-ways --seconds 0.2 --rounds 1)
foreach(kind postgres mariadb)
  add_test(NAME Bench.${kind} COMMAND assent-bench ${kind} --clients 4 --rows 10 --seconds 0.2 --rounds 1)
endforeach()
add_test(NAME Bench.Conversation COMMAND assent-bench conversation --in-flight 64 --seconds 0.2 --rounds 1)
add_test(NAME Bench.Orchestration COMMAND assent-bench orchestration --in-flight 16 --waiting 100 --seconds 0.2 --rounds 1)
add_test(NAME Bench.Lease COMMAND assent-bench lease --clients 4 --one-key --seconds 0.2 --rounds 1)
add_test(NAME Bench.Locks COMMAND assent-bench locks --seconds 0.05 --rounds 1)
