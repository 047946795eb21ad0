#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <boost/describe.hpp>
#include <boost/json/value.hpp>
#include <boost/json/value_from.hpp>
#include <boost/json/value_to.hpp>
#include <boost/mp11.hpp>
#include <boost/pfr/tuple_size.hpp>

/// An instance's state, to JSON and back. Unlike Boost.JSON's own reflection, this gives a member
/// that was not saved its default, so a deployment can add one; keeps a floating-point number
/// exactly, as text; and names the member that does not fit.
namespace assent::orchestration {

namespace json = boost::json;

template <class T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;
template <class T>
concept List = std::is_same_v<T, std::vector<typename T::value_type>>;
template <class T>
concept Dictionary = std::is_same_v<T, std::map<std::string, typename T::mapped_type>>;
template <class T>
concept Span = std::is_same_v<T, std::chrono::duration<typename T::rep, typename T::period>>;
template <class T>
concept Real = std::is_same_v<T, double> || std::is_same_v<T, float>;
template <class T>
concept Described = boost::describe::has_describe_members<T>::value;
template <class T>
concept Leaf = std::is_integral_v<T> || std::is_same_v<T, std::string> ||
               boost::describe::has_describe_enumerators<T>::value ||
               requires(json::value& out, const T& value) {
                 tag_invoke(json::value_from_tag{}, out, value);
                 tag_invoke(json::value_to_tag<T>{}, out);
               };

template <class T>
using Members = boost::describe::describe_members<T, boost::describe::mod_public>;

/// What cannot be read throws `Error`.
json::value parse_state(std::string_view text);
std::string print_state(const json::value& state);
std::string print_real(double number);
double read_real(const json::value& from);
[[noreturn]] void refuse_member(std::string_view name, std::string_view why);

template <class T>
json::value to_json(const T& value) {
  if constexpr (Optional<T>) {
    return value ? to_json(*value) : json::value{};
  } else if constexpr (List<T>) {
    json::array items;
    for (const typename T::value_type& item : value) items.push_back(to_json(item));
    return items;
  } else if constexpr (Dictionary<T>) {
    json::object items;
    for (const auto& [key, item] : value) items.emplace(key, to_json(item));
    return items;
  } else if constexpr (Span<T>) {
    return to_json(value.count());
  } else if constexpr (Real<T>) {
    return json::string{print_real(value)};
  } else if constexpr (Leaf<T>) {
    return json::value_from(value);
  } else if constexpr (Described<T>) {
    constexpr std::size_t described = boost::mp11::mp_size<Members<T>>::value;
    static_assert(boost::pfr::tuple_size_v<T> == described,
                  "an orchestration's state cannot be serialized whole: list every member in "
                  "BOOST_DESCRIBE_STRUCT, and have no base class");
    json::object members(described);
    boost::mp11::mp_for_each<Members<T>>(
        [&](auto member) { members.emplace(member.name, to_json(value.*member.pointer)); });
    return members;
  } else {
    static_assert(Leaf<T>,
                  "an orchestration's state cannot be serialized: it may hold numbers, strings, "
                  "durations, described enums and structs, and optionals, vectors and maps of "
                  "those. Keep any other object inside a scope, as a local variable");
  }
}

template <class T>
void from_json(const json::value& from, T& value);

template <Described T>
void read_members(const json::object& from, T& value) {
  for (const json::key_value_pair& given : from) {
    bool is_known = false;
    boost::mp11::mp_for_each<Members<T>>([&](auto member) {
      if (given.key() != member.name) return;
      is_known = true;
      try {
        from_json(given.value(), value.*member.pointer);
      } catch (const std::exception& error) {
        refuse_member(member.name, error.what());
      }
    });
    if (!is_known) refuse_member(given.key(), "the state has no such member");
  }
}

template <class T>
void from_json(const json::value& from, T& value) {
  if constexpr (Optional<T>) {
    from.is_null() ? value.reset() : from_json(from, value.emplace());
  } else if constexpr (List<T>) {
    value.clear();
    for (const json::value& item : from.as_array()) {
      typename T::value_type read{};
      from_json(item, read);
      value.push_back(std::move(read));
    }
  } else if constexpr (Dictionary<T>) {
    value.clear();
    for (const auto& item : from.as_object()) from_json(item.value(), value[item.key()]);
  } else if constexpr (Span<T>) {
    typename T::rep count{};
    from_json(from, count);
    value = T{count};
  } else if constexpr (Real<T>) {
    value = static_cast<T>(read_real(from));
  } else if constexpr (Leaf<T>) {
    value = json::value_to<T>(from);
  } else if constexpr (Described<T>) {
    read_members(from.as_object(), value);
  }
}

template <class State>
std::string save(const State& state) {
  return print_state(to_json(state));
}

template <class State>
State load(std::string_view text) {
  State state{};
  from_json(parse_state(text), state);
  return state;
}

}  // namespace assent::orchestration
