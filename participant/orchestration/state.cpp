#include <absl/strings/numbers.h>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include <assent/errors.h>
#include <assent/orchestration/state.h>
#include <assent/text.h>

namespace assent::orchestration {

json::value parse_state(std::string_view text) {
  json::parse_options options;
  options.allow_invalid_utf8 = true;  // A string member may hold any bytes.
  options.max_depth = 200;
  boost::system::error_code error;
  json::value parsed = json::parse(text, error, {}, options);
  if (error) raise(fail(ErrorKind::invalid, "the state is not JSON: {}", error.message()));
  return parsed;
}

std::string print_state(const json::value& state) {
  return json::serialize(state);
}

std::string print_real(double number) {
  return fmt::format("{}", number);
}

double read_real(const json::value& from) {
  double number = 0;
  if (from.is_string() && absl::SimpleAtod(from.get_string().c_str(), &number)) return number;
  return from.to_number<double>();
}

void refuse_member(std::string_view name, std::string_view why) {
  // Boost adds its own file and line, in brackets.
  raise(fail(ErrorKind::invalid, "{}: {}", text::quoted(name), why.substr(0, why.find(" [boost"))));
}

}  // namespace assent::orchestration
