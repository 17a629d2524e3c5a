#include "state/dead_letters.hpp"

#include <fmt/format.h>

#include "core/json_text.hpp"
#include "core/origin.hpp"
#include "core/text.hpp"
#include "state/turns.hpp"

namespace pawl::detail {
namespace {

std::optional<std::string> text_or_none(const Value& value) {
  return value.is_null() ? std::nullopt : std::optional{value.text()};
}

DeadLetter dead_letter_in(const Values& row) {
  DeadLetter letter{.id = row[0].integer(),
                    .pipeline = row[1].text(),
                    .failure_class = row[2].text(),
                    .reason = row[3].text(),
                    .cause = row[22].text(),
                    .file = row[5].text(),
                    .line = row[6].integer(),
                    .topic = std::string{topic_in(row[4].text())},
                    .group = row[21].text(),
                    .partition = row[7].integer(),
                    .message = {.offset = row[8].integer(),
                                .value = text_or_none(row[9]),
                                .key = text_or_none(row[10]),
                                .headers = unpack_pairs(row[11].text())},
                    .attempts = row[13].integer(),
                    .first_failure = instant_of(row[14].integer()),
                    .last_failure = instant_of(row[15].integer()),
                    .trace_id = row[16].text(),
                    .version = row[17].text(),
                    .replayable = row[18].integer() != 0,
                    .queued = row[19].text() != "dead"};
  if (!row[12].is_null()) letter.message.time = instant_of(row[12].integer());
  letter.origin = origin_text(row[4].text(), letter.message.offset, letter.file, letter.line, row[20].integer());
  return letter;
}

// One whose replay has to wait holds the turn of its key.
Result<std::int64_t> remove(Tx& tx, const Condition& condition) {
  PAWL_TRY(lock_turns(tx));
  const Table gone = PAWL_TRY(
      tx.query("DELETE FROM pawl_work WHERE " + condition.sql + " RETURNING exclusive_key", condition.parameters));
  PAWL_TRY(pass_turns(tx, keys_in(gone)));
  return std::ssize(gone.rows);
}

}  // namespace

std::string describe(const DeadLetterFilter& filter) {
  std::vector<std::string> parts;
  if (!filter.ids.empty()) parts.push_back(fmt::format("id {}", fmt::join(filter.ids, " ")));
  if (!filter.pipeline.empty()) parts.push_back("pipeline " + filter.pipeline);
  if (!filter.failure_class.empty()) parts.push_back("class " + filter.failure_class);
  if (!filter.reason.empty()) parts.push_back("reason " + filter.reason);
  if (!filter.cause.empty()) parts.push_back("cause " + filter.cause);
  return parts.empty() ? "all" : join(parts);
}

Condition matching(const DeadLetterFilter& filter, Dialect dialect) {
  Condition condition{.sql = "class <> '' AND job = 0"};
  if (!filter.pipeline.empty()) condition.add("pipeline = {}", printable(filter.pipeline));
  if (!filter.failure_class.empty()) condition.add("class = {}", printable(filter.failure_class));
  condition.add_reason(filter.reason, dialect);
  if (!filter.cause.empty()) condition.add("cause = {}", printable(filter.cause));
  condition.add_ids(filter.ids);
  return condition;
}

Result<> forget_dead_letters(Tx& tx, const std::string& pipeline, const std::string& shard) {
  PAWL_TRY(remove(tx, {.sql = "pipeline = $1 AND class <> '' AND shard = $2", .parameters = {pipeline, shard}}));
  return {};
}

Result<std::vector<DeadLetter>> read_dead_letters(Tx& tx, const DeadLetterFilter& filter, const Page& page) {
  DeadLetterFilter rest = filter;
  rest.pipeline.clear();
  Condition condition = matching(rest, tx.dialect());
  const std::size_t first = condition.parameters.size() + 1;
  condition.parameters.insert(condition.parameters.end(), {"", page.after_id, page.size});
  const std::string sql = fmt::format(
      R"(
    SELECT id, pipeline, class, reason, shard, file, line, part, record_offset, {}, record_key, headers, record_time,
           attempts, first_failed_at, last_failed_at, trace_id, version, replayable, state, call_number, consumer_group,
           cause
    FROM pawl_work WHERE {} AND {} ORDER BY {} LIMIT ${})",
      page.payloads ? "payload" : "NULL", condition.sql,
      after_in_queue(tx.dialect(), fmt::format("${}", first), fmt::format("${}", first + 1)), queue_order, first + 2);
  std::vector<DeadLetter> letters;
  for (const std::string& pipeline :
       filter.pipeline.empty() ? PAWL_TRY(queues_where(tx, "class <> ''")) : std::vector{printable(filter.pipeline)}) {
    if (pipeline.starts_with(job_prefix)) continue;
    condition.parameters[first - 1] = pipeline;
    const Table table =
        PAWL_TRY(filter.ids.empty() ? tx.indexed(sql, condition.parameters) : tx.query(sql, condition.parameters));
    for (const Values& row : table.rows) letters.push_back(dead_letter_in(row));
  }
  merge_pages(letters, page);
  return letters;
}

Result<std::int64_t> count_dead_letters(Tx& tx, const DeadLetterFilter& filter) {
  const Condition condition = matching(filter, tx.dialect());
  return PAWL_TRY(tx.value("SELECT count(*) FROM pawl_work WHERE " + condition.sql, condition.parameters)).integer();
}

Result<std::string> csv_header_of(Tx& tx, std::int64_t id) {
  return PAWL_TRY(tx.value("SELECT csv_header FROM pawl_work WHERE id = $1", {id})).text();
}

Result<std::int64_t> queue_replay(Tx& tx, const DeadLetterFilter& filter) {
  const Condition condition = matching(filter, tx.dialect());
  return tx.execute(R"(UPDATE pawl_work SET state = CASE state WHEN 'dead' THEN 'ready' ELSE state END,
                         retry_id = CASE state WHEN 'dead' THEN NULL ELSE retry_id END
                       WHERE replayable = 1 AND )" +
                        condition.sql,
                    condition.parameters);
}

Result<std::int64_t> discard_dead_letters(Tx& tx, const DeadLetterFilter& filter) {
  return remove(tx, matching(filter, tx.dialect()));
}

}  // namespace pawl::detail
