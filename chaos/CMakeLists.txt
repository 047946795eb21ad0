assent_library(check check/history.cpp check/isolation.cpp)
target_link_libraries(assent_check PUBLIC Assent::thrift)

assent_library(sim
  sim/actor.cpp sim/disk.cpp sim/nemesis.cpp sim/network.cpp sim/register.cpp sim/simulation.cpp
  sim/steps.cpp sim/trial.cpp sim/world.cpp)
target_link_libraries(assent_sim PUBLIC Assent::check Assent::server)

add_executable(assent-chaos cli/main.cpp)
target_link_libraries(assent-chaos PRIVATE Assent::sim CLI11::CLI11)

if(ASSENT_SANITIZE)
  set(seeds 60)
else()
  set(seeds 2000)
endif()
add_test(NAME Chaos.Sim COMMAND assent-chaos sim --seeds ${seeds})
set_tests_properties(Chaos.Sim PROPERTIES LABELS single-threaded)
