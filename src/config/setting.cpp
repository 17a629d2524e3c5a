#include "config/setting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "config/scalar.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

std::optional<int> parse_count(const Node& node) { return parse_number<int>(node.text); }

std::optional<Rate> parse_rate(const Node& node) {
  const std::string_view text = node.text;
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const std::optional<double> calls = parse_number<double>(std::string{trim(text.substr(0, slash))});
  const std::string span{trim(text.substr(slash + 1))};
  const std::optional<Duration> per = parse_duration(!span.empty() && is_letter(span.front()) ? "1" + span : span);
  if (!calls || !std::isfinite(*calls) || *calls <= 0 || !per || *per <= Duration{}) return std::nullopt;
  return Rate{.calls = *calls, .per = *per};
}

template <class Target>
Setting::Reader duration_reader(Target& target) {
  return scalar(target, "a duration such as 500ms, 30s, 10m, 2h or 30d",
                [](const Node& node) { return parse_duration(node.text); });
}

}  // namespace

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

Setting count(std::string name, std::int64_t& target, std::string doc) {
  const bool unbounded = target == INT64_MIN || target == INT64_MAX;
  return {std::move(name),
          std::move(doc),
          "number",
          R"("type":["integer","string"])",
          unbounded ? "" : std::to_string(target),
          scalar(target, "a whole number that fits in 64 bits",
                 [](const Node& node) { return parse_number<std::int64_t>(node.text); })};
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
          duration_reader(target)};
}

Setting duration(std::string name, std::optional<Duration>& target, std::string doc) {
  return {std::move(name), std::move(doc), "duration", R"("type":["string","integer"])", "", duration_reader(target)};
}

Setting rate(std::string name, Rate& target, std::string doc) {
  return {std::move(name),
          std::move(doc),
          "rate",
          R"("type":"string")",
          "",
          scalar(target, "a rate above 0, such as 200/s, 10/m, 5/h, 100/d or 3/10s", parse_rate)};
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
