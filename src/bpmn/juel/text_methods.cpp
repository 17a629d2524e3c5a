// The methods of Java's String. Positions count characters.

#include <algorithm>

#include "bpmn/juel/term.hpp"
#include "bpmn/limits.hpp"
#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

std::int64_t characters_in(std::string_view text) { return std::ranges::count_if(text, starts_character); }

std::size_t byte_of_character(std::string_view text, std::int64_t position) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (starts_character(text[at]) && position-- == 0) return at;
  }
  return text.size();
}

Result<JuelValue> java_substring(std::string_view text, std::span<const JuelValue> arguments) {
  const std::int64_t length = characters_in(text);
  const std::int64_t from = PAWL_TRY(arguments[0].to_whole());
  const std::int64_t to = arguments.size() > 1 ? PAWL_TRY(arguments[1].to_whole()) : length;
  if (from < 0 || from > to || to > length) return retry("substring() reaches outside the text");
  return JuelValue::of_text(
      std::string{text.substr(0, byte_of_character(text, to)).substr(byte_of_character(text, from))});
}

Result<JuelValue> java_replace(std::string_view text, std::string_view old, std::string_view fresh) {
  if (old.empty()) return retry("replace() needs something to look for");
  std::string replaced;
  for (std::size_t at = text.find(old); at != std::string_view::npos; at = text.find(old)) {
    replaced.append(text.substr(0, at)).append(fresh);
    text.remove_prefix(at + old.size());
    if (replaced.size() > bpmn_limits::text_bytes) return juel_text_too_long();
  }
  return JuelValue::of_text(replaced.append(text));
}

Result<JuelValue> java_split(std::string_view text, std::string_view separator) {
  constexpr std::string_view special = "\\.[]{}()*+?^$|";
  if (separator.size() == 2 && separator[0] == '\\' && special.contains(separator[1])) {
    separator.remove_prefix(1);
  } else if (separator.empty() || separator.find_first_of(special) != std::string_view::npos) {
    return retry("split() takes a plain separator, not a regular expression");
  }
  JsonTree list{.kind = JsonTree::Kind::array};
  for (std::size_t from = 0; from <= text.size();) {
    const std::size_t to = std::min(text.find(separator, from), text.size());
    list.children.push_back({.kind = JsonTree::Kind::string, .text = std::string{text.substr(from, to - from)}});
    from = to + separator.size();
  }
  while (!text.empty() && !list.children.empty() && list.children.back().text.empty()) list.children.pop_back();
  return JuelValue::of_tree(std::move(list), JuelValue::Kind::collection);
}

}  // namespace

Result<JuelValue> call_text_method(const std::string& text, std::string_view name,
                                   std::span<const JuelValue> arguments) {
  if (name == "length") return JuelValue::of_integer(characters_in(text));
  if (name == "isEmpty") return JuelValue::of_boolean(text.empty());
  if (name == "isBlank") return JuelValue::of_boolean(trim(text).empty());
  if (name == "trim") return JuelValue::of_text(std::string{trim(text)});
  if (name == "toLowerCase") return JuelValue::of_text(lower(text));
  if (name == "toUpperCase") {
    std::string raised = text;
    for (char& c : raised) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    return JuelValue::of_text(std::move(raised));
  }
  if (name == "substring") return java_substring(text, arguments);
  const std::string other = arguments.empty() ? "" : arguments[0].to_text();
  if (name == "contains") return JuelValue::of_boolean(text.contains(other));
  if (name == "startsWith") return JuelValue::of_boolean(text.starts_with(other));
  if (name == "endsWith") return JuelValue::of_boolean(text.ends_with(other));
  if (name == "equalsIgnoreCase") return JuelValue::of_boolean(same_letters(text, other));
  if (name == "replace") return java_replace(text, other, arguments[1].to_text());
  if (name == "split") return java_split(text, other);
  if (name == "concat") {
    if (text.size() + other.size() > bpmn_limits::text_bytes) return juel_text_too_long();
    return JuelValue::of_text(text + other);
  }
  if (name == "indexOf" || name == "lastIndexOf") {
    const std::size_t at = name == "indexOf" ? text.find(other) : text.rfind(other);
    return JuelValue::of_integer(at == std::string::npos ? -1 : characters_in(std::string_view{text}.substr(0, at)));
  }
  return no_juel_method("text", name);
}

}  // namespace pawl::detail
