assent_library(replica
  copier.cpp copy.cpp entries.cpp follower.cpp gateway.cpp http_client.cpp layout.cpp leader.cpp
  member.cpp roster.cpp standby.cpp station.cpp)
target_link_libraries(assent_replica PUBLIC Assent::wal PRIVATE Boost::json PkgConfig::Zstd)
