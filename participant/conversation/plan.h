#pragma once

#include <optional>
#include <string>
#include <vector>

#include <assent/rpc/conversation_messages.h>

namespace assent::conversation {

/// All that one transaction will do to conversations if it commits, in the order that it is done.
/// It is the record of a prepared branch.
struct Plan {
  struct Locked {
    std::string queue;
    std::string group;
    BOOST_DESCRIBE_CLASS(Locked, (), (queue, group), (), ())
  };
  struct Begun {
    DialogId dialog = DialogId::none;
    std::string queue;
    std::string group;
    std::string target;
    std::int32_t priority = 0;
    std::optional<rpc::milliseconds> lifetime;
    BOOST_DESCRIBE_CLASS(Begun, (), (dialog, queue, group, target, priority, lifetime), (), ())
  };
  struct Received {
    DialogId dialog = DialogId::none;
    /// The first slot that was not.
    std::int64_t up_to = 0;
    BOOST_DESCRIBE_CLASS(Received, (), (dialog, up_to), (), ())
  };
  struct Sent {
    DialogId dialog = DialogId::none;
    std::string target;
    std::string type;
    std::string body;
    BOOST_DESCRIBE_CLASS(Sent, (), (dialog, target, type, body), (), ())
  };
  struct Moved {
    DialogId dialog = DialogId::none;
    std::string group;
    BOOST_DESCRIBE_CLASS(Moved, (), (dialog, group), (), ())
  };
  struct Timed {
    DialogId dialog = DialogId::none;
    std::optional<rpc::milliseconds> delay;
    BOOST_DESCRIBE_CLASS(Timed, (), (dialog, delay), (), ())
  };
  struct Stated {
    std::string queue;
    std::string group;
    std::optional<std::string> state;
    std::optional<rpc::milliseconds> lifetime;
    BOOST_DESCRIBE_CLASS(Stated, (), (queue, group, state, lifetime), (), ())
  };
  struct Ended {
    DialogId dialog = DialogId::none;
    rpc::Farewell farewell = rpc::Farewell::normal;
    std::int32_t error_code = 0;
    std::string text;
    BOOST_DESCRIBE_CLASS(Ended, (), (dialog, farewell, error_code, text), (), ())
  };

  TxId tx;
  std::vector<Locked> locked;
  std::vector<Begun> begun;
  std::vector<Received> received;
  std::vector<Sent> sent;
  std::vector<Moved> moved;
  std::vector<Timed> timed;
  std::vector<Stated> stated;
  std::vector<Ended> ended;
  std::vector<DialogId> nudged;
};
BOOST_DESCRIBE_STRUCT(Plan, (),
                      (tx, locked, begun, received, sent, moved, timed, stated, ended, nudged))

}  // namespace assent::conversation
