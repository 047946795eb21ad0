assent_library(thrift
  errors.cpp ids.cpp locks.cpp logging.cpp status.cpp text.cpp trace.cpp
  io/address.cpp io/blocking.cpp io/linger.cpp io/pipe.cpp io/private_file.cpp io/real_loop.cpp
  io/tcp.cpp io/timer.cpp io/tls.cpp io/tls_stream.cpp
  rpc/access.cpp rpc/channel.cpp rpc/codec.cpp rpc/conversation_messages.cpp rpc/credential.cpp
  rpc/lease_messages.cpp rpc/link.cpp rpc/messages.cpp rpc/operator_messages.cpp
  rpc/orchestration_messages.cpp rpc/recent_aborts.cpp rpc/route.cpp rpc/server.cpp)
target_compile_definitions(assent_thrift PRIVATE ASSENT_VERSION="${PROJECT_VERSION}")
target_link_libraries(assent_thrift
  PUBLIC Boost::headers PkgConfig::Thrift Threads::Threads absl::function_ref absl::strings fmt::fmt
  PRIVATE Boost::json OpenSSL::SSL absl::time spdlog::spdlog)

# Thrift turns a peer's byte into an enum, and checks it only afterwards.
set_source_files_properties(rpc/codec.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=enum)
