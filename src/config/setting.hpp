#pragma once

// A setting is declared once, bound to where its value goes. The parser, its errors, the JSON Schema and the reference
// page all come from that, and a default is whatever the target holds before anything is read.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <pawl/pipeline.hpp>

#include "config/node.hpp"

namespace pawl::detail {

struct Setting {
  using Reader = std::function<Result<>(const Node&)>;

  std::string name{};
  std::string doc{};
  std::string type{};      // For people.
  std::string schema{};    // Members of its JSON Schema; of a map, those of a short form, if it has one.
  std::string fallback{};  // Its default, as it would be written.
  Reader read{};
  std::vector<Setting> members{};
  bool named = false;  // Its keys are the user's own names, and `members` describe each value.
};

using Group = std::vector<Setting>;

// `where` is for messages: `pipeline "revenue"`.
[[nodiscard]] Result<> read_group(const Node& node, const Group& group, std::string_view where);
// For the `shared` settings, which may stand in `outer` or in its member `inner`, but not in both.
[[nodiscard]] Result<> refuse_twice(const Node& outer, std::string_view inner, const Group& shared);
[[nodiscard]] Group operator+(Group first, Group second);
[[nodiscard]] Group documented_as(Group group, const std::string& doc);

[[nodiscard]] Setting text(std::string name, std::string& target, std::string doc);
[[nodiscard]] Setting sql(std::string name, Sql& target, std::string doc);
[[nodiscard]] Setting names(std::string name, std::vector<std::string>& target, std::string doc);
[[nodiscard]] Setting flag(std::string name, std::optional<bool>& target, std::string doc);
[[nodiscard]] Setting count(std::string name, int& target, std::string doc);
[[nodiscard]] Setting count(std::string name, std::optional<int>& target, std::string doc);
[[nodiscard]] Setting count(std::string name, std::int64_t& target, std::string doc);
[[nodiscard]] Setting share(std::string name, double& target, std::string doc);
[[nodiscard]] Setting size(std::string name, std::size_t& target, std::string doc);
[[nodiscard]] Setting duration(std::string name, Duration& target, std::string doc);
[[nodiscard]] Setting duration(std::string name, std::optional<Duration>& target, std::string doc);
[[nodiscard]] Setting rate(std::string name, Rate& target, std::string doc);
[[nodiscard]] Setting group(std::string name, Group members, std::string doc);
// A map from the user's names. `example` is bound to nothing that lasts, and only describes the values.
[[nodiscard]] Setting named(std::string name, Group example, Setting::Reader read_one, std::string doc);
[[nodiscard]] Setting one_of(std::string name, std::vector<std::string> words, std::size_t current,
                             std::function<void(std::size_t)> choose, std::string doc);

// `words` are in the order of the enumeration.
template <class Enum>
[[nodiscard]] Setting choice(std::string name, Enum& target, std::vector<std::string> words, std::string doc) {
  return one_of(
      std::move(name), std::move(words), std::to_underlying(target),
      [&target](std::size_t index) { target = static_cast<Enum>(index); }, std::move(doc));
}

}  // namespace pawl::detail
