#pragma once

#include <memory>

#include <boost/asio/io_context.hpp>

#include <assent/io/loop.h>

/// Streams over Asio's sockets. `context` must be run by `loop`'s thread.
namespace assent::io::tcp {

void dial(Loop& loop, boost::asio::io_context& context, const Address& address,
          Callback<std::unique_ptr<Stream>> done);

std::unique_ptr<Listener> listen(Loop& loop, boost::asio::io_context& context,
                                 const Address& address, Loop::Acceptor accept);

}  // namespace assent::io::tcp
