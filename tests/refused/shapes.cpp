// Orchestrations that must not compile.

#include <memory>

#include <assent/shapes.h>

using namespace assent::shapes;
using assent::Orchestration;

struct Fine {
  int count = 0;
};
BOOST_DESCRIBE_STRUCT(Fine, (), (count))

struct WithPointer {
  std::vector<std::shared_ptr<int>> pointers;
};
BOOST_DESCRIBE_STRUCT(WithPointer, (), (pointers))

struct HalfDescribed {
  int listed = 0;
  int forgotten = 0;
};
BOOST_DESCRIBE_STRUCT(HalfDescribed, (), (listed))

void define() {
  // Refused: state cannot be serialized: it may hold
  const Orchestration<WithPointer> with_pointer = scope("a");
  // Refused: list every member
  const Orchestration<HalfDescribed> half_described = scope("a");
  // Refused: an atomic scope cannot contain a transaction
  std::ignore = atomic("a", sequence("b", atomic("c")));
  // Refused: an atomic scope cannot contain an exception handler
  std::ignore = atomic("a", scope("b").on<std::exception>(sequence("c")));
  // Refused: an atomic scope cannot have an exception handler
  std::ignore = atomic("a").on<std::exception>(sequence("b"));
  // Refused: an atomic scope cannot delay
  std::ignore = atomic("a", delay("b", std::chrono::seconds{1}));
  // Refused: a transactional scope cannot be in an orchestration or scope that is not transactional
  std::ignore = scope("a", parallel("b", atomic("c")));
  // Refused: must take the same state
  std::ignore = sequence("a", step("b", [](Fine&) {}), step("c", [](HalfDescribed&) {}));
}
