#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bpmn/stored/stepper.hpp"

namespace pawl::detail {

struct Correlation {
  std::string message{};
  std::optional<std::string> business_key{};
  std::string instance{};
  Variables keys{};        // Variables that the instance must have,
  Variables local_keys{};  // or the scope that waits.
  Variables variables{};
  Variables local{};
  bool all = false;  // To every match, and to a start event too. Otherwise there must be just one.
};

struct Correlated {
  StepResult result{};
  bool started = false;
};

// An instance that waits goes before a start event. None if nothing matches; more than one is a `reject`.
[[nodiscard]] Result<std::vector<Correlated>> correlate(Tx& tx, const Correlation& correlation);
[[nodiscard]] std::string nothing_waits_for(const std::string& message);

}  // namespace pawl::detail
