// The structs of rpc/messages.h against the IDL, as Thrift's own compiler reads it.

#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <boost/json.hpp>

#include <assent/local/process.h>
#include <assent/rpc/codec.h>

#include "support/calls.h"
#include "support/matchers.h"

namespace assent::rpc {
namespace {

namespace json = boost::json;
using boost::mp11::mp_for_each;

const json::value& idl() {
  static const json::value parsed = json::parse(local::read_file(IDL_JSON));
  return parsed;
}

std::string text(const json::value& object, std::string_view key) {
  return object.at(key).as_string().c_str();
}

// Both sides are spelled out in full, as in "{1:tx:{1:log:i64,...},2:wait:bool,}", and compared.

std::string spell_idl_fields(const json::value& fields);

std::string spell_idl(const json::value& holder, const std::string& role) {
  std::string id = text(holder, role + "Id");
  if (id == "binary") return "string";
  if (!holder.as_object().contains(role)) return id;
  const json::value& type = holder.at(role);
  if (id == "list") return "list<" + spell_idl(type, "elemType") + ">";

  for (const json::value& candidate : idl().at("structs").as_array()) {
    if (candidate.at("name") == type.at("class")) return spell_idl_fields(candidate.at("fields"));
  }
  return id;
}

std::string spell_idl_fields(const json::value& fields) {
  std::string spelled;
  for (const json::value& field : fields.as_array()) {
    spelled += fmt::format("{}:{}:{},", field.at("key").as_int64(), text(field, "name"),
                           spell_idl(field, "type"));
  }
  return "{" + spelled + "}";
}

template <class T>
constexpr std::string_view unit_suffix = std::is_same_v<T, microseconds> ? "_us"
                                         : is_duration<T>                ? "_ms"
                                                                         : "";
template <class T>
constexpr std::string_view unit_suffix<std::optional<T>> = unit_suffix<T>;

template <class T>
std::string spell() {
  std::string spelled;
  if constexpr (std::is_same_v<T, Nothing> || std::is_same_v<T, OneWay>) {
    return "void";
  } else if constexpr (is_optional<T>) {
    return spell<typename T::value_type>();
  } else if constexpr (is_list<T>) {
    return "list<" + spell<typename T::value_type>() + ">";
  } else if constexpr (is_number<T>) {
    return wire_type<T>() == TType::T_I32 ? "i32" : "i64";
  } else if constexpr (wire_type<T>() != TType::T_STRUCT) {
    return wire_type<T>() == TType::T_BOOL ? "bool" : "string";
  } else {
    int id = 0;
    mp_for_each<Fields<T>>([&](auto member) {
      using Member = std::remove_cvref_t<decltype(std::declval<T>().*member.pointer)>;
      spelled +=
          fmt::format("{}:{}{}:{},", ++id, member.name, unit_suffix<Member>, spell<Member>());
    });
    return "{" + spelled + "}";
  }
}

TEST(Idl, DescribesExactlyTheCallsThatTheCodeMakes) {
  std::map<std::string, std::string> in_idl;
  for (const json::value& service : idl().at("services").as_array()) {
    for (const json::value& call : service.at("functions").as_array()) {
      in_idl[text(call, "name")] = fmt::format(
          "{} -> {} throws {}", spell_idl_fields(call.at("arguments")),
          spell_idl(call, "returnType"),
          call.at("oneway").as_bool() ? "nothing" : spell_idl_fields(call.at("exceptions")));
    }
  }

  mp_for_each<AllCalls>([&]<class Call>(const Call&) {
    using Reply = typename Call::Reply;
    const std::string thrown =
        std::is_same_v<Reply, OneWay> ? "nothing" : "{1:failure:" + spell<Failure>() + ",}";
    EXPECT_EQ(in_idl[std::string{Call::method}],
              fmt::format("{} -> {} throws {}", spell<Call>(), spell<Reply>(), thrown));
  });
  EXPECT_EQ(in_idl.size(), boost::mp11::mp_size<AllCalls>::value);
  EXPECT_EQ(idl().at("constants").at(0).at("value"), protocol_version);
}

TEST(Idl, NumbersEnumsAsTheCodeDoes) {
  std::vector<std::string> in_idl;
  for (const json::value& type : idl().at("enums").as_array()) {
    for (const json::value& member : type.at("members").as_array()) {
      in_idl.push_back(fmt::format("{}={}", absl::AsciiStrToLower(text(member, "name")),
                                   member.at("value").as_int64()));
    }
  }
  std::vector<std::string> in_code;
  mp_for_each<
      boost::mp11::mp_list<ErrorKind, Outcome, Phase, Standing, ParticipantKind, NodeRole,
                           CredentialRole, Isolation, LockMode, EnlistmentRole, Action, Answer,
                           LeaseState, MessageKind, Farewell, Discard, InstanceStatus>>(
      [&]<class Enum>(Enum) {
        mp_for_each<boost::describe::describe_enumerators<Enum>>([&](auto member) {
          in_code.push_back(fmt::format("{}={}", std::string{absl::StripSuffix(member.name, "_")},
                                        static_cast<int>(member.value)));
        });
      });
  EXPECT_EQ(in_idl, in_code);
}

}  // namespace
}  // namespace assent::rpc
