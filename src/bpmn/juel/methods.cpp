// The properties and methods of lists, maps, dates and Spin's nodes.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "bpmn/juel/term.hpp"
#include "bpmn/limits.hpp"
#include "core/check.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

// By the number of arguments.
constexpr std::array<std::string_view, 3> juel_method_names{
    " toString length isEmpty isBlank trim toLowerCase toUpperCase size keySet values intValue longValue doubleValue"
    " booleanValue value stringValue numberValue boolValue elements fieldNames isNull isString isNumber isBoolean"
    " isArray isObject toDate getTime getMillis ",
    " equals equalsIgnoreCase contains startsWith endsWith concat substring indexOf lastIndexOf split get containsKey"
    " containsValue prop hasProp before after isBefore isAfter plus plusMillis plusSeconds plusMinutes plusHours"
    " plusDays plusWeeks plusMonths plusYears minus minusMillis minusSeconds minusMinutes minusHours minusDays"
    " minusWeeks minusMonths minusYears ",
    " substring replace getOrDefault "};

// As Java's equals, which coerces nothing. Integers and Longs are alike, though.
bool java_equals(const JuelValue& left, const JuelValue& right) {
  if (left.kind != right.kind && !(left.tree && right.tree)) return false;
  const Result<JuelValue> same = apply_juel_operator(JuelOperator::equal, left, right);
  return same && same->whole != 0;
}

