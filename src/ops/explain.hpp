#pragma once

#include <string>
#include <utility>
#include <vector>

#include <pawl/engine.hpp>

namespace pawl::detail {

struct Explanation {
  std::string pipeline{};
  std::vector<std::pair<std::string, std::string>> facts{};  // source, sink, guarantee, order, commits, ids, failures.
  std::vector<std::string> warnings{};
};

// What a pipeline promises and what will hurt, from its settings alone.
[[nodiscard]] Explanation explain(const Settings& settings, const Pipeline& pipeline);

}  // namespace pawl::detail
