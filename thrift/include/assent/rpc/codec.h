#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <boost/describe/enumerators.hpp>
#include <boost/describe/members.hpp>
#include <boost/endian/arithmetic.hpp>
#include <boost/endian/conversion.hpp>
#include <boost/mp11/algorithm.hpp>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/transport/TVirtualTransport.h>

#include <assent/result.h>

/// Thrift's binary protocol for plain structs, on the wire and on disk. A struct's members, as
/// given to BOOST_DESCRIBE_STRUCT, are its fields 1, 2, 3 and so on: add new ones at the end.
namespace assent::rpc {

using apache::thrift::protocol::TMessageType;
using apache::thrift::protocol::TType;

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;
template <class T>
inline constexpr bool is_list = false;
template <class T>
inline constexpr bool is_list<std::vector<T>> = true;
template <class T>
inline constexpr bool is_duration = false;
template <class Rep, class Period>
inline constexpr bool is_duration<std::chrono::duration<Rep, Period>> = true;

template <class T>
using Fields = boost::describe::describe_members<T, boost::describe::mod_public>;

/// A described enum is a closed set. Any other enum is an id, and travels as its integer.
template <class T>
concept ClosedEnum = boost::describe::has_describe_enumerators<T>::value;

template <class T>
constexpr TType wire_type() {
  if constexpr (is_optional<T>) {
    return wire_type<typename T::value_type>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return TType::T_BOOL;
  } else if constexpr (ClosedEnum<T>) {
    return TType::T_I32;
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T> || is_duration<T>) {
    static_assert(sizeof(T) == 4 || sizeof(T) == 8);
    return sizeof(T) == 4 ? TType::T_I32 : TType::T_I64;
  } else if constexpr (std::is_same_v<T, std::string>) {
    return TType::T_STRING;
  } else {
    return is_list<T> ? TType::T_LIST : TType::T_STRUCT;
  }
}

template <class T>
inline constexpr bool is_number = wire_type<T>() == TType::T_I32 || wire_type<T>() == TType::T_I64;
template <class T>
using Number = std::conditional_t<wire_type<T>() == TType::T_I32, std::int32_t, std::int64_t>;

template <class T>
Number<T> to_number(const T& value) {
  if constexpr (is_duration<T>) {
    return value.count();
  } else {
    return static_cast<Number<T>>(value);
  }
}

/// Most fields are numbers, and to write one whole takes a third of the time of the protocol's
/// three calls.
template <class T>
struct NumberField {
  std::uint8_t type;
  boost::endian::big_int16_t id;
  boost::endian::endian_arithmetic<boost::endian::order::big, Number<T>, 8 * sizeof(Number<T>)>
      value;
};

/// Appends to a string. Each thread has one encoder, so use it and let it go.
class Encoder {
 public:
  explicit Encoder(std::string& out);
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  ~Encoder() { sink_.spill(); }

  void header(std::string_view method, TMessageType type, std::int32_t sequence);
  void stop() { protocol_.writeFieldStop(); }

  template <class T>
  void field(std::int16_t id, const T& value) {
    if constexpr (is_optional<T>) {
      if (value) field(id, *value);
    } else if constexpr (is_number<T>) {
      new (sink_.claim(sizeof(NumberField<T>)))
          NumberField<T>{wire_type<T>(), id, to_number(value)};
    } else {
      protocol_.writeFieldBegin("", wire_type<T>(), id);
      write(value);
    }
  }

  template <class T>
  void write(const T& value) {
    if constexpr (wire_type<T>() == TType::T_BOOL) {
      protocol_.writeBool(value);
    } else if constexpr (wire_type<T>() == TType::T_I32) {
      protocol_.writeI32(to_number(value));
    } else if constexpr (wire_type<T>() == TType::T_I64) {
      protocol_.writeI64(to_number(value));
    } else if constexpr (wire_type<T>() == TType::T_STRING) {
      protocol_.writeBinary(value);
    } else if constexpr (is_list<T>) {
      protocol_.writeListBegin(wire_type<typename T::value_type>(),
                               static_cast<std::uint32_t>(value.size()));
      for (const auto& item : value) write(item);
    } else {
      std::int16_t id = 0;
      boost::mp11::mp_for_each<Fields<T>>([&](auto member) { field(++id, value.*member.pointer); });
      stop();
    }
  }

 private:
  /// Gathers the protocol's many tiny writes before they reach the string.
  class Sink final : public apache::thrift::transport::TVirtualTransport<Sink> {
   public:
    void aim(std::string& out) { out_ = &out; }
    void spill();
    /// Room for a few bytes.
    void* claim(std::size_t size) {
      if (size > stage_.size() - staged_) spill();
      return stage_.data() + std::exchange(staged_, staged_ + size);
    }
    void write(const std::uint8_t* bytes, std::uint32_t size) {
      if (size > stage_.size() - staged_) return write_past_stage(bytes, size);
      std::memcpy(stage_.data() + staged_, bytes, size);
      staged_ += size;
    }

   private:
    void write_past_stage(const std::uint8_t* bytes, std::uint32_t size);

    std::string* out_ = nullptr;
    std::size_t staged_ = 0;
    std::array<char, 1024> stage_{};
  };
  using Protocol = apache::thrift::protocol::TBinaryProtocolT<Sink>;
  struct Parts;

