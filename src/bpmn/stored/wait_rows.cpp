#include "bpmn/stored/wait_rows.hpp"

#include <fmt/core.h>

#include "bpmn/stored/definitions.hpp"
#include "core/json_text.hpp"
#include "core/nullable.hpp"
#include "core/retry_cycle.hpp"
#include "core/text.hpp"
#include "state/work.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t wait_name_max = 1000;
constexpr std::size_t state_column = 0;
constexpr std::size_t head_column = 1;

bool is_job(const Wait& wait) { return wait.kind != Wait::Kind::user && wait.kind != Wait::Kind::message; }

std::string queue_for(const Wait& wait) {
  if (wait.kind == Wait::Kind::external) return queue_of(std::string{external_prefix} + wait.name);
  return queue_of(wait.kind == Wait::Kind::delegate ? wait.name : bpmn_type);
}

std::string candidates_of(const Wait& wait) {
  std::string lines = "\n";
  for (const std::string& group : wait.candidate_groups) lines += "group " + printable(group) + "\n";
  for (const std::string& user : wait.candidate_users) lines += "user " + printable(user) + "\n";
  return lines;
}

}  // namespace

Result<StartTimer> StartTimer::parse(std::string_view payload) {
  const JsonTree tree = PAWL_TRY(JsonTree::parse(payload));
  return StartTimer{.definition = tree["definition"].text,
                    .activity = tree["activity"].text,
                    .fired = Value{tree["fired"].text}.integer(),
                    .due = instant_of(Value{tree["due"].text}.integer())};
}

Result<WaitRows::Override> WaitRows::override_of(const std::string& definition, const std::string& job_definition) {
  const auto [known, is_new] = overrides_.try_emplace(definition);
  if (is_new) {
    const Table table = PAWL_TRY(tx_.query(R"(SELECT id, priority, suspended FROM pawl_job_definitions
                                              WHERE definition = $1 AND (priority IS NOT NULL OR suspended = 1))",
                                           {definition}));
    for (const Values& row : table.rows) {
      known->second[row[0].text()] = {.priority = row[1].is_null() ? std::nullopt : std::optional{row[1].integer()},
                                      .suspended = row[2].integer() != 0};
    }
  }
  return known->second[job_definition];
}

Result<WaitRows::Override> WaitRows::type_override(const std::string& queue) {
  const auto [known, is_new] = queues_.try_emplace(queue);
  if (!is_new) return known->second;
  const Table table = PAWL_TRY(tx_.query("SELECT priority, paused FROM pawl_pipelines WHERE name = $1", {queue}));
  if (!table.rows.empty())
    known->second = {.priority = table.rows[0][0].integer(), .suspended = table.rows[0][1].integer() != 0};
  return known->second;
}

Result<Values> WaitRows::job_row(const Wait& wait, const ProcessJob& job) {
  const std::string queue = queue_for(wait);
  const std::string job_definition =
      wait.job_type.empty() ? ""
                            : job_definition_id(job.definition, {wait.activity, wait.job_type, wait.job_configuration});
  const Override own = PAWL_TRY(override_of(job.definition, job_definition));
  const Override type = PAWL_TRY(type_override(queue));
  const std::int64_t priority = own.priority.value_or(wait.priority != 0 ? wait.priority : type.priority.value_or(0));
  const bool external = wait.kind == Wait::Kind::external;
  const Result<Retry> cycle = wait.retry.empty() || external ? Retry{.attempts = 0} : parse_retry_cycle(wait.retry);
  if (!cycle) {
    return failure(Outcome::retry, wait.activity + ": its failedJobRetryTimeCycle is no cycle such as R5/PT5M",
                   wait.retry);
  }

  // A worker may keep an external task for long, and a timer must be able to interrupt that.
  const std::string key = wait.exclusive && !external ? job.family : "";
  const bool dead = wait.kind == Wait::Kind::incident;
  const bool suspended = job.suspended || own.suspended;
  const std::string_view state = dead                          ? "dead"
                                 : suspended || type.suspended ? "suspended"
                                 : wait.due > tx_.now()        ? "timer"
                                 : key.empty()                 ? "ready"
                                                               : "blocked";
  if (state == "blocked") keys_.insert(key);
  const std::int64_t now = microseconds_of(tx_.now());
  const Value reason = dead ? printable(wait.name) : Value{};
  const Value failed_at = dead ? now : Value{};
  Headers headers{{"process_instance", wait.instance}, {"activity", wait.activity}};
  if (!job.business_key.empty()) headers.emplace_back("business_key", job.business_key);
  return Values{state,
                0,
                1,
                queue,
                priority,
                priority,
                microseconds_of(wait.due),
                suspended ? 1 : 0,
                or_null(key),
                or_null(job.business_key),
                Bytes{job.payload},
                wait.kind == Wait::Kind::delegate ? Value{Bytes{headers_to_json(headers)}} : Value{},
                job.family,
                wait.id,
                or_null(wait.instance),
                job.definition,
                wait.activity,
                or_null(job_definition),
                now,
                cycle->attempts > 0 ? cycle->attempts : Value{},
                or_null(cycle->attempts > 0 ? wait.retry : ""),
                dead ? "reject" : "",
                reason,
                reason,
                failed_at,
                failed_at};
}

