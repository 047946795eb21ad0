#pragma once

#include <string>

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <boost/describe/enum_to_string.hpp>
#include <boost/json.hpp>

#include <assent/instances.h>
#include <assent/text.h>

namespace assent::cli {

namespace json = boost::json;

template <class Enum>
std::string name_of(Enum value) {
  return absl::StrReplaceAll(boost::describe::enum_to_string(value, ""), {{"_", "-"}});
}

/// A JSON string cannot hold bytes that are not UTF-8.
inline json::value from_bytes(const std::string& bytes) {
  if (text::is_utf8(bytes)) return json::string{bytes};
  return json::object{{"base64", absl::Base64Escape(bytes)}};
}

json::object summary_of(const Instance& instance);
void add_instance(const Instance& instance, json::object& object);

}  // namespace assent::cli
