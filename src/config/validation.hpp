#pragma once

#include <optional>
#include <string>
#include <vector>

#include <pawl/engine.hpp>

namespace pawl::detail {

struct Mistake {
  std::vector<std::string> path{};  // The keys that lead to it. Those that a file lacks are passed over.
  std::string message{};
};

// The first thing wrong with settings, whether they come from a file or from a program.
[[nodiscard]] std::optional<Mistake> find_mistake(const Settings& settings);

}  // namespace pawl::detail
