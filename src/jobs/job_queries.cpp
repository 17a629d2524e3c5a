#include "jobs/job_queries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/json_text.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

// PostgreSQL takes no other text, and so holds none.
std::string storable(const Tx& tx, const std::string& text) {
  if (tx.dialect() == Dialect::sqlite) return text;
  return text.contains('\0') ? printable(text) : replace_invalid_utf8(text);
}

bool take_number(std::string_view& line, std::int64_t& number) {
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), number);
  line.remove_prefix(end - line.data());
  if (error != std::errc{} || !line.starts_with(' ')) return false;
  line.remove_prefix(1);
  return true;
}

// A long history has lost its beginning, so its first line may be a fragment.
std::vector<FailedAttempt> attempts_in(std::string_view history) {
  std::vector<FailedAttempt> attempts;
  for (std::size_t end = 0; (end = history.find('\n')) != std::string_view::npos; history.remove_prefix(end + 1)) {
    std::string_view line = history.substr(0, end);
    std::int64_t attempt = 0;
    std::int64_t time = 0;
    if (take_number(line, attempt) && take_number(line, time))
      attempts.push_back({.attempt = attempt, .time = instant_of(time), .reason = std::string{line}});
  }
  // A fragment can look like a whole line, but not like the one before the next.
  if (attempts.size() > 1 && attempts[0].attempt != 1 && attempts[0].attempt + 1 != attempts[1].attempt)
    attempts.erase(attempts.begin());
  return attempts;
}

StoredJob job_in(const Values& row) {
  return {.id = row[0].integer(),
          .job = {.type = type_of(row[1].text()),
                  .payload = row[10].text(),
                  .run_at = instant_of(row[2].integer()),
                  .priority = row[3].integer(),
                  .exclusive_key = row[4].text(),
                  .unique_key = row[5].text(),
                  .business_key = row[6].text(),
                  .headers = row[11].is_null() ? Headers{} : headers_from_json(row[11].text())},
          .state = row[7].text(),
          .attempts = row[8].integer(),
          .reason = row[9].text(),
          .cause = row[13].text(),
          .history = attempts_in(row[12].text())};
}

// The predicates of two indexes on (state, pipeline, id).
constexpr std::string_view listed_index = "state || '' <> 'leased' AND (state || '' <> 'timer' OR spent = 0)";
constexpr std::string_view tried_index = "attempts * job > 0";

// `test` has the cursor as $1, the time as $2 and `queue`, if that is given, as $4.
Result<> add_page(Tx& tx, const JobFilter& filter, const Page& page, const std::string& test, const std::string& queue,
                  std::string_view order, std::vector<StoredJob>& jobs) {
  Condition start{.sql = test, .parameters = {page.after_id, microseconds_of(tx.now()), page.size}};
  if (!queue.empty()) start.parameters.emplace_back(queue);
  const Condition condition = matching(filter, tx, start);
  const std::string sql = fmt::format(
      R"(
    SELECT id, pipeline, run_at, priority, exclusive_key, unique_key, business_key, {}, attempts, reason, {}, cause
    FROM pawl_work WHERE {} ORDER BY {} LIMIT $3)",
      job_state_sql("$2"), page.payloads ? "payload, headers, history" : "NULL, NULL, NULL", condition.sql, order);
  const Table table =
      PAWL_TRY(queue.empty() ? tx.query(sql, condition.parameters) : tx.indexed(sql, condition.parameters));
  for (const Values& row : table.rows) jobs.push_back(job_in(row));
  return {};
}

// The states of the work table that its jobs may be in.
std::vector<std::string> stored_states(const JobFilter& filter) {
  const std::string& state = filter.state;
  if (filter.incident || state == "incident") return {"dead"};
  if (state == "running") return {"leased"};
  if (state == "scheduled" || state == "retrying") return {"timer"};
  if (state == "ready") return {"ready", "timer"};
  if (filter.due_for) return {"ready", "timer", "blocked"};
  if (std::ranges::count(job_states, state) > 0) return {state};
  return {"ready", "timer", "blocked", "leased", "suspended", "dead", "done"};
}

Result<> add_pages_in(Tx& tx, JobFilter filter, const Page& page, const std::string& state,
                      std::vector<StoredJob>& jobs) {
  const std::string type = std::exchange(filter.type, "");
  const std::string queue = type.empty() ? "" : queue_of(storable(tx, type));
  // Running jobs and due timers are few, and are sorted.
  if (state == "leased" || (state == "timer" && (filter.state == "ready" || filter.due_for))) {
    const std::vector<std::string> queues =
        state == "timer" && type.empty() ? PAWL_TRY(queues_where(tx, "state = 'timer'")) : std::vector{queue};
    const char* test = state == "timer" ? "state = 'timer' AND pipeline = $4 AND run_at <= $2 AND id + 0 > $1"
                       : type.empty()   ? "state = 'leased' AND id + 0 > $1"
                                        : "state = 'leased' AND id + 0 > $1 AND pipeline || '' = $4";
    for (const std::string& one : queues) PAWL_TRY(add_page(tx, filter, page, test, one, "id + 0", jobs));
    return {};
  }
  std::vector<std::string> indexes;
  if (filter.failed || filter.state != "retrying") indexes.emplace_back(filter.failed ? tried_index : listed_index);
  if (state == "timer" && !filter.failed && filter.state != "scheduled")
    indexes.push_back(fmt::format("{} AND spent > 0", tried_index));
  for (const std::string& index : indexes) {
    const std::string rows = fmt::format("state = '{}' AND {}", state, index);
    const std::string test = fmt::format(
        "{} AND {}", state == "dead" && !filter.cause.empty() ? "class <> '' AND state || '' = 'dead'" : rows,
        after_in_queue(tx.dialect(), "$4", "$1"));
    for (const std::string& one : type.empty() ? PAWL_TRY(queues_where(tx, rows)) : std::vector{queue}) {
      if (one.starts_with(job_prefix)) PAWL_TRY(add_page(tx, filter, page, test, one, queue_order, jobs));
    }
  }
  return {};
}

}  // namespace