  Encoder(std::string& out, Parts& parts);

  Sink& sink_;
  Protocol& protocol_;
};

struct Header {
  std::string method;
  TMessageType type = TMessageType::T_CALL;
  std::int32_t sequence = 0;
};

/// Reads bytes that may be anything, and throws if they are malformed. No length in them is
/// believed unless that many bytes follow. Each thread has one decoder, so use it and let it go.
class Decoder {
 public:
  Decoder(std::string_view bytes, std::size_t max_list_items);

  std::string_view rest() const { return source_.rest(); }
  Header header();

  /// Offers each field of a struct to `take(id, type)`, and skips those that it declines.
  template <class Take>
  void fields(Take take) {
    for (TType type = read_type(); type != TType::T_STOP; type = read_type()) {
      std::int16_t id = 0;
      protocol_.readI16(id);
      if (!take(id, type)) skip(type);
    }
  }

  template <class T>
  void read(TType found, T& value) {
    if (found != wire_type<T>()) reject("a field has the wrong type");
    if constexpr (is_optional<T>) {
      read(found, value.emplace());
    } else if constexpr (wire_type<T>() == TType::T_BOOL) {
      protocol_.readBool(value);
    } else if constexpr (is_number<T>) {
      const auto number =
          boost::endian::endian_load<Number<T>, sizeof(Number<T>), boost::endian::order::big>(
              source_.take(sizeof(Number<T>)));
      if constexpr (ClosedEnum<T>) {
        constexpr int count = boost::mp11::mp_size<boost::describe::describe_enumerators<T>>::value;
        if (number < 0 || number >= count) reject("an enum is out of range");
      }
      value = static_cast<T>(number);
    } else if constexpr (wire_type<T>() == TType::T_STRING) {
      protocol_.readBinary(value);
    } else if constexpr (is_list<T>) {
      read_list(value);
    } else {
      read_struct(value);
    }
  }

 private:
  class Source final : public apache::thrift::transport::TVirtualTransport<Source> {
   public:
    void aim(std::string_view bytes) { rest_ = bytes; }
    std::string_view rest() const { return rest_; }

    const std::uint8_t* take(std::uint32_t size) {
      const std::uint8_t* const bytes = borrow(nullptr, &size);
      consume(size);
      return bytes;
    }

    // The names are Thrift's. It borrows before it allocates for a string, so a false length ends
    // here.
    const std::uint8_t* borrow(std::uint8_t* /*unused*/, const std::uint32_t* size) {
      if (*size > rest_.size()) reject("it ends early");
      return reinterpret_cast<const std::uint8_t*>(rest_.data());
    }
    void consume(std::uint32_t size) { rest_.remove_prefix(size); }
    std::uint32_t readAll(std::uint8_t* into, std::uint32_t size) {  // NOLINT(*-naming)
      std::memcpy(into, take(size), size);
      return size;
    }

   private:
    std::string_view rest_;
  };
  using Protocol = apache::thrift::protocol::TBinaryProtocolT<Source>;
  struct Parts;

  Decoder(std::string_view bytes, std::size_t max_list_items, Parts& parts);
  [[noreturn]] static void reject(const char* why);
  void skip(TType type);

  TType read_type() {
    std::int8_t type = 0;
    protocol_.readByte(type);
    if (type < TType::T_STOP || type > TType::T_LIST) reject("a type is unknown");
    return static_cast<TType>(type);
  }

  template <class T>
  void read_list(std::vector<T>& list) {
    const TType type = read_type();
    std::uint32_t size = 0;
    read(TType::T_I32, size);
    if (size > rest().size() || size > max_list_items_) reject("a list is too long");
    list.clear();
    list.resize(size);
    for (T& item : list) read(type, item);
  }

  template <class T>
  void read_if_next(std::int16_t id, T& value) {
    constexpr std::size_t header_bytes = 3;
    const std::string_view bytes = rest();
    if (bytes.size() < header_bytes || bytes[0] != wire_type<T>() || bytes[1] != 0 ||
        bytes[2] != id)
      return;
    source_.consume(header_bytes);
    read(wire_type<T>(), value);
  }

  template <class T>
  void read_struct(T& value) {
    // Fields nearly always come in order, and then need no search.
    std::int16_t next = 0;
    boost::mp11::mp_for_each<Fields<T>>(
        [&](auto member) { read_if_next(++next, value.*member.pointer); });

    fields([&](std::int16_t wanted, TType type) {
      std::int16_t id = 0;
      boost::mp11::mp_for_each<Fields<T>>([&](auto member) {
        if (++id == wanted) read(type, value.*member.pointer);
      });
      return wanted >= 1 && wanted <= id;
    });
  }

  Source& source_;
  Protocol& protocol_;
  std::size_t max_list_items_;
};

template <class T>
std::string encode(const T& value) {
  std::string bytes;
  Encoder{bytes}.write(value);
  return bytes;
}

template <class T>
Result<T> decode(std::string_view bytes,
                 std::size_t max_list_items = std::numeric_limits<std::size_t>::max()) {
  Result<T> result;
  try {
    Decoder{bytes, max_list_items}.read(wire_type<T>(), *result);
  } catch (const std::exception& error) {
    result = Failure{ErrorKind::invalid, error.what()};
  }
  return result;
}

}  // namespace assent::rpc
