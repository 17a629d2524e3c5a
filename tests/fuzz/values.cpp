// Single values: amounts, numbers, times, escaped text and JSON.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "codec/json.hpp"
#include "core/json_text.hpp"
#include "core/json_tree.hpp"
#include "core/retry_cycle.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "fuzz/fuzz.hpp"
#include "handlers/header_text.hpp"
#include "io/crypto.hpp"

namespace pawl::detail::fuzz {
namespace {

// Amounts are printed with one decimal.
template <class Amount>
bool is_near(Amount printed, Amount exact, Amount least) {
  return std::max(printed, exact) - std::min(printed, exact) <= (exact / 19) + least;
}

void units(Input input) {
  for (const std::optional<Duration> duration : {parse_duration(input.rest), parse_iso_duration(input.rest)}) {
    if (!duration) continue;
    PAWL_CHECK(*duration >= Duration{});
    if (*duration > std::chrono::years{3000}) continue;  // Rounding may take it over the limit.
    PAWL_CHECK(is_near(parse_duration(duration_text(*duration)).value(), *duration, Duration{50}));
  }
  if (const std::optional<std::size_t> size = parse_size(input.rest); size && *size < std::size_t{1} << 56U)
    PAWL_CHECK(is_near<std::size_t>(parse_size(size_text(*size)).value(), *size, 0));
}

void retry_cycle(Input input) {
  const Result<Retry> retry = parse_retry_cycle(std::string{input.rest});
  if (!retry) return;
  PAWL_CHECK(retry->attempts > 0 && !retry->gaps.empty());
  PAWL_CHECK(std::ranges::all_of(retry->gaps, [](Duration gap) { return gap >= Duration{} && gap < Duration::max(); }));
  PAWL_CHECK(!parse_retry_cycle(std::string{input.rest} + "?"));  // It has read all of it.
}

void numbers(Input input) {
  constexpr std::array<NumberStyle, 4> styles{{{}, {'.'}, {','}, {0, true}}};
  constexpr std::array<std::optional<int>, 4> scales{std::nullopt, 0, 2, 18};
  const NumberStyle style = input.pick(styles);
  const std::optional<int> scale = input.pick(scales);
  const Result<std::string> plain = plain_number(input.rest, style);
  if (style.decimal_mark == '.' && is_json_number(input.rest)) PAWL_CHECK(plain == input.rest);
  if (!plain) return;

  const Result<std::string> decimal = to_decimal(*plain, {});
  const Result<double> real = to_real(*plain);
  if (decimal) PAWL_CHECK(is_json_number(*decimal) && to_decimal(*decimal, {}) == *decimal);
  if (real) PAWL_CHECK(std::isfinite(*real));
  if (real && decimal) PAWL_CHECK(*real == std::strtod(decimal->c_str(), nullptr));
  if (const Result<std::int64_t> whole = to_integer(*plain, scale)) {
    const int digits = scale.value_or(0);
    PAWL_CHECK(to_decimal(fmt::format("{}e-{}", *whole, digits), digits).value() == to_decimal(*plain, digits));
  }
}

void times(Input input) {
  static const std::array<TimeReader, 7> readers{{{"", ""},
                                                  {"", "Europe/Berlin"},
                                                  {"unix", ""},
                                                  {"unix_ns", ""},
                                                  {"%d/%m/%y %H:%M", "America/St_Johns"},
                                                  {"%Y-%m-%dT%H:%M:%S.%f%z", ""},
                                                  {"%s", ""}}};
  const TimeReader& reader = input.pick(readers);
  if (const Result<std::int64_t> time = reader.timestamp(input.rest))
    PAWL_CHECK(time_spelled(timestamp_text(instant_of(*time))) == instant_of(*time));
  if (const Result<std::int64_t> days = reader.date(input.rest)) {
    std::string text;
    append_date(text, *days);
    PAWL_CHECK(readers[0].date(text) == *days);
  }
}

void escapes(Input input) {
  const std::string_view bytes = input.rest;
  const std::string line = printable(bytes, 20);
  PAWL_CHECK(is_utf8(line) && std::ranges::none_of(line, [](unsigned char c) { return c < ' '; }));
  PAWL_CHECK((replace_invalid_utf8(bytes) == bytes) == is_utf8(bytes));

  PAWL_CHECK(from_base64(base64(bytes)) == bytes);
  if (const std::optional<std::string> decoded = from_base64(bytes)) {
    // The last digit has bits to spare.
    const std::string again = base64(*decoded);
    const std::size_t end = std::min(again.find('='), again.size());
    PAWL_CHECK(end == 0 || (bytes.starts_with(again.substr(0, end - 1)) && bytes.substr(end) == again.substr(end)));
  }

  std::string encoded;
  append_header_text(encoded, bytes, Percent::encoded);
  PAWL_CHECK(percent_decoded(encoded) == bytes && trim(encoded) == encoded);
  PAWL_CHECK(percent_decoded(bytes).size() <= bytes.size());

  const Headers pairs = unpack_pairs(bytes);
  PAWL_CHECK(unpack_pairs(pack_pairs(pairs)) == pairs);
}

// The tree's parser passes over a byte order mark, and refuses numbers that no float holds.
bool parsers_may_differ(std::string_view text) {
  const auto is_long_exponent = [&](std::size_t at) {
    const std::string_view power = text.substr(at + (text.substr(at).starts_with('+') ? 1 : 0), 2);
    return power.size() == 2 && std::ranges::all_of(power, is_digit);
  };
  for (std::size_t at = 0; at < text.size(); ++at) {
    if ((text[at] == 'e' || text[at] == 'E') && is_long_exponent(at + 1)) return true;
  }
  return text.starts_with(byte_order_mark) || std::ranges::count_if(text, is_digit) > 290;
}

void json(Input input) {
  constexpr int nesting_max = 20;
  static const std::array<JsonReader::Wanted, 1> wanted{{{"/0/a", 0}}};
  static JsonReader whole{{}, nesting_max, true};
  static JsonReader picker{wanted, nesting_max, false};
  static Arena arena;
  arena.clear();
  const std::string_view text = arena.copy(input.rest);
  const Result<std::uint64_t> content = whole.read(text, {}, arena);
  const Result<JsonTree> tree = JsonTree::parse(input.rest, nesting_max);
  if (!parsers_may_differ(text)) PAWL_CHECK(content.has_value() == tree.has_value());
  const Headers members = headers_from_json(input.rest);
  PAWL_CHECK(headers_from_json(headers_to_json(members)) == members);
  if (!tree || !content) return;

  const std::string printed = tree->json();
  PAWL_CHECK(JsonTree::parse(printed).value().json() == printed);
  // The tree keeps no sign of a whole zero.
  if (!text.contains("-0")) PAWL_CHECK(whole.read(arena.copy(printed), {}, arena) == *content);

  std::array<Token, 1> tokens{};
  if (tree->kind != JsonTree::Kind::array || tree->children.empty()) return;
  PAWL_CHECK(picker.read(text, tokens, arena).has_value());
  const JsonTree* last = nullptr;
  for (const JsonTree& member : tree->children[0].children) last = member.name == "a" ? &member : last;
  PAWL_CHECK((last == nullptr) == (tokens[0].kind == Token::Kind::missing));
  if (last == nullptr) return;
  PAWL_CHECK(JsonTree::parse(tokens[0].json).value().json() == last->json());
  if (last->kind == JsonTree::Kind::string) PAWL_CHECK(tokens[0].text == last->text);
}

const std::array value_targets{Target{"units", units}, Target{"retry_cycle", retry_cycle}, Target{"numbers", numbers},
                               Target{"times", times}, Target{"escapes", escapes},         Target{"json", json}};

}  // namespace
}  // namespace pawl::detail::fuzz
