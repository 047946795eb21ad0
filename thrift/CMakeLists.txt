assent_library(thrift
  errors.cpp ids.cpp locks.cpp logging.cpp text.cpp
  io/address.cpp io/blocking.cpp io/linger.cpp io/pipe.cpp io/real_loop.cpp io/tcp.cpp io/timer.cpp
  rpc/channel.cpp rpc/codec.cpp rpc/conversation_messages.cpp rpc/credential.cpp
  rpc/lease_messages.cpp rpc/link.cpp rpc/messages.cpp rpc/orchestration_messages.cpp
  rpc/route.cpp rpc/server.cpp)
target_link_libraries(assent_thrift
  PUBLIC Boost::headers PkgConfig::Thrift Threads::Threads absl::any_invocable absl::function_ref
         absl::strings fmt::fmt
  PRIVATE OpenSSL::Crypto absl::time spdlog::spdlog)

# Thrift turns a peer's byte into an enum, and checks it only afterwards.
set_source_files_properties(rpc/codec.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=enum)
