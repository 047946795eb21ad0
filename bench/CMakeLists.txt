add_executable(assent-bench
  ceiling.cpp commit.cpp contention.cpp conversation.cpp growth.cpp interfaces.cpp
  lease.cpp load.cpp locks.cpp main.cpp orchestration.cpp overload.cpp peer.cpp
  peers/postgres_queue.cpp rounds.cpp scaling.cpp sql.cpp strain.cpp targets.cpp transfer.cpp)
target_link_libraries(assent-bench PRIVATE Assent::local_databases Assent::server CLI11::CLI11)
add_dependencies(assent-bench assent)
foreach(file Bitronix.java etcd_locks.go)
  configure_file(peers/${file} ${PROJECT_BINARY_DIR}/bin/peers/${file} COPYONLY)
endforeach()

add_library(assent-slow-disk MODULE slow_disk.cpp)
set_target_properties(assent-slow-disk PROPERTIES
  COMPILE_OPTIONS "" LINK_OPTIONS "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(THRIFT thrift REQUIRED)
set(stock ${PROJECT_BINARY_DIR}/bin/stock)
file(MAKE_DIRECTORY ${stock})
configure_file(stock_client.py ${stock} COPYONLY)
configure_file(../examples/python/connection.py ${stock} COPYONLY)
add_custom_command(OUTPUT ${stock}/assent_protocol/ttypes.py
  COMMAND ${THRIFT} --gen py -out ${stock} ${PROJECT_SOURCE_DIR}/thrift/assent.thrift
  DEPENDS ${PROJECT_SOURCE_DIR}/thrift/assent.thrift)
target_sources(assent-bench PRIVATE ${stock}/assent_protocol/ttypes.py)
add_dependencies(assent-bench assent-slow-disk)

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
