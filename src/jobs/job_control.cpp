#include "jobs/job_control.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "codec/json.hpp"
#include "core/json_text.hpp"
#include "core/nullable.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "state/incoming.hpp"
#include "state/migrations.hpp"
#include "state/persist.hpp"
#include "state/pipelines.hpp"
#include "state/turns.hpp"
#include "state/upkeep.hpp"

namespace pawl::detail {
namespace {

// The limits of pawl_enqueue.
Result<> check_job(const Job& job, const std::string& headers) {
  const auto check_text = [](std::string_view what, const std::string& text, std::size_t bytes_max) -> Result<> {
    if (text.size() > bytes_max) return fatal(fmt::format("a job's {} may have at most {} bytes", what, bytes_max));
    if (is_utf8(text) && !text.contains('\0')) return {};
    return fatal(fmt::format("a job's {} must be UTF-8 text without NUL", what));
  };
  if (job.type.empty()) return fatal("a job needs a type");
  PAWL_TRY(check_text("type", job.type, 100));
  PAWL_TRY(check_text("payload", job.payload, job_payload_max));
  PAWL_TRY(check_text("exclusive key", job.exclusive_key, 1000));
  PAWL_TRY(check_text("unique key", job.unique_key, 1000));
  PAWL_TRY(check_text("business key", job.business_key, 1000));
  return check_text("headers", headers, std::size_t{16} << 10U);
}

Result<> check_due_time(std::optional<Instant> run_at) {
  using std::chrono::sys_days;
  using std::chrono::year;
  if (!run_at || (*run_at >= sys_days{year{1} / 1 / 1} && *run_at <= sys_days{year{9999} / 12 / 31})) return {};
  return fatal("a job's due time must be in the years 1 to 9999");
}

}  // namespace

const JobType* find_job_type(const Settings& settings, std::string_view name) {
  static const JobType built_in{.name = std::string{bpmn_type}, .batch_size = 500};
  const auto found = std::ranges::find(settings.jobs, name, &JobType::name);
  return found != settings.jobs.end() ? &*found : name == bpmn_type ? &built_in : nullptr;
}

Result<> declare_priorities(Tx& tx, const Settings& settings) {
  std::vector<std::pair<std::string, std::int64_t>> priorities;
  for (const JobType& type : settings.jobs) priorities.emplace_back(type.name, type.priority);
  return declare_job_types(tx, priorities);
}

Result<JobControl> JobControl::open(const Settings& settings, Connection& connection, Actor actor) {
  PAWL_TRY(migrate(connection));
  std::int64_t waiting = PAWL_TRY(transact(connection, Access::read, [](Tx& tx) {
                           return tx.value("SELECT count(*) FROM pawl_enqueue");
                         })).integer();
  // Each round admits more than a thousand. Counting them ends this even if jobs never stop arriving.
  for (bool more = true; more && waiting > 0; waiting -= 1000) {
    more = PAWL_TRY(persist(connection, Access::write, [&](Tx& tx) -> Result<bool> {
      PAWL_TRY(declare_priorities(tx, settings));
      PAWL_TRY(lock_turns(tx));
      PAWL_TRY(admit(tx));
      return !PAWL_TRY(tx.value("SELECT min(id) FROM pawl_enqueue")).is_null();
    }));
  }
  return JobControl{settings, connection, std::move(actor)};
}

Result<Instant> JobControl::now() {
  return transact(connection_, Access::read, [](Tx& tx) -> Result<Instant> { return tx.now(); });
}

Result<std::int64_t> JobControl::count(const JobFilter& filter) {
  return transact(connection_, Access::read, [&filter](Tx& tx) { return count_jobs(tx, filter); });
}

// Its statements share a snapshot, or a job that changed its state between two would be missed.
Result<std::vector<StoredJob>> JobControl::page(const JobFilter& filter, const Page& page) {
  return transact(connection_, Access::snapshot, [&](Tx& tx) { return read_jobs(tx, filter, page); });
}

Result<> JobControl::visit(const JobFilter& filter, bool whole, std::int64_t limit,
                           const std::function<void(const StoredJob&)>& visitor) {
  return visit_pages([&](const Page& next) { return page(filter, next); }, whole, limit, visitor);
}

// It goes straight into the work table, since admission does not tell which id a row was given.
Result<std::optional<std::int64_t>> JobControl::enqueue(const Job& job, bool audited) {
  const std::string headers = job.headers.empty() ? "" : headers_to_json(job.headers);
  PAWL_TRY(check_job(job, headers));
  PAWL_TRY(check_due_time(job.run_at));
  const std::string queue = queue_of(job.type);
  return persist(connection_, Access::write, [&](Tx& tx) -> Result<std::optional<std::int64_t>> {
    PAWL_TRY(lock_turns(tx));
    std::optional<std::int64_t> priority = job.priority;
    if (const JobType* type = find_job_type(settings_, job.type); !priority && type != nullptr)
      priority = type->priority;
    if (!priority)
      priority = PAWL_TRY(tx.value("SELECT priority FROM pawl_pipelines WHERE name = $1", {queue})).integer();
    const Value added =
        PAWL_TRY(tx.value(R"(
      INSERT INTO pawl_work (job, state, pipeline, priority, precedence, run_at, exclusive_key, unique_key, business_key,
                             payload, headers, inherits)
      VALUES (1, 'suspended', $1, $2, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING RETURNING id)",
                          {queue, priority, microseconds_of(job.run_at.value_or(tx.now())), or_null(job.exclusive_key),
                           or_null(job.unique_key), or_null(job.business_key), Bytes{job.payload},
                           headers.empty() ? Value{} : Bytes{headers}, job.priority ? 0 : 1}));
    if (added.is_null()) return std::nullopt;
    const std::int64_t id = added.integer();
    PAWL_TRY(put_in_place(tx, {&id, 1}));
    if (!job.exclusive_key.empty()) PAWL_TRY(pass_turns(tx, {job.exclusive_key}));
    PAWL_TRY(tx.announce(queue));
    if (audited) {
      PAWL_TRY(
          audit(tx, actor_, {.action = "job add", .target = "type " + job.type, .detail = fmt::format("job {}", id)}));
    }
    return id;
  });
}

Result<std::int64_t> JobControl::set_suspended(const JobFilter& filter, bool suspended) {
  return apply({.statement = "UPDATE pawl_work SET suspended = $2",
                .guard = suspended ? "state <> 'done' AND suspended = 0" : "state <> 'done' AND suspended = 1",
                .parameters = {suspended ? 1 : 0},
                .action = suspended ? "job suspend" : "job resume",
                .detail = suspended ? "suspended" : "resumed"},
               filter);
}

Result<std::int64_t> JobControl::set_type_suspended(const std::string& type, bool suspended) {
  PAWL_TRY(persist(connection_, Access::write, [&](Tx& tx) -> Result<> {
    PAWL_TRY(lock_pipeline(tx, queue_of(type)));
    PAWL_TRY(lock_turns(tx));
    PAWL_TRY(register_pipeline(tx, queue_of(type)));
    // A runner that has failed starts again when the generation rises.
    PAWL_TRY(tx.execute("UPDATE pawl_pipelines SET paused = $2, generation = generation + 1 - $2 WHERE name = $1",
                        {queue_of(type), suspended ? 1 : 0}));
    PAWL_TRY(tx.announce(queue_of(type)));
    return audit(tx, actor_,
                 {.action = suspended ? "job suspend" : "job resume",
                  .target = "type " + type,
                  .detail = suspended ? "suspended the type" : "resumed the type"});
  }));
  return apply(
      {.statement = "UPDATE pawl_work SET head = 0",
       .guard = suspended ? "state IN ('timer', 'blocked', 'ready')" : "state = 'suspended' AND suspended = 0"},
      {.type = type});
}

Result<std::int64_t> JobControl::set(const JobFilter& filter, std::optional<std::int64_t> priority,
                                     std::optional<Instant> run_at) {
  PAWL_TRY(check_due_time(run_at));
  std::vector<std::string> changes;
  if (priority) changes.push_back(fmt::format("priority {}", *priority));
  if (run_at) changes.push_back("due " + timestamp_text(*run_at));
  return apply({.statement = R"(UPDATE pawl_work SET priority = coalesce($2, priority),
                                  inherits = CASE coalesce($2, priority) WHEN priority THEN inherits ELSE 0 END,
                                  precedence = coalesce($2, priority), run_at = coalesce($3, run_at))",
                .guard = "state <> 'done'",
                .parameters = {priority, run_at ? microseconds_of(*run_at) : Value{}},
                .action = "job set",
                .detail = "set to " + join(changes)},
               filter);
}

