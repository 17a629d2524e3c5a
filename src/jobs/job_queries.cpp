#include "jobs/job_queries.hpp"

#include <fmt/format.h>

#include <charconv>

#include "core/json_text.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

// One of `job_states`, given the parameter that holds the time. A timer that is due only lacks a runner to notice.
std::string state_sql(std::string_view now) {
  return fmt::format(R"(CASE state WHEN 'leased' THEN 'running' WHEN 'dead' THEN 'incident'
    WHEN 'timer' THEN CASE WHEN run_at <= {} THEN 'ready' WHEN spent > 0 THEN 'retrying' ELSE 'scheduled' END
    ELSE state END)",
                     now);
}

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
          .history = attempts_in(row[12].text())};
}

}  // namespace

std::string describe(const JobFilter& filter) {
  std::vector<std::string> parts;
  if (!filter.ids.empty()) parts.push_back(fmt::format("id {}", fmt::join(filter.ids, " ")));
  if (!filter.type.empty()) parts.push_back("type " + filter.type);
  if (!filter.key.empty()) parts.push_back("key " + filter.key);
  if (!filter.unique_key.empty()) parts.push_back("unique key " + filter.unique_key);
  if (!filter.state.empty()) parts.push_back("state " + filter.state);
  if (!filter.reason.empty()) parts.push_back("reason " + filter.reason);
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
    condition.add(state_sql(fmt::format("${}", condition.parameters.size())) + " = {}", storable(tx, filter.state));
  }
  condition.add_reason(filter.reason, tx.dialect());
  if (filter.failed) condition.sql += " AND attempts > 0 AND state <> 'done'";
  if (filter.incident) condition.sql += " AND class <> '' AND state = 'dead'";
  if (filter.due_for) {
    condition.add("state IN ('timer', 'blocked', 'ready') AND run_at <= {}",
                  microseconds_of(tx.now() - *filter.due_for));
  }
  return condition;
}

Result<std::vector<StoredJob>> read_jobs(Tx& tx, const JobFilter& filter, const Page& page) {
  const Condition condition =
      matching(filter, tx, {.sql = "id > $1", .parameters = {page.after_id, microseconds_of(tx.now()), page.size}});
  const Table table = PAWL_TRY(tx.query(
      fmt::format(R"(
    SELECT id, pipeline, run_at, priority, exclusive_key, unique_key, business_key, {}, attempts, reason, {}
    FROM pawl_work WHERE {} ORDER BY id LIMIT $3)",
                  state_sql("$2"), page.payloads ? "payload, headers, history" : "NULL, NULL, NULL", condition.sql),
      condition.parameters));
  std::vector<StoredJob> jobs;
  jobs.reserve(table.rows.size());
  for (const Values& row : table.rows) jobs.push_back(job_in(row));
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

Result<JobCounts> count_by_state(Tx& tx) {
  // One statement, so that a job that is being admitted counts once.
  const Table table = PAWL_TRY(tx.query(fmt::format(R"(
    SELECT pipeline, {}, count(*) FROM pawl_work WHERE job = 1 GROUP BY 1, 2
    UNION ALL SELECT 'job:' || type, 'incoming', count(*) FROM pawl_enqueue GROUP BY 1)",
                                                    state_sql("$1")),
                                        {microseconds_of(tx.now())}));
  JobCounts counts;
  for (const Values& row : table.rows) counts[type_of(row[0].text())][row[1].text()] = row[2].integer();
  return counts;
}

}  // namespace pawl::detail
