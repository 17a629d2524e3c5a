#include "config/reference.hpp"

#include <fmt/core.h>

#include <map>

#include "config/declarations.hpp"
#include "core/json_text.hpp"

namespace pawl::detail {
namespace {

constexpr std::string_view introduction = R"(# Settings

The keys of `pawl.yaml`. `pawl settings` writes this page, and `pawl settings --json` the JSON Schema.

- Paths are relative to the file. An unknown or repeated key is an error.
- In any value, `${NAME}` and `${NAME:-default}` stand for an environment variable, and `${file:PATH}` for a file's
  text. `$${` is a plain `${`.
- A duration is `500ms`, `30s`, `10m`, `2h`, `30d` or `1h30m`. A size is `512`, `64KiB`, `16MiB` or `1GB`.
- A rate is `200/s`, `10/m`, `5/h`, `100/d`, `3/10s` or `0.5/s`.
- `retry` is a map of the keys below; or `R5/PT5M`, which is five attempts in all, five minutes apart; or the waits
  between the attempts, as `[10s, 5m, 1h]` or `PT10M,PT17M,PT20M`, which is four attempts. These waits have no jitter.
)";

// `described` maps each table on the page to its heading, so that none is printed twice.
void describe(std::string& page, const Group& group, const std::string& path,
              std::map<std::string, std::string>& described) {
  std::string table = "| Key | Value | Default | Meaning |\n|---|---|---|---|\n";
  for (const Setting& setting : group) {
    table += fmt::format("| `{}` | {} | {} | {} |\n", setting.name, setting.type,
                         setting.fallback.empty() ? "" : "`" + setting.fallback + "`", setting.doc);
  }
  const std::string heading = path.empty() ? "Top level" : "`" + path + "`";
  const auto [earlier, fresh] = described.emplace(table, heading);
  page += fmt::format("\n## {}\n\n{}", heading, fresh ? table : "The same as " + earlier->second + ".\n");
  for (const Setting& setting : group) {
    if (setting.members.empty()) continue;
    describe(page, setting.members,
             fmt::format("{}{}{}{}", path, path.empty() ? "" : ".", setting.name, setting.named ? ".NAME" : ""),
             described);
  }
}

std::string keywords_of(const Group& group) {
  JsonObject properties;
  for (const Setting& setting : group) {
    std::string keywords = setting.members.empty() ? setting.schema : keywords_of(setting.members);
    if (!setting.members.empty() && !setting.schema.empty())
      keywords = fmt::format(R"("anyOf":[{{{}}},{{{}}}])", setting.schema, keywords);
    if (setting.named) keywords = fmt::format(R"("type":["object","null"],"additionalProperties":{{{}}})", keywords);
    properties.add_json(setting.name, fmt::format(R"({{"description":{},{}}})", json_string(setting.doc), keywords));
  }
  return R"("type":["object","null"],"additionalProperties":false,"properties":)" + properties.text();
}

}  // namespace

std::string settings_page() {
  Settings defaults;
  std::string page{introduction};
  std::map<std::string, std::string> described;
  describe(page, declare_settings(defaults), "", described);
  return page;
}

std::string settings_schema() {
  Settings defaults;
  return fmt::format(R"({{"$schema":"http://json-schema.org/draft-07/schema#","title":"pawl.yaml",{}}})",
                     keywords_of(declare_settings(defaults)));
}

}  // namespace pawl::detail
