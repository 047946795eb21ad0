#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include <assent/resource.h>

namespace assent::kit {

/// How to make a resource, give it work, and see the result. An item is any piece of work that can
/// be told from the others by its number, such as a row with that key.
template <class R>
struct Subject {
  /// Starts the resource on a directory that is empty, or as its last run left it.
  std::function<std::unique_ptr<R>(const std::filesystem::path&)> open;
  std::function<void(R&, TxId, int item)> work;
  /// How many times the item has taken effect.
  std::function<int(R&, int item)> count;
};

std::string check_any_resource(const Subject<Resource>& subject);

/// Puts a resource through every order of two transactions' steps, with repeats, and with a crash
/// between each step and the next. Returns the first promise that it broke, and the steps that led
/// to that; or an empty string:
///
///     EXPECT_EQ(assent::kit::check_resource<Outbox>({open, work, count}), "");
///
/// Each run of the resource is a forked process that ends with no destructors, so call this while
/// the test has no other threads. The operating system lives on, so a missing sync is not detected.
template <class R>
std::string check_resource(const Subject<R>& subject) {
  return check_any_resource({subject.open,
                             [&](Resource& resource, TxId tx, int item) {
                               subject.work(static_cast<R&>(resource), tx, item);
                             },
                             [&](Resource& resource, int item) {
                               return subject.count(static_cast<R&>(resource), item);
                             }});
}

}  // namespace assent::kit