std::string job_state_sql(std::string_view now) {
  return fmt::format(R"(CASE state WHEN 'leased' THEN 'running' WHEN 'dead' THEN 'incident'
    WHEN 'timer' THEN CASE WHEN run_at <= {} THEN 'ready' WHEN spent > 0 THEN 'retrying' ELSE 'scheduled' END
    ELSE state END)",
                     now);
}

std::string describe(const JobFilter& filter) {
  std::vector<std::string> parts;
  if (!filter.ids.empty()) parts.push_back(fmt::format("id {}", fmt::join(filter.ids, " ")));
  if (!filter.type.empty()) parts.push_back("type " + filter.type);
  if (!filter.key.empty()) parts.push_back("key " + filter.key);
  if (!filter.unique_key.empty()) parts.push_back("unique key " + filter.unique_key);
  if (!filter.state.empty()) parts.push_back("state " + filter.state);
  if (!filter.reason.empty()) parts.push_back("reason " + filter.reason);
  if (!filter.cause.empty()) parts.push_back("cause " + filter.cause);
  if (!filter.definition.empty()) parts.push_back("definition " + filter.definition);
  if (!filter.job_definition.empty()) parts.push_back("job definition " + filter.job_definition);
  if (filter.failed) parts.emplace_back("failed");
  if (filter.incident) parts.emplace_back("incidents");
  if (filter.due_for)
    parts.push_back(*filter.due_for > Duration{} ? "due for " + duration_text(*filter.due_for) : "due");
  return parts.empty() ? "all" : join(parts);
}

Condition matching(const JobFilter& filter, const Tx& tx, Condition condition) {
  condition.sql += " AND job = 1";
  condition.add_ids(filter.ids);
  if (!filter.type.empty()) condition.add("pipeline = {}", queue_of(storable(tx, filter.type)));
  if (!filter.key.empty()) condition.add("{} IN (exclusive_key, unique_key, business_key)", storable(tx, filter.key));
  if (!filter.unique_key.empty()) condition.add("unique_key = {} AND state <> 'done'", storable(tx, filter.unique_key));
  if (!filter.state.empty()) {
    condition.parameters.emplace_back(microseconds_of(tx.now()));
    condition.add(job_state_sql(fmt::format("${}", condition.parameters.size())) + " = {}", storable(tx, filter.state));
  }
  condition.add_reason(filter.reason, tx.dialect());
  if (!filter.cause.empty()) condition.add("cause = {}", printable(filter.cause));
  if (!filter.definition.empty()) condition.add("definition = {}", filter.definition);
  if (!filter.job_definition.empty()) condition.add("job_definition = {}", filter.job_definition);
  if (filter.failed) condition.sql += " AND attempts > 0 AND state <> 'done'";
  if (filter.incident) condition.sql += " AND class <> '' AND state = 'dead'";
  if (filter.due_for) {
    condition.add("state IN ('timer', 'blocked', 'ready') AND run_at <= {}",
                  microseconds_of(tx.now() - *filter.due_for));
  }
  return condition;
}

Result<std::vector<StoredJob>> read_jobs(Tx& tx, const JobFilter& filter, const Page& page) {
  std::vector<StoredJob> jobs;
  if (!filter.ids.empty() || !filter.unique_key.empty()) {
    PAWL_TRY(add_page(tx, filter, page, "id > $1", "", "id", jobs));
    return jobs;
  }
  for (const std::string& state : stored_states(filter)) PAWL_TRY(add_pages_in(tx, filter, page, state, jobs));
  merge_pages(jobs, page);
  return jobs;
}

Result<std::int64_t> count_jobs(Tx& tx, const JobFilter& filter) {
  const Condition condition = matching(filter, tx);
  return PAWL_TRY(tx.value("SELECT count(*) FROM pawl_work WHERE " + condition.sql, condition.parameters)).integer();
}

Result<bool> knows_job_type(Tx& tx, const std::string& type) {
  return !PAWL_TRY(tx.value(R"(SELECT 1 WHERE EXISTS (SELECT 1 FROM pawl_pipelines WHERE name = $1)
                                           OR EXISTS (SELECT 1 FROM pawl_work WHERE pipeline = $1))",
                            {queue_of(storable(tx, type))}))
              .is_null();
}

Result<std::map<std::string, JobCount>> count_by_state(Tx& tx, Duration overdue_after) {
  // One statement, so that a job that is being admitted counts once.
  const Table table = PAWL_TRY(tx.query(fmt::format(R"(
    SELECT pipeline, {}, count(*), count(*) FILTER (WHERE state IN ('timer', 'blocked', 'ready') AND run_at <= $2)
    FROM pawl_work WHERE job = 1 GROUP BY 1, 2
    UNION ALL SELECT 'job:' || type, 'incoming', count(*), 0 FROM pawl_enqueue GROUP BY 1)",
                                                    job_state_sql("$1")),
                                        {microseconds_of(tx.now()), microseconds_of(tx.now() - overdue_after)}));
  std::map<std::string, JobCount> counts;
  for (const Values& row : table.rows) {
    JobCount& count = counts[type_of(row[0].text())];
    count.by_state[row[1].text()] = row[2].integer();
    count.overdue += row[3].integer();
  }
  return counts;
}

}  // namespace pawl::detail
