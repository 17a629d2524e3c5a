#include "ops/redaction.hpp"

#include <algorithm>

#include "core/cause.hpp"
#include "core/text.hpp"
#include "handlers/header_text.hpp"

namespace pawl::detail {
namespace {

std::string pointer_step(std::string_view name) {
  std::string step = "/";
  for (const char c : name) step += c == '~' ? "~0" : c == '/' ? "~1" : std::string{c};
  return step;
}

}  // namespace

bool Redaction::hides(std::string_view name) const {
  return is_among(rules_, trim(name)) || is_among(rules_, pointer_step(trim(name)));
}

void Redaction::remember(const JsonTree& tree) {
  hidden_.append(tree.text).append(" ").append(tree.children.empty() ? tree.json() : "").append(" ");
  for (const JsonTree& child : tree.children) remember(child);
}

void Redaction::hide_in(JsonTree& tree, const std::string& pointer) {
  const bool object = tree.kind == JsonTree::Kind::object;
  for (std::size_t index = 0; JsonTree & child : tree.children) {
    const std::string place = pointer + pointer_step(object ? child.name : std::to_string(index++));
    if (is_among(rules_, place) || (object && is_among(rules_, child.name))) {
      remember(child);
      child = {.kind = JsonTree::Kind::string, .name = child.name, .text = std::string{mask}};
    } else {
      hide_in(child, place);
    }
  }
}

std::optional<std::string> Redaction::payload(const std::string& bytes) {
  if (rules_.empty()) return bytes;
  Result<JsonTree> tree = JsonTree::parse(bytes);
  if (!tree) {
    hidden_.append(bytes).append(" ");
    return std::nullopt;
  }
  const std::size_t before = hidden_.size();
  hide_in(*tree, "");
  return hidden_.size() == before ? bytes : tree->json();
}

Headers Redaction::headers(Headers all) {
  for (auto& [name, value] : all) {
    if (hides(name) || is_credential(name)) hidden_.append(std::exchange(value, mask)).append(" ");
  }
  return all;
}

std::string Redaction::text(std::string_view words) const {
  std::string shown;
  while (!words.empty()) {
    const std::string_view word{words.begin(), std::ranges::find_if_not(words, is_word)};
    shown += word.empty() ? words.substr(0, 1) : is_value_in(hidden_, word) ? mask : word;
    words.remove_prefix(std::max<std::size_t>(word.size(), 1));
  }
  return shown;
}

}  // namespace pawl::detail
