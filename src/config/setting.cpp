#include "config/setting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "core/check.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

template <class Number>
std::optional<Number> parse_number(std::string text) {
  std::erase(text, '_');
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{number} : std::nullopt;
}

// `parse` gives nothing for text that is not `expected`.
template <class Target, class Parse>
Setting::Reader scalar(Target& target, std::string expected, Parse parse) {
  return [&target, expected = std::move(expected), parse](const Node& node) -> Result<> {
    if (node.kind != Node::Kind::scalar) return node.wrong(fmt::format("`{}` must be {}", node.key, expected));
    const auto parsed = parse(node);
    if (!parsed)
      return node.wrong(fmt::format("`{}` must be {}, not \"{}\"", node.key, expected, printable(node.text, 60)));
    target = *parsed;  // NOLINT(bugprone-optional-value-conversion): only some targets are optional.
    return {};
  };
}

std::optional<int> parse_count(const Node& node) { return parse_number<int>(node.text); }

}  // namespace

Result<> read_group(const Node& node, const Group& group, std::string_view where) {
  std::vector<std::string> known;
  std::ranges::transform(group, std::back_inserter(known), &Setting::name);
  if (node.kind != Node::Kind::map && node.kind != Node::Kind::null) {
    return node.wrong(fmt::format("{} must be a map of keys and values, such as {{{}: ...}}", where, known.front()));
  }
  for (const Node& child : node.children) {
    const auto setting = std::ranges::find(group, child.key, &Setting::name);
    if (setting == group.end()) {
      const std::string hint = did_you_mean(child.key, known);
      return child.wrong(fmt::format("unknown key \"{}\" in {}{}", printable(child.key), where,
                                     hint.empty() ? "; its keys are " + join(known) : hint));
    }
    PAWL_TRY(setting->read(child));
  }
  return {};
}

Setting text(std::string name, std::string& target, std::string doc) {
  return {std::move(name), std::move(doc),
          "text",          R"("type":"string")",
          target,          scalar(target, "text", [](const Node& node) { return std::optional{node.text}; })};
}

Setting sql(std::string name, Sql& target, std::string doc) {
  return {std::move(name),
          std::move(doc),
          "SQL",
          R"("type":["string","boolean"])",
          "",
          scalar(target, "SQL text", [](const Node& node) {
            Sql parsed{node.text};
            parsed.file = node.file;
            parsed.line = node.text_line;
            return trim(node.text).empty() ? std::nullopt : std::optional{parsed};
          })};
}

Setting names(std::string name, std::vector<std::string>& target, std::string doc) {
  return {std::move(name),
          std::move(doc),
          "name or list",
          R"("type":["string","array"],"items":{"type":"string"})",
          "",
          [&target](const Node& node) -> Result<> {
            for (const Node& item : node.kind == Node::Kind::list ? std::span{node.children} : std::span{&node, 1}) {
              if (item.kind != Node::Kind::scalar)
                return node.wrong(fmt::format("`{}` must be a name, or a list such as [a, b]", node.key));
              target.push_back(item.text);
            }
            return {};
          }};
}

Setting flag(std::string name, std::optional<bool>& target, std::string doc) {
  return {std::move(name),
          std::move(doc),
          "true or false",
          R"("type":"boolean")",
          "",
          scalar(target, "true or false", [](const Node& node) -> std::optional<bool> {
            const std::string word = lower(node.text);
            if (word == "true" || word == "yes") return true;
            return word == "false" || word == "no" ? std::optional{false} : std::nullopt;
          })};
}

Setting count(std::string name, int& target, std::string doc) {
  return {std::move(name),
          std::move(doc),
          "number",
          R"("type":["integer","string"])",
          std::to_string(target),
          scalar(target, "a whole number", parse_count)};
}

Setting count(std::string name, std::optional<int>& target, std::string doc) {
  return {std::move(name),
          std::move(doc),
          "number",
          R"("type":["integer","string"])",
          "",
          scalar(target, "a whole number", parse_count)};
}

Setting share(std::string name, double& target, std::string doc) {
  return {std::move(name),
          std::move(doc),
          "share",
          R"("type":["number","string"])",
          fmt::format("{}", target),
          scalar(target, "a share such as 0.5 or 50%", [](const Node& node) -> std::optional<double> {
            if (!node.text.ends_with('%')) return parse_number<double>(node.text);
            const std::optional<double> percent = parse_number<double>(node.text.substr(0, node.text.size() - 1));
            return percent ? std::optional{*percent / 100} : std::nullopt;
          })};
}

Setting size(std::string name, std::size_t& target, std::string doc) {
  return {std::move(name),
          std::move(doc),
          "size",
          R"("type":["integer","string"])",
          size_text(target),
          scalar(target, "a size such as 64KiB or 16MiB", [](const Node& node) { return parse_size(node.text); })};
}

Setting duration(std::string name, Duration& target, std::string doc) {
  return {std::move(name),
          std::move(doc),
          "duration",
          R"("type":["string","integer"])",
          target == Duration{} ? "" : duration_text(target),
          scalar(target, "a duration such as 500ms, 30s, 10m, 2h or 30d",
                 [](const Node& node) { return parse_duration(node.text); })};
}

Setting group(std::string name, Group members, std::string doc) {
  Setting::Reader read = [members](const Node& node) {
    return read_group(node, members, fmt::format("`{}`", node.key));
  };
  return {.name = std::move(name),
          .doc = std::move(doc),
          .type = "map",
          .read = std::move(read),
          .members = std::move(members)};
}

Setting named(std::string name, Group example, Setting::Reader read_one, std::string doc) {
  Setting::Reader read = [read_one = std::move(read_one)](const Node& node) -> Result<> {
    if (node.kind != Node::Kind::map && node.kind != Node::Kind::null) {
      return node.wrong(fmt::format("`{}` must be a map, with one \"name: ...\" for each and no dashes", node.key));
    }
    for (const Node& child : node.children) PAWL_TRY(read_one(child));
    return {};
  };
  return {.name = std::move(name),
          .doc = std::move(doc),
          .type = "map by name",
          .read = std::move(read),
          .members = std::move(example),
          .named = true};
}

Setting one_of(std::string name, std::vector<std::string> words, std::size_t current,
               std::function<void(std::size_t)> choose, std::string doc) {
  return {std::move(name),
          std::move(doc),
          join(words),
          R"("enum":)" + json_strings(words),
          words.at(current),
          [words, choose = std::move(choose)](const Node& node) -> Result<> {
            const auto found = std::ranges::find(words, lower(node.text));
            if (found == words.end()) {
              return node.wrong(fmt::format("`{}` must be one of {}, not \"{}\"{}", node.key, join(words),
                                            printable(node.text, 60), did_you_mean(node.text, words)));
            }
            choose(found - words.begin());
            return {};
          }};
}

}  // namespace pawl::detail
