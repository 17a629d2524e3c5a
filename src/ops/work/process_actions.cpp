#include "ops/work/process_actions.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "ops/work/job_actions.hpp"

namespace pawl::detail {
namespace {

Result<> audit_of(const Desk& desk, Tx& tx, Caller caller, const Deed& deed) {
  return caller == Caller::an_operator ? audit(tx, desk.actor(), deed) : Result<>{};
}

Result<Deed> step_as_operator(Desk& desk, const Trigger& trigger, const Deed& deed) {
  return desk.transact(Access::write, [&](Tx& tx) -> Result<Deed> {
    Stepper stepper{tx};
    PAWL_TRY(stepper.apply(deed.target, trigger));
    PAWL_TRY(stepper.save());
    PAWL_TRY(audit(tx, desk.actor(), deed));
    return deed;
  });
}

Result<> change_job_definition(Desk& desk, const std::string& id, const char* column, const Value& value) {
  return desk.transact(Access::write, [&](Tx& tx) -> Result<> {
    if (PAWL_TRY(tx.execute(fmt::format("UPDATE pawl_job_definitions SET {} = $2 WHERE id = $1", column),
                            {printable(id), value})) == 0)
      return missing("job definition " + printable(id, 100));
    return audit(
        tx, desk.actor(),
        {"job definition set", id, fmt::format("{} {}", column, value.is_null() ? "as in the model" : value.text())});
  });
}

}  // namespace

Result<Deployed> deploy_resources(Desk& desk, const Deployment& deployment) {
  return desk.transact(Access::write, [&](Tx& tx) -> Result<Deployed> {
    Deployed deployed = PAWL_TRY(deploy(tx, deployment));
    if (deployed.is_new)
      PAWL_TRY(audit(tx, desk.actor(), {"process deploy", deployment.name, "deployment " + deployed.id}));
    return deployed;
  });
}

Result<StepResult> start_process(Desk& desk, const StartChoice& choice, Caller caller) {
  return desk.transact(Access::write, [&](Tx& tx) -> Result<StepResult> {
    const DefinitionPtr definition =
        PAWL_TRY(choice.id.empty() ? find_definition(tx, {.key = choice.key}) : load_definition(tx, choice.id));
    Stepper stepper{tx};
    StepResult result = PAWL_TRY(
        stepper.begin({.definition = definition, .business_key = choice.business_key, .variables = choice.variables}));
    PAWL_TRY(stepper.save());
    PAWL_TRY(audit_of(desk, tx, caller, {"process start", result.id, definition->id}));
    return result;
  });
}

Result<std::vector<Correlated>> send_message(Desk& desk, const Correlation& correlation, Caller caller) {
  return desk.transact(Access::write, [&](Tx& tx) -> Result<std::vector<Correlated>> {
    std::vector<Correlated> reached = PAWL_TRY(correlate(tx, correlation));
    if (reached.empty() && !correlation.all) return reject(nothing_waits_for(correlation.message));
    for (const Correlated& one : reached)
      PAWL_TRY(audit_of(desk, tx, caller, {"process message", one.result.id, correlation.message}));
    return reached;
  });
}

Result<StepResult> end_user_task(Desk& desk, const std::string& root, std::int64_t wait, const Trigger& trigger,
                                 Caller caller) {
  return desk.transact(Access::write, [&](Tx& tx) -> Result<StepResult> {
    Stepper stepper{tx};
    const Wait* task = PAWL_TRY(stepper.find_wait(root, wait));
    if (task == nullptr || task->kind != Wait::Kind::user) return missing("such user task");
    if (PAWL_TRY(stepper.find(root))->is_suspended(task->instance))
      return retry("the task's process instance is suspended");
    PAWL_TRY(audit_of(desk, tx, caller, {"process complete", task->instance, task->activity}));
    StepResult result = PAWL_TRY(stepper.apply(task->instance, trigger));
    PAWL_TRY(stepper.save());
    return result;
  });
}

Result<Deed> set_variables(Desk& desk, const Modify& change) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : change.variables) parts.push_back("set " + name);
  for (const std::string& name : change.deletions) parts.push_back("removed " + name);
  return step_as_operator(desk, change, {"process set", change.instance, join(parts)});
}

Result<Deed> cancel_instance(Desk& desk, const std::string& instance) {
  return step_as_operator(desk, Cancel{instance, std::string{cancelled_by_hand}},
                          {"process cancel", instance, "cancelled"});
}

Result<Deed> set_instance_suspended(Desk& desk, const std::string& instance, bool suspended) {
  const Deed deed{suspended ? "process suspend" : "process resume", instance, suspended ? "suspended" : "resumed"};
  return desk.transact(Access::write, [&](Tx& tx) -> Result<Deed> {
    PAWL_TRY(suspend_instance(tx, instance, suspended));
    PAWL_TRY(audit(tx, desk.actor(), deed));
    return deed;
  });
}

Result<> set_definition_suspended(Desk& desk, const std::string& definition, bool suspended, bool with_instances) {
  std::vector<std::string> instances;
  JobFilter timers;
  PAWL_TRY(desk.transact(Access::write, [&](Tx& tx) -> Result<> {
    PAWL_TRY(load_definition(tx, definition));
    const Values parameters{definition, suspended ? 1 : 0};
    PAWL_TRY(tx.execute("UPDATE pawl_definitions SET suspended = $2 WHERE id = $1", parameters));
    PAWL_TRY(tx.execute(
        "UPDATE pawl_job_definitions SET suspended = $2 WHERE definition = $1 AND type = 'timer-start-event'",
        parameters));
    if (with_instances)
      instances =
          PAWL_TRY(tx.texts("SELECT id FROM pawl_instances WHERE definition = $1 AND ended_at IS NULL", {definition}));
    for (const Values& row :
         PAWL_TRY(tx.query("SELECT id FROM pawl_work WHERE family = '' AND definition = $1", {definition})).rows)
      timers.ids.push_back(row[0].integer());
    return audit(tx, desk.actor(), {suspended ? "process suspend" : "process resume", definition, "the definition"});
  }));
  for (const std::string& instance : instances) {
    const Result<Deed> done = set_instance_suspended(desk, instance, suspended);
    if (!done && !is_missing(done.error())) return Failure{done.error()};
  }
  if (!timers.ids.empty()) PAWL_TRY(PAWL_TRY(open_jobs(desk)).set_suspended(timers, suspended));
  return {};
}

Result<> set_job_definition_suspended(Desk& desk, const std::string& id, bool suspended, bool with_jobs) {
  PAWL_TRY(change_job_definition(desk, id, "suspended", suspended ? 1 : 0));
  if (with_jobs) PAWL_TRY(PAWL_TRY(open_jobs(desk)).set_suspended({.job_definition = id}, suspended));
  return {};
}

// Camunda changes the jobs that exist too, whatever `includeJobs` says.
Result<> override_job_priority(Desk& desk, const std::string& id, std::optional<std::int64_t> priority) {
  PAWL_TRY(change_job_definition(desk, id, "priority", priority));
  if (priority) PAWL_TRY(PAWL_TRY(open_jobs(desk)).set({.job_definition = id}, priority, std::nullopt));
  return {};
}

}  // namespace pawl::detail