Result<std::int64_t> JobControl::cancel(const JobFilter& filter) {
  return apply({.statement = "DELETE FROM pawl_work",
                .guard = "state NOT IN ('leased', 'done') AND family IS NULL",
                .action = "job cancel",
                .detail = "cancelled"},
               filter);
}

Result<std::int64_t> JobControl::retry(const JobFilter& filter) {
  // One that a staged retry has already taken still counts towards its stage.
  return apply({.statement = R"(UPDATE pawl_work SET state = 'suspended', spent = 0, run_at = $2, precedence = priority,
                                  retry_id = CASE WHEN retry_stage IS NOT NULL THEN retry_id END)",
                .guard = "class <> '' AND state = 'dead'",
                .parameters = {microseconds_of(PAWL_TRY(now()))},
                .action = "incident retry",
                .detail = "retried"},
               filter);
}

// A running job would commit what it knew when it was claimed, so it loses its lease, unless a worker has that.
Result<std::int64_t> JobControl::set_attempts(const JobFilter& filter, std::int64_t attempts) {
  constexpr std::string_view revival = R"(
    UPDATE pawl_work SET own_attempts = $2, spent = 0, run_at = CASE state WHEN 'dead' THEN $3 ELSE run_at END, class = '',
      state = CASE WHEN state = 'leased' AND worker IS NOT NULL THEN state ELSE 'suspended' END)";
  constexpr std::string_view exhaustion = R"(
    UPDATE pawl_work SET state = 'dead', head = 0, class = 'retry', reason = coalesce(reason, $2),
      cause = coalesce(cause, $2), first_failed_at = coalesce(first_failed_at, $3), last_failed_at = $3)";
  return apply({.statement = attempts > 0 ? revival : exhaustion,
                .guard = "state <> 'done' AND family IS NOT NULL",
                .parameters = {attempts > 0 ? Value{attempts} : "an operator left it no attempts",
                               microseconds_of(PAWL_TRY(now()))},
                .action = "job set",
                .detail = "given " + counted(attempts, "attempt")},
               filter);
}

