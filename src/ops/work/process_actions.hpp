#pragma once

// Each is one transaction. A failure of the model's undoes it, and has the outcome `retry`.

#include <optional>
#include <string>
#include <vector>

#include "bpmn/stored/correlation.hpp"
#include "bpmn/stored/definitions.hpp"
#include "ops/desk.hpp"

namespace pawl::detail {

// The reason that an instance keeps for having been cancelled from outside.
inline constexpr std::string_view cancelled_by_hand = "cancelled on request";

// What applications do all day leaves its trace in the instance's history alone.
enum class Caller : std::uint8_t { application, an_operator };

[[nodiscard]] Result<Deployed> deploy_resources(Desk& desk, const Deployment& deployment);

struct StartChoice {
  std::string key{};  // Its latest version,
  std::string id{};   // or else this one.
  std::string business_key{};
  Variables variables{};
};
[[nodiscard]] Result<StepResult> start_process(Desk& desk, const StartChoice& choice, Caller caller);
// It fails as `reject` if it reaches nobody, unless it is for all.
[[nodiscard]] Result<std::vector<Correlated>> send_message(Desk& desk, const Correlation& correlation, Caller caller);
// `trigger` is a Resume or a ThrowError for the user task `wait`.
[[nodiscard]] Result<StepResult> end_user_task(Desk& desk, const std::string& root, std::int64_t wait,
                                               const Trigger& trigger, Caller caller);

[[nodiscard]] Result<Deed> set_variables(Desk& desk, const Modify& change);
[[nodiscard]] Result<Deed> cancel_instance(Desk& desk, const std::string& instance);
[[nodiscard]] Result<Deed> set_instance_suspended(Desk& desk, const std::string& instance, bool suspended);

// These three take a transaction for each instance, or for each page of jobs, that they include.
[[nodiscard]] Result<> set_definition_suspended(Desk& desk, const std::string& definition, bool suspended,
                                                bool with_instances);
[[nodiscard]] Result<> set_job_definition_suspended(Desk& desk, const std::string& id, bool suspended, bool with_jobs);
[[nodiscard]] Result<> override_job_priority(Desk& desk, const std::string& id, std::optional<std::int64_t> priority);

}  // namespace pawl::detail
