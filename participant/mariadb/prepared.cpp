#include "prepared.h"

#include <array>

namespace assent::mariadb {
namespace {

/// The connector only reads what this points to.
template <class T>
MYSQL_BIND binding_of(const T& value) {
  MYSQL_BIND binding{};
  const auto point_to = [&](enum_field_types type, const void* data, std::size_t size) {
    binding.buffer_type = type;
    binding.buffer = const_cast<void*>(data);  // NOLINT(*-const-cast)
    binding.buffer_length = size;
  };
  if constexpr (std::is_same_v<T, Nothing>) point_to(MYSQL_TYPE_NULL, nullptr, 0);
  if constexpr (std::is_same_v<T, bool>) point_to(MYSQL_TYPE_TINY, &value, sizeof value);
  if constexpr (std::is_same_v<T, std::int64_t>)
    point_to(MYSQL_TYPE_LONGLONG, &value, sizeof value);
  if constexpr (std::is_same_v<T, double>) point_to(MYSQL_TYPE_DOUBLE, &value, sizeof value);
  if constexpr (std::is_same_v<T, std::string>)
    point_to(MYSQL_TYPE_STRING, value.data(), value.size());
  if constexpr (std::is_same_v<T, sql::Blob>)
    point_to(MYSQL_TYPE_BLOB, value.data.data(), value.data.size());
  return binding;
}

/// Where the connector puts one column of the current row, as text.
struct Slot {
  /// Enough for any number or time. What is longer is fetched by itself.
  std::array<char, 512> bytes{};
  unsigned long length = 0;
  my_bool is_null = 0;

  MYSQL_BIND binding() {
    MYSQL_BIND binding{};
    binding.buffer_type = MYSQL_TYPE_STRING;
    binding.buffer = bytes.data();
    binding.buffer_length = bytes.size();
    binding.length = &length;
    binding.is_null = &is_null;
    return binding;
  }
};

}  // namespace

Prepared::Prepared(MYSQL* connection) : statement_{mysql_stmt_init(connection), mysql_stmt_close} {
  if (!statement_) throw Refusal{connection};
}

std::size_t Prepared::prepare(const std::string& text) {
  check(mysql_stmt_prepare(get(), text.data(), text.size()));
  return mysql_stmt_param_count(get());
}

sql::Rows Prepared::run(std::span<const sql::Value> parameters) {
  if (mysql_stmt_param_count(get()) != parameters.size()) {
    sql::refuse(fail(ErrorKind::invalid,
                     "the statement has {} parameters, each written ?, and was given {}",
                     mysql_stmt_param_count(get()), parameters.size()));
  }
  bind(parameters);
  check(mysql_stmt_execute(get()));
  return take_results();
}

sql::Rows Prepared::prepare_and_run(const std::string& text,
                                    std::span<const sql::Value> parameters) {
  if (const auto count = static_cast<unsigned>(parameters.size()); count > 0) {
    check(mysql_stmt_attr_set(get(), STMT_ATTR_PREBIND_PARAMS, &count));
    bind(parameters);
  }
  check(mariadb_stmt_execute_direct(get(), text.data(), text.size()));
  return take_results();
}

void Prepared::bind(std::span<const sql::Value> parameters) {
  std::vector<MYSQL_BIND> bindings;
  bindings.reserve(parameters.size());
  for (const sql::Value& parameter : parameters)
    bindings.push_back(std::visit([](const auto& value) { return binding_of(value); }, parameter));
  check(mysql_stmt_bind_param(get(), bindings.data()));
}

void Prepared::check(int status) const {
  if (status != 0)
    throw Refusal{mysql_stmt_errno(get()), mysql_stmt_sqlstate(get()), mysql_stmt_error(get())};
}

/// A procedure may have several, of which the first is kept.
sql::Rows Prepared::take_results() {
  sql::Rows first = take_rows();
  while (mysql_stmt_more_results(get()) != 0) {
    check(mysql_stmt_next_result(get()));
    take_rows();
  }
  return first;
}

sql::Rows Prepared::take_rows() {
  const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> shape{
      mysql_stmt_result_metadata(get()), mysql_free_result};
  if (!shape) return {{}, {}, mysql_stmt_affected_rows(get())};

  const unsigned width = mysql_num_fields(shape.get());
  std::vector<Slot> slots(width);
  std::vector<MYSQL_BIND> bindings(width);
  std::vector<std::string> columns(width);
  for (unsigned column = 0; column < width; ++column) {
    bindings[column] = slots[column].binding();
    columns[column] = mysql_fetch_field_direct(shape.get(), column)->name;
  }
  check(mysql_stmt_bind_result(get(), bindings.data()));

  std::vector<sql::Rows::Cell> cells;
  for (int status = 0; (status = mysql_stmt_fetch(get())) != MYSQL_NO_DATA;) {
    check(status == MYSQL_DATA_TRUNCATED ? 0 : status);
    for (unsigned column = 0; column < width; ++column) {
      Slot& slot = slots[column];
      cells.emplace_back();
      if (slot.is_null != 0) continue;
      std::string& cell =
          cells.back().emplace(slot.bytes.data(), std::min(slot.length, slot.bytes.size()));
      if (slot.length == cell.size()) continue;
      cell.resize(slot.length);
      MYSQL_BIND whole = slot.binding();
      whole.buffer = cell.data();
      whole.buffer_length = cell.size();
      check(mysql_stmt_fetch_column(get(), &whole, column, 0));
    }
  }
  const std::size_t count = cells.size() / width;
  return {std::move(columns), std::move(cells), count};
}

}  // namespace assent::mariadb
