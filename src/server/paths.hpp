#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pawl::detail {

// What stands for each {} of the pattern, which is one whole part of the path.
[[nodiscard]] inline std::optional<std::vector<std::string>> match_path(std::string_view pattern,
                                                                        std::string_view path) {
  std::vector<std::string> names;
  for (std::size_t hole = 0; (hole = pattern.find("{}")) != std::string_view::npos; pattern.remove_prefix(hole + 2)) {
    if (!path.starts_with(pattern.substr(0, hole))) return std::nullopt;
    path.remove_prefix(hole);
    const std::string& name = names.emplace_back(path.substr(0, path.find('/')));
    if (name.empty()) return std::nullopt;
    path.remove_prefix(name.size());
  }
  return pattern == path ? std::optional{names} : std::nullopt;
}

}  // namespace pawl::detail
