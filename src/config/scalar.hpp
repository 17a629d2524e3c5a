#pragma once

// For settings whose value is one piece of text.

#include <fmt/core.h>

#include <optional>
#include <string>
#include <utility>

#include "config/setting.hpp"
#include "core/number_text.hpp"
#include "core/text.hpp"

namespace pawl::detail {

template <class Number>
std::optional<Number> parse_number(std::string text) {
  std::erase(text, '_');
  return spelled_number<Number>(text);
}

// `parse` gives nothing for text that is not `expected`.
template <class Target, class Parse>
Setting::Reader scalar(Target& target, std::string expected, Parse parse) {
  return [&target, expected = std::move(expected), parse](const Node& node) -> Result<> {
    if (node.kind != Node::Kind::scalar) {
      const bool braces = node.kind == Node::Kind::map && std::string_view{expected} == "text";
      return node.wrong(fmt::format("`{}` must be {}{}", node.key, expected,
                                    braces ? "; if it begins with { or holds \": \", put it in quotes" : ""));
    }
    const auto parsed = parse(node);
    if (!parsed)
      return node.wrong(fmt::format("`{}` must be {}, not \"{}\"", node.key, expected, printable(node.text, 60)));
    target = *parsed;  // NOLINT(bugprone-optional-value-conversion): only some targets are optional.
    return {};
  };
}

}  // namespace pawl::detail
