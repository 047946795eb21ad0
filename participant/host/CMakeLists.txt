assent_library(host admission.cpp forcing.cpp host.cpp lane.cpp liaison.cpp listing.cpp
  phase_two_gap.cpp resource_backend.cpp shedder.cpp site.cpp uplink.cpp wait_reporter.cpp)
target_link_libraries(assent_host PUBLIC Assent::lock)