Result<> WaitRows::open(const Family& family, const Wait& wait, bool suspended) {
  const Instance& instance = *family.instance(wait.instance);
  if (wait.kind == Wait::Kind::external && printable(wait.name, wait_name_max) != wait.name)
    return retry(wait.activity + ": its topic must be one line of at most 1,000 bytes");
  if (is_job(wait)) {
    const std::string payload = JsonObject{}.add("process_instance", instance.id).add("activity", wait.activity).text();
    jobs_[{family.root, wait.id}] =
        PAWL_TRY(job_row(wait, {family.root, instance.definition, instance.business_key, payload, suspended}));
    return {};
  }
  const bool user = wait.kind == Wait::Kind::user;
  others_[{family.root, wait.id}] = {family.root,
                                     wait.id,
                                     user ? "user" : "message",
                                     instance.id,
                                     instance.definition,
                                     wait.activity,
                                     printable(wait.name, wait_name_max),
                                     instance.business_key,
                                     microseconds_of(tx_.now()),
                                     wait.priority,
                                     or_null(printable(wait.assignee)),
                                     or_null(printable(wait.form_key)),
                                     candidates_of(wait)};
  return {};
}

void WaitRows::close(const std::string& family, const Wait& wait) {
  const WaitKey key{family, wait.id};
  if ((is_job(wait) ? jobs_ : others_).erase(key) == 0) (is_job(wait) ? closed_jobs_ : closed_others_).push_back(key);
}

Result<> WaitRows::add_start_timer(const Definition& definition, const StartTimer& previous) {
  const std::optional<Instant> due =
      PAWL_TRY(next_start(*definition.model, previous.activity, previous.fired, previous.due, tx_.now()));
  if (!due) return {};
  Wait wait{.id = start_timer_wait, .kind = Wait::Kind::timer, .activity = previous.activity, .due = *due};
  for (const JobDefinition& job : definition.model->job_definitions) {
    if (job.activity == wait.activity && job.type == "timer-start-event")
      std::tie(wait.job_type, wait.job_configuration) = std::tie(job.type, job.configuration);
  }
  JsonObject payload;
  payload.add("definition", definition.id).add("activity", wait.activity).add("fired", previous.fired);
  payload.add("due", microseconds_of(*due));
  start_timers_.push_back(PAWL_TRY(job_row(wait, {.definition = definition.id, .payload = payload.text()})));
  return {};
}

Result<> WaitRows::drop_start_timers(const std::string& key) {
  PAWL_TRY(tx_.execute(work_sql(tx_.dialect(), R"(
    DELETE FROM pawl_work WHERE id {among}SELECT id FROM pawl_work
      WHERE family = '' AND state <> 'done' AND definition IN (SELECT id FROM pawl_definitions WHERE key = $1){})"),
                       {key}));
  return {};
}

// A family's only new job is added with the turn, which spares it a second version of its row.
void WaitRows::grant_turns(const Keys& vacant) {
  for (const std::string& family : vacant) {
    std::vector<Values*> blocked;
    for (auto job = jobs_.lower_bound({family, 0}); job != jobs_.end() && job->first.first == family; ++job) {
      if (job->second[state_column].text() == "blocked") blocked.push_back(&job->second);
    }
    if (blocked.size() != 1) continue;
    (*blocked[0])[state_column] = "ready";
    (*blocked[0])[head_column] = 1;
    keys_.erase(family);
  }
}

Result<> WaitRows::save() {
  for (const auto& [family, wait] : closed_others_)
    PAWL_TRY(tx_.indexed("DELETE FROM pawl_waits WHERE family = $1 AND wait = $2", {family, wait}));
  std::vector<Values> rows;
  for (auto& [key, row] : others_) rows.push_back(std::move(row));
  PAWL_TRY(tx_.insert("pawl_waits", rows));

  grant_turns(begun_);  // With no lock, so that instances can start side by side.
  if (!keys_.empty() || !closed_jobs_.empty()) PAWL_TRY(lock_turns(tx_));
  for (const auto& [family, wait] : closed_jobs_) {
    keys_.merge(keys_in(PAWL_TRY(tx_.indexed(work_sql(tx_.dialect(), R"(
      DELETE FROM pawl_work WHERE id {among}SELECT id FROM pawl_work WHERE family = $1 AND wait = $2{}
      RETURNING exclusive_key)"),
                                             {family, wait}))));
  }
  grant_turns(PAWL_TRY(vacant_turns(tx_, keys_)));
  rows = std::move(start_timers_);
  for (auto& [key, row] : jobs_) rows.push_back(std::move(row));
  PAWL_TRY(tx_.insert(R"(
    pawl_work (state, head, job, pipeline, priority, precedence, run_at, suspended, exclusive_key, business_key, payload,
               headers, family, wait, instance, definition, activity, job_definition, created_at, own_attempts, own_cycle,
               class, reason, cause, first_failed_at, last_failed_at))",
                      rows));
  PAWL_TRY(pass_turns(tx_, keys_));
  for (const auto& [queue, type] : queues_) PAWL_TRY(tx_.announce(queue));
  return {};
}

}  // namespace pawl::detail
