assent_library(keeper keeper.cpp service.cpp sweeper.cpp wait_watcher.cpp)
target_link_libraries(assent_keeper PUBLIC Assent::commit Assent::sql)