Result<JuelValue> shifted_date(Instant from, std::string_view unit, std::int64_t amount) {
  using namespace std::chrono;
  constexpr std::array<std::pair<std::string_view, Duration>, 9> units{{{"", milliseconds{1}},
                                                                        {"Millis", milliseconds{1}},
                                                                        {"Seconds", seconds{1}},
                                                                        {"Minutes", minutes{1}},
                                                                        {"Hours", hours{1}},
                                                                        {"Days", days{1}},
                                                                        {"Weeks", weeks{1}},
                                                                        {"Months", months{1}},
                                                                        {"Years", years{1}}}};
  const Duration length = std::ranges::find(units, unit, [](const auto& known) { return known.first; })->second;
  const auto outside = [] { return retry("the date would lie outside the years 1 to 9999"); };
  if (const std::int64_t most = years{10'000} / length; amount > most || amount < -most) return outside();
  Instant to = from + amount * length;
  if (length >= months{1}) {
    const sys_days midnight = floor<days>(from);
    const year_month_day date = year_month_day{midnight} + months{amount * (length / months{1})};
    to = (date.ok() ? sys_days{date} : sys_days{date.year() / date.month() / last}) + (from - midnight);
  }
  if (to < sys_days{year{1} / 1 / 1} || to >= sys_days{year{10'000} / 1 / 1}) return outside();
  return JuelValue::of_date(to);
}

Result<JuelValue> call_date_method(const JuelValue& date, std::string_view name, std::span<const JuelValue> arguments) {
  if (name == "toDate") return date;
  if (name == "getTime" || name == "getMillis") return JuelValue::of_long(date.whole / 1000);
  if (name == "before" || name == "isBefore") return apply_juel_operator(JuelOperator::less, date, arguments[0]);
  if (name == "after" || name == "isAfter") return apply_juel_operator(JuelOperator::greater, date, arguments[0]);
  const bool forward = name.starts_with("plus");
  if (!forward && !name.starts_with("minus")) return no_juel_method(date.kind_name(), name);
  const std::int64_t amount = std::max(PAWL_TRY(arguments[0].to_whole()), -INT64_MAX);
  return shifted_date(instant_of(date.whole), name.substr(forward ? 4 : 5), forward ? amount : -amount);
}

Result<JuelValue> call_collection_method(const JuelValue& base, std::string_view name,
                                         std::span<const JuelValue> arguments) {
  const std::vector<JsonTree>& children = base.tree->children;
  if (name == "size") return JuelValue::of_integer(std::ssize(children));
  if (name == "isEmpty") return JuelValue::of_boolean(children.empty());
  if (name == (base.is_list() ? "contains" : "containsValue") || (name == "indexOf" && base.is_list())) {
    const auto found = std::ranges::find_if(
        children, [&](const JsonTree& child) { return java_equals(base.part(child).unwrapped(), arguments[0]); });
    if (name != "indexOf") return JuelValue::of_boolean(found != children.end());
    return JuelValue::of_integer(found == children.end() ? -1 : found - children.begin());
  }
  if (base.is_list()) {
    if (name == "elements") return JuelValue{.kind = JuelValue::Kind::spin_list, .tree = base.tree};
    if (name != "get") return no_juel_method(base.kind_name(), name);
    const std::int64_t index = PAWL_TRY(arguments[0].to_whole());
    if (index < 0 || index >= std::ssize(children)) return retry("get() reaches outside the list");
    return base.part(children[index]);
  }
  if (name == "keySet" || name == "fieldNames" || name == "values") {
    JsonTree list{.kind = JsonTree::Kind::array};
    for (const JsonTree& child : children)
      list.children.push_back(name == "values" ? child : JsonTree{.kind = JsonTree::Kind::string, .text = child.name});
    return JuelValue::of_tree(std::move(list), JuelValue::Kind::collection);
  }
  const std::string key = arguments.empty() ? "" : arguments[0].to_text();
  const JsonTree* member = base.tree->find(key);
  if (name == "containsKey" || name == "hasProp") return JuelValue::of_boolean(member != nullptr);
  if (name == "get") return member != nullptr ? base.part(*member) : JuelValue{};
  if (name == "getOrDefault") return member != nullptr ? base.part(*member) : arguments[1];
  if (name != "prop") return no_juel_method(base.kind_name(), name);
  if (member == nullptr)
    return failure(Outcome::retry, "prop() finds no such property; ask hasProp() first", printable(key, 100));
  return JuelValue{.kind = JuelValue::Kind::spin, .tree = {base.tree, member}};
}

}  // namespace

bool is_juel_method(std::string_view name, std::size_t arguments) {
  return arguments < juel_method_names.size() && juel_method_names.at(arguments).contains(fmt::format(" {} ", name));
}

Failure no_juel_method(std::string_view kind, std::string_view name) {
  return retry(fmt::format("{} has no method {}()", kind, name));
}

Failure juel_text_too_long() {
  return retry(fmt::format("the result is longer than {}", size_text(bpmn_limits::text_bytes)));
}

Result<JuelValue> juel_member(const JuelValue& base, const JuelValue& key) {
  if (base.is_null() || key.is_null()) return JuelValue{};
  if (base.is_map()) return base.part((*base.tree)[key.to_text()]);
  if (base.is_list()) {
    const std::int64_t index = PAWL_TRY(key.to_whole());
    return index >= 0 && index < std::ssize(base.tree->children) ? base.part(base.tree->children[index]) : JuelValue{};
  }
  if (base.kind == JuelValue::Kind::date && (key.text == "time" || key.text == "millis"))
    return JuelValue::of_long(base.whole / 1000);
  return failure(Outcome::retry, fmt::format("{} has no properties", base.kind_name()), printable(key.to_text(), 100));
}

Result<JuelValue> call_juel_method(const JuelValue& base, std::string_view name, std::span<const JuelValue> arguments) {
  using enum JuelValue::Kind;
  if (base.is_null()) return JuelValue{};
  if (name == "toString") return JuelValue::of_text(base.to_text());
  JuelValue plain = base.unwrapped();
  const bool is_number = plain.kind == whole || plain.kind == real;
  if (name == "equals") return JuelValue::of_boolean(java_equals(plain, arguments[0]));
  if (name == "isNull") return JuelValue::of_boolean(plain.is_null());
  if (name == "isString") return JuelValue::of_boolean(plain.kind == text);
  if (name == "isNumber") return JuelValue::of_boolean(is_number);
  if (name == "isBoolean") return JuelValue::of_boolean(plain.kind == boolean);
  if (name == "isArray") return JuelValue::of_boolean(plain.is_list());
  if (name == "isObject") return JuelValue::of_boolean(plain.is_map());
  if (name == "hasProp" && !plain.is_map()) return JuelValue::of_boolean(false);
  if (plain.tree) return call_collection_method(plain, name, arguments);
  if (name == "value" || (name == "stringValue" && plain.kind == text) || (name == "numberValue" && is_number) ||
      ((name == "boolValue" || name == "booleanValue") && plain.kind == boolean)) {
    return plain;
  }
  if (plain.kind == text) return call_text_method(plain.text, name, arguments);
  if (plain.kind == date) return call_date_method(plain, name, arguments);
  if (is_number && name == "intValue") return JuelValue::of_integer(PAWL_TRY(plain.to_whole()));
  if (is_number && name == "longValue") return JuelValue::of_long(PAWL_TRY(plain.to_whole()));
  if (is_number && name == "doubleValue") return JuelValue::of_real(PAWL_TRY(plain.to_real()));
  return no_juel_method(plain.kind_name(), name);
}

}  // namespace pawl::detail