Result<const JobType*> JobControl::clear_to_run(std::int64_t id) {
  return persist(connection_, Access::write, [&](Tx& tx) -> Result<const JobType*> {
    PAWL_TRY(lock_turns(tx));
    PAWL_TRY(expire_leases(tx));  // With no runner about, a killed one's jobs would pass for running.
    const std::vector<StoredJob> found = PAWL_TRY(read_jobs(tx, {.ids = {id}}, {.payloads = false}));
    if (found.empty()) return missing(fmt::format("job {}; see `pawl job list`", id));
    const StoredJob& job = found.front();
    if (job.state == "running" || job.state == "done") return fatal(fmt::format("job {} is {}", id, job.state));
    const JobType* type = find_job_type(settings_, job.job.type);
    if (type == nullptr) {
      return fatal(fmt::format("job {} is of the type \"{}\", for which these settings have no handler", id,
                               printable(job.job.type)));
    }
    PAWL_TRY(
        audit(tx, actor_, {.action = "job run", .target = fmt::format("id {}", id), .detail = "it was " + job.state}));
    return type;
  });
}

Result<std::int64_t> JobControl::apply(const JobChange& change, const JobFilter& filter) {
  return change_jobs(connection_, actor_, change, filter);
}

}  // namespace pawl::detail
