#include "codec/json.hpp"
#include "core/nullable.hpp"
#include "ops/forms.hpp"

namespace pawl::detail {
namespace {

Facts with(Reasons reasons, Facts facts) {
  if (reasons == Reasons::left_out) std::erase_if(facts, [](const auto& fact) { return fact.first == "reason"; });
  return facts;
}

}  // namespace

Facts facts_of(const DeadLetter& letter, Reasons reasons) {
  return with(reasons, {{"id", letter.id},
                        {"pipeline", letter.pipeline},
                        {"class", letter.failure_class},
                        {"reason", letter.reason},
                        {"cause", letter.cause},
                        {"origin", letter.origin},
                        {"attempts", letter.attempts},
                        {"file", or_null(letter.file)},
                        {"line", letter.file.empty() ? Value{} : letter.line},
                        {"topic", or_null(letter.topic)},
                        {"group", or_null(letter.group)},
                        {"partition", letter.partition},
                        {"offset", letter.message.offset},
                        {"first_failure", timestamp_text(letter.first_failure)},
                        {"last_failure", timestamp_text(letter.last_failure)},
                        {"trace_id", or_null(letter.trace_id)},
                        {"version", letter.version},
                        {"replayable", letter.replayable},
                        {"queued", letter.queued}});
}

Facts facts_of(const StoredJob& job, Reasons reasons) {
  return with(reasons, {{"id", job.id},
                        {"type", job.job.type},
                        {"state", job.state},
                        {"priority", job.job.priority},
                        {"run_at", timestamp_text(job.job.run_at.value_or(Instant{}))},
                        {"exclusive_key", or_null(job.job.exclusive_key)},
                        {"unique_key", or_null(job.job.unique_key)},
                        {"business_key", or_null(job.job.business_key)},
                        {"attempts", job.attempts},
                        {"reason", or_null(job.reason)},
                        {"cause", or_null(job.cause)}});
}

std::string history_json(const std::vector<FailedAttempt>& history, Reasons reasons) {
  std::vector<std::string> items;
  for (const auto& [attempt, time, reason] : history) {
    items.push_back(
        facts_json(with(reasons, {{"attempt", attempt}, {"time", timestamp_text(time)}, {"reason", reason}})).text());
  }
  return json_array(items);
}

JsonObject facts_json(const Facts& facts) {
  JsonObject object;
  for (const auto& [name, value] : facts) object.add(name, value);
  return object;
}

JsonObject json_of(const CauseGroup& group, SetAside what) {
  JsonObject object;
  object.add(what == SetAside::incidents ? "type" : "pipeline", group.owner).add("class", group.failure_class);
  object.add("cause", group.cause).add("count", group.count).add("queued", group.queued);
  object.add("first_failure", timestamp_text(group.first_failure));
  return object.add("last_failure", timestamp_text(group.last_failure));
}

JsonObject row_json(const Table& table, const Values& row) {
  JsonObject object;
  for (std::size_t i = 0; i < row.size(); ++i) object.add(table.columns[i], row[i]);
  return object;
}

std::vector<std::string> rows_json(const Table& table) {
  std::vector<std::string> objects;
  for (const Values& row : table.rows) objects.push_back(row_json(table, row).text());
  return objects;
}

void add_bytes(JsonObject& object, const std::string& name, const std::optional<std::string>& bytes) {
  object.add(name, bytes);
  if (bytes && !is_utf8(*bytes)) object.add(name + "_hex", Bytes{*bytes});
}

}  // namespace pawl::detail
