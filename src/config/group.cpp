#include <fmt/core.h>

#include <algorithm>

#include "config/setting.hpp"
#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {

Result<> read_group(const Node& node, const Group& group, std::string_view where) {
  std::vector<std::string> known;
  std::ranges::transform(group, std::back_inserter(known), &Setting::name);
  if (node.kind != Node::Kind::map && node.kind != Node::Kind::null) {
    return node.wrong(fmt::format("{} must be a map of keys and values, such as {{{}: ...}}", where, known.front()));
  }
  for (const Node& child : node.children) {
    const auto setting = std::ranges::find(group, child.key, &Setting::name);
    if (setting == group.end()) {
      // What follows the colon is a value, and may be a secret.
      if (const std::size_t colon = child.key.find(':'); colon != std::string::npos) {
        return child.wrong(fmt::format("unknown key \"{}:...\" in {}; a key's colon needs a space after it",
                                       printable(child.key.substr(0, colon)), where));
      }
      const std::string hint = did_you_mean(child.key, known);
      return child.wrong(fmt::format("unknown key \"{}\" in {}{}", printable(child.key), where,
                                     hint.empty() ? "; its keys are " + join(known) : hint));
    }
    PAWL_TRY(setting->read(child));
  }
  return {};
}

Result<> refuse_twice(const Node& outer, std::string_view inner, const Group& shared) {
  const Node* nested = outer.find(inner);
  for (const Setting& setting : shared) {
    const Node* twice = outer.find(setting.name);
    if (twice != nullptr && nested != nullptr && nested->find(setting.name) != nullptr) {
      return twice->wrong(fmt::format("`{}` is also set in `{}`; keep one", setting.name, inner));
    }
  }
  return {};
}

Group operator+(Group first, Group second) {
  std::ranges::move(second, std::back_inserter(first));
  return first;
}

Group documented_as(Group group, const std::string& doc) {
  for (Setting& setting : group) setting.doc = doc;
  return group;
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

}  // namespace pawl::detail
