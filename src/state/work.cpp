#include "state/work.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace pawl::detail {
namespace {

constexpr std::string_view place = R"(CASE
  WHEN job = 1 AND (suspended = 1 OR (SELECT paused FROM pawl_pipelines WHERE name = pipeline) = 1) THEN 'suspended'
  WHEN run_at > $2 AND (job = 1 OR exclusive_key IS NULL) THEN 'timer'
  WHEN exclusive_key IS NOT NULL THEN 'blocked'
  ELSE 'ready' END)";

}  // namespace

std::string work_sql(Dialect dialect, std::string_view sql) {
  const bool sqlite = dialect == Dialect::sqlite;
  return fmt::format(
      fmt::runtime(sql), sqlite ? ")" : " FOR UPDATE SKIP LOCKED))",
      fmt::arg("among", sqlite ? "IN (" : "= ANY (ARRAY("),
      fmt::arg("listed", sqlite ? "IN (SELECT value FROM json_each($1))" : "= ANY (CAST($1 AS bigint[]))"),
      fmt::arg("locking", sqlite ? "" : "FOR UPDATE"), fmt::arg("place", place),
      fmt::arg("history", sqlite ? "substr(coalesce(history, ''), -20000)" : "right(coalesce(history, ''), 20000)"));
}

std::string id_list(Dialect dialect, std::span<const std::int64_t> ids) {
  return fmt::format(fmt::runtime(dialect == Dialect::sqlite ? "[{}]" : "{{{}}}"), fmt::join(ids, ","));
}

Result<std::vector<std::string>> queues_where(Tx& tx, std::string_view test) {
  const std::string sql =
      fmt::format("SELECT pipeline FROM pawl_work WHERE {} AND pipeline > $1 ORDER BY pipeline LIMIT 1", test);
  std::vector<std::string> queues;
  while (true) {
    const Table next = PAWL_TRY(tx.indexed(sql, {queues.empty() ? "" : queues.back()}));
    if (next.rows.empty()) return queues;
    queues.push_back(next.rows[0][0].text());
  }
}

// Given an equality, PostgreSQL may walk all rows by id in the hope of early matches.
std::string after_in_queue(Dialect dialect, std::string_view queue, std::string_view id) {
  if (dialect == Dialect::sqlite) return fmt::format("pipeline = {} AND id > {}", queue, id);
  return fmt::format("pipeline <= {0} AND (pipeline, id) > ({0}, {1})", queue, id);
}

void Condition::add(std::string_view test, Value value) {
  parameters.push_back(std::move(value));
  sql += " AND " + fmt::format(fmt::runtime(test), fmt::format("${}", parameters.size()));
}

void Condition::add_any(std::string_view test, std::span<const std::string> texts) {
  std::vector<std::string> marks;
  for (const std::string& text : texts) {
    parameters.emplace_back(printable(text));
    marks.push_back(fmt::format("${}", parameters.size()));
  }
  if (!marks.empty()) sql += " AND " + fmt::format(fmt::runtime(test), join(marks));
}

void Condition::add_ids(std::span<const std::int64_t> ids) {
  if (!ids.empty()) sql += fmt::format(" AND id IN ({})", fmt::join(ids, ", "));
}

void Condition::add_reason(const std::string& part, Dialect dialect) {
  if (part.empty()) return;
  add(dialect == Dialect::sqlite ? "instr(reason, {}) > 0" : "strpos(reason, {}) > 0", printable(part));
}

}  // namespace pawl::detail
