assent_library(sim sim/disk.cpp sim/network.cpp sim/simulation.cpp sim/world.cpp)
target_link_libraries(assent_sim PUBLIC Assent::server)
