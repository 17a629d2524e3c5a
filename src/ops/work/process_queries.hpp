#pragma once

#include <array>
#include <string>
#include <vector>

#include "bpmn/step.hpp"
#include "core/json_text.hpp"
#include "ops/desk.hpp"

namespace pawl::detail {

// By key, the newest version first: id, key, version, name, suspended, deployed, active and incidents. What is empty
// matches all.
[[nodiscard]] Result<Table> list_definitions(Desk& desk, const std::string& id = {},
                                             const std::string& deployment = {});
// The same, with its `diagram`, and the tokens and incidents at its `activities`.
[[nodiscard]] Result<JsonObject> describe_definition(Desk& desk, const std::string& id);

inline constexpr std::array<std::string_view, 4> instance_states{"active", "suspended", "completed", "cancelled"};

struct InstanceFilter {
  std::string id{};
  std::string key{};
  std::string definition{};
  std::string business_key{};
  std::string state{};
  std::string activity{};  // That is active, or has the incident.
  bool incident = false;
  std::int64_t below = INT64_MAX;
  std::int64_t limit = INT64_MAX;
};

struct InstancePage {
  Table table{};  // Newest first: id, key, version, definition, business_key, state, parent, started and ended.
  std::optional<std::int64_t> next{};  // The `below` of the next.
};
[[nodiscard]] Result<InstancePage> list_instances(Desk& desk, const InstanceFilter& filter);

struct PassageAt {
  Instant time{};
  Passage passage{};
};

struct InstanceDetail {
  Table summary{};  // One row of those.
  Variables variables{};
  std::vector<std::string> activities{};
  Table waits{};   // id, kind, activity, name, and its job's id, state and cause.
  Table called{};  // id and definition.
  std::vector<PassageAt> history{};

  // Without the variables.
  [[nodiscard]] JsonObject json() const;
};
[[nodiscard]] Result<InstanceDetail> describe_instance(Desk& desk, const std::string& id);

}  // namespace pawl::detail
