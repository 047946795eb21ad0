#include <cstdlib>

#include <gmock/gmock.h>

#include <assent/logging.h>

int main(int argc, char** argv) {
  // Property tests are the same on every run, unless someone asks for others.
  setenv("RC_PARAMS", "seed=1 max_success=300", 0);
  assent::logging::set_level(assent::logging::Level::error);
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
