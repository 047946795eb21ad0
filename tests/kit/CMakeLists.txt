# A user's project. The test Kit.Installed builds it against an installed Assent.
cmake_minimum_required(VERSION 3.25)
project(KitUser LANGUAGES CXX)

find_package(Assent REQUIRED)
find_package(GTest REQUIRED)

add_executable(kit-user resource_check_test.cpp)
target_link_libraries(kit-user PRIVATE Assent::kit GTest::gmock_main)
