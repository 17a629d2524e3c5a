#include "bpmn/stored/external_tasks.hpp"

#include <fmt/core.h>

#include "bpmn/stored/stepper.hpp"
#include "core/cause.hpp"
#include "core/json_text.hpp"
#include "core/nullable.hpp"
#include "core/secrets.hpp"
#include "core/text.hpp"
#include "io/system.hpp"
#include "jobs/job_change.hpp"
#include "state/pipelines.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t task_details_max = 100'000;

Failure no_task(const std::string& id) { return missing(fmt::format("external task {}", printable(id, 100))); }

// For `status` and the doctor.
Result<> count_outcome(Tx& tx, const std::string& queue, Counts counts) {
  PAWL_TRY(register_pipeline(tx, queue));
  return note_commit(tx, queue, {.counts = counts});
}

}  // namespace

HeldTask::HeldTask(Tx& tx, const Values& row)
    : tx_{tx},
      id_{row[0].integer()},
      queue_{row[1].text()},
      state_{row[2].text()},
      token_{row[3]},
      worker_{row[4]},
      lease_end_{instant_of(row[5].integer())},
      instance_{row[6].text()},
      wait_{row[7].integer()},
      suspended_{row[8].integer() != 0} {}

Failure HeldTask::refusal(std::string_view why) const { return reject(fmt::format("external task {} {}", id_, why)); }

Result<HeldTask> HeldTask::take(Tx& tx, const std::string& id, const std::optional<std::string>& worker) {
  const std::size_t dot = id.find('.');
  const Table found = PAWL_TRY(tx.indexed(work_sql(tx.dialect(), R"(
    SELECT id, pipeline, state, token, worker, lease_end, instance, wait, suspended FROM pawl_work
    WHERE id = $1 AND wait > 0 {locking})"),
                                          {Value{id.substr(0, dot)}.integer()}));
  if (found.rows.empty() || !type_of(found.rows[0][1].text()).starts_with(external_prefix)) return no_task(id);
  HeldTask task{tx, found.rows[0]};
  if (worker && task.worker_ != Value{printable(*worker)}) {
    return task.refusal(fmt::format("is not locked by the worker \"{}\"{}", printable(*worker),
                                    task.worker_.is_null() ? "" : fmt::format(", but by \"{}\"", task.worker_.text())));
  }
  if (dot != std::string::npos && id.substr(dot + 1) != task.token_.text())
    return task.refusal("has been unlocked or fetched again since it was given that id");
  return task;
}

Result<> HeldTask::go_on(const Trigger& trigger) {
  if (suspended_) return refusal("is suspended");
  Stepper stepper{tx_};
  if (PAWL_TRY(stepper.find_wait(root_of(instance_), wait_)) == nullptr) return no_task(std::to_string(id_));
  PAWL_TRY(stepper.apply(instance_, trigger, wait_));
  PAWL_TRY(stepper.save());
  if (std::holds_alternative<Modify>(trigger)) return {};
  PAWL_TRY(tx_.indexed("DELETE FROM pawl_work WHERE id = $1", {id_}));
  return count_outcome(tx_, queue_, {.done = 1});
}

Result<> HeldTask::complete(Variables variables, Variables local) {
  return go_on(Resume{wait_, std::move(variables), std::move(local)});
}

Result<> HeldTask::throw_error(std::string code, std::string message, Variables variables) {
  return go_on(ThrowError{wait_, std::move(code), std::move(message), std::move(variables)});
}

Result<> HeldTask::fail(const Setback& setback) {
  if (!setback.variables.empty() || suspended_)
    PAWL_TRY(go_on(Modify{.instance = instance_, .variables = setback.variables}));
  const Family family = PAWL_TRY(read_family_of(tx_, instance_)).family;
  const Wait* wait = family.wait(wait_);
  if (wait == nullptr) return no_task(std::to_string(id_));
  const std::string reason = printable(without_secrets(setback.message));
  const std::string cause =
      cause_of({.message = "the worker failed", .detail = reason}, plain_json(family.visible_at(*wait)));
  std::string details = replace_invalid_utf8(without_secrets(setback.details).substr(0, task_details_max));
  std::erase(details, '\0');
  const bool dead = setback.retries <= 0;
  const std::int64_t now = microseconds_of(tx_.now());
  PAWL_TRY(tx_.indexed(work_sql(tx_.dialect(), R"(
    UPDATE pawl_work SET state = $2, class = $3, own_attempts = $4, run_at = $5, reason = $6, cause = $7,
      details = coalesce($8, details), attempts = attempts + 1, spent = 1, first_failed_at = coalesce(first_failed_at, $9),
      last_failed_at = $9, history = {history} || (attempts + 1) || $10
    WHERE id = $1)"),
                       {id_, dead ? "dead" : "timer", dead ? "retry" : "", std::max<std::int64_t>(setback.retries, 0),
                        microseconds_of(tx_.now() + setback.wait), or_null(reason), cause, or_null(details), now,
                        fmt::format(" {} {}\n", now, printable(reason, 400))}));
  PAWL_TRY(put_in_place(tx_, {&id_, 1}));
  PAWL_TRY(tx_.announce(queue_));
  return count_outcome(tx_, queue_, {.dead = dead ? 1 : 0, .retried = dead ? 0 : 1});
}

Result<> HeldTask::lock(const std::string& worker, Duration length) {
  const bool own = worker_ == Value{printable(worker)};
  if (is_locked() && !own) return refusal(fmt::format("is locked by \"{}\"", worker_.text()));
  if (state_ == "dead" || suspended_) return refusal(suspended_ ? "is suspended" : "has no retries left");
  PAWL_TRY(tx_.indexed("UPDATE pawl_work SET state = 'leased', worker = $2, lease_end = $3, token = $4 WHERE id = $1",
                       {id_, printable(worker), microseconds_of(tx_.now() + length),
                        own ? token_ : static_cast<std::int64_t>(random_seed() >> 2U)}));
  return {};
}

Result<> HeldTask::extend(Duration length) {
  return is_locked() ? lock(worker_.text(), length) : refusal("is no longer locked");
}

Result<> HeldTask::unlock() {
  PAWL_TRY(tx_.indexed(R"(
    UPDATE pawl_work SET worker = NULL, token = NULL, run_at = CASE WHEN run_at > $2 THEN $2 ELSE run_at END,
                         state = CASE state WHEN 'leased' THEN 'ready' ELSE state END
    WHERE id = $1)",
                       {id_, microseconds_of(tx_.now())}));
  PAWL_TRY(put_in_place(tx_, {&id_, 1}));
  return tx_.announce(queue_);
}

}  // namespace pawl::detail
