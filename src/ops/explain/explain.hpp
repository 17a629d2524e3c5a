#pragma once

// What each part of the settings promises and what will hurt, from the settings alone.

#include <string>
#include <utility>
#include <vector>

#include <pawl/engine.hpp>

namespace pawl::detail {

struct Explanation {
  std::string name{};
  std::vector<std::pair<std::string, std::string>> facts{};  // Each topic, and what holds for it.
  std::vector<std::string> warnings{};
  std::vector<Instant> next{};  // A schedule's coming slots, which the store has a say in.
};

[[nodiscard]] Explanation explain(const Settings& settings, const Pipeline& pipeline);
[[nodiscard]] Explanation explain(const Settings& settings, const JobType& type);
[[nodiscard]] Explanation explain(const Settings& settings, const Schedule& schedule);

}  // namespace pawl::detail
