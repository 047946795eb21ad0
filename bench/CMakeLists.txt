add_executable(assent-bench commit.cpp growth.cpp load.cpp main.cpp peer.cpp rounds.cpp transfer.cpp)
target_link_libraries(assent-bench PRIVATE Assent::local Assent::server CLI11::CLI11)
add_dependencies(assent-bench assent)
foreach(file Bitronix.java bitronix.sh)
  configure_file(peers/${file} ${PROJECT_BINARY_DIR}/bin/peers/${file} COPYONLY)
endforeach()

# These check that the workloads run and that their books balance. They time nothing.
add_test(NAME Bench.Commit COMMAND assent-bench commit --in-flight 64 --seconds 0.2 --rounds 1 --json)
add_test(NAME Bench.Transfer COMMAND assent-bench transfer --clients 8 --rows 10 --seconds 0.2 --rounds 1)
