#pragma once

// From a family and a trigger to the next family: all that lies between two wait states.

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include <pawl/clock.hpp>
#include <pawl/result.hpp>

#include "bpmn/instance.hpp"

namespace pawl::detail {

// It takes an empty family.
struct Begin {
  DefinitionPtr definition{};
  std::string id{};
  std::string business_key{};
  std::string activity{};  // Empty for the default start event.
  Variables variables{};
};

// A job ran, a task was completed, or a message came.
struct Resume {
  std::int64_t wait = 0;
  Variables variables{};
  Variables local{};
};

struct ThrowError {
  std::int64_t wait = 0;
  std::string code{};
  std::string message{};
  Variables variables{};
};

// Sets each variable in every scope of the instance that has it, or else in the top one.
struct Modify {
  std::string instance{};
  Variables variables{};
  std::vector<std::string> deletions{};
};

// As in Camunda, cancelling a called instance cancels its call activity, and each scope or caller that this leaves
// empty.
struct Cancel {
  std::string instance{};
  std::string reason{};
};

using Trigger = std::variant<Begin, Resume, ThrowError, Modify, Cancel>;

struct CallTarget {
  std::string key{};
  std::string binding{};     // latest, deployment, version or versionTag.
  std::string version{};     // The number or the tag.
  std::string deployment{};  // The caller's.
};

struct Surroundings {
  Instant now{};
  std::function<Result<DefinitionPtr>(const std::string& id)> definition{};
  std::function<Result<DefinitionPtr>(const CallTarget&)> called{};
};

struct Passage {
  std::string instance{};
  std::string activity{};
  std::string type{};   // As Camunda's activityType.
  std::string event{};  // start, end or cancel.
};

struct EndedInstance {
  Instance instance{};
  std::string state{};  // completed or cancelled.
  std::string reason{};
};

struct Stepped {
  Family family{};
  // Net: a wait that opened and closed within the step is in neither. A resumed one is closed. The message of a
  // non-interrupting event and a timer that repeats open again, with a new id.
  std::vector<Wait> opened{};
  std::vector<Wait> closed{};
  std::vector<Instance> begun{};       // As they began, in order; also those that ended within the step.
  std::vector<EndedInstance> ended{};  // With their last variables.
  std::vector<Passage> passages{};     // In order.
  bool variables_changed = false;
};

// Pure: no I/O, no clock, no randomness. A failure of the model's (no flow to take, an unknown variable, a loop with no
// wait state, a limit) has the outcome `retry` and names the activity; its `message` quotes no variable's value, its
// `detail` may. A trigger that does not fit the family is a `reject`. Errors of the Surroundings pass through as they
// are. The caller keeps the old family, which is the rollback.
[[nodiscard]] Result<Stepped> step(Family family, const Trigger& trigger, const Surroundings& surroundings);

}  // namespace pawl::detail
