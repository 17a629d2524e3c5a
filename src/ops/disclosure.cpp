#include "ops/disclosure.hpp"

#include <fmt/core.h>

#include "codec/csv.hpp"
#include "core/nullable.hpp"
#include "core/secrets.hpp"
#include "engine/edges.hpp"
#include "ops/forms.hpp"
#include "ops/redaction.hpp"
#include "ops/work/dead_letter_actions.hpp"
#include "ops/work/job_actions.hpp"
#include "ops/work/process_queries.hpp"

namespace pawl::detail {
namespace {

JsonObject shown(Redaction& redaction, const Message& message, const std::string& reason) {
  const std::optional<std::string> payload = message.value ? redaction.payload(*message.value) : std::nullopt;
  JsonObject object;
  object.add_json("headers", without_secrets(headers_to_json(redaction.headers(message.headers))));
  object.add("key", message.key ? redaction.text(*message.key) : Value{});
  add_bytes(object, "payload", payload ? std::optional{without_secrets(*payload)} : std::nullopt);
  object.add("withheld", message.value && !payload ? "it is not JSON, so `redact` cannot be applied to it" : Value{});
  return object.add("reason", or_null(redaction.text(reason)));
}

// A value that cannot be unpacked stays as it is.
void unpack(const Settings& settings, const Decoding& decoding, Message& message) {
  const auto unpacker = make_unpacker(packing_for(settings, decoding.format, decoding.schema, Limits{}.nesting));
  if (!unpacker || !message.value) return;
  Batch batch;
  batch.shards.emplace_back();
  const Row row =
      batch.add({.raw = batch.arena.copy(*message.value), .headers = batch.arena.copy(pack_pairs(message.headers))});
  if (const auto json = unpacker->unpack(batch, row).value_or(std::nullopt)) message.value = *json;
}

// So does a row whose cells do not match the header, since nobody knows which is which.
void name_cells(const std::string& header, const ReadOptions& read, std::string& row) {
  CellSplitter splitter{read.limits.columns};
  const Result<std::vector<std::string>> names = header_names(header, read);
  const Result<CellSplitter::Cells> cells = splitter.split(row, CsvDialect::of(header));
  if (!names || !cells || names->size() != cells->size()) return;
  JsonObject object;
  for (std::size_t i = 0; i < names->size(); ++i) object.add((*names)[i], (*cells)[i]);
  row = object.text();
}

}  // namespace

Result<JsonObject> disclose_dead_letter(Desk& desk, std::int64_t id) {
  const std::vector<DeadLetter> found = PAWL_TRY(page_of_dead_letters(desk, {.ids = {id}}, {}));
  if (found.empty()) return missing(fmt::format("dead letter {}", id));
  DeadLetter letter = found.front();
  const std::string header = PAWL_TRY(desk.transact(Access::read, [id](Tx& tx) { return csv_header_of(tx, id); }));
  PAWL_TRY(
      audit_afterwards(desk, {.action = "dlq show", .target = fmt::format("id {}", id), .detail = "saw the payload"}));
  const Pipeline* pipeline = desk.find(letter.pipeline);
  if (!header.empty() && letter.message.value) {
    name_cells(header, pipeline != nullptr ? ReadOptions::of(*pipeline) : ReadOptions{}, *letter.message.value);
  } else if (pipeline != nullptr) {
    unpack(desk.settings(), pipeline->decoding, letter.message);
  }
  Redaction redaction{desk.settings().redact};
  return shown(redaction, letter.message, letter.reason);
}

Result<JsonObject> disclose_job(Desk& desk, std::int64_t id) {
  const JobFilter filter{.ids = {id}};
  std::vector<StoredJob> found = PAWL_TRY(PAWL_TRY(open_jobs(desk, filter)).page(filter, {}));
  if (found.empty()) return missing(fmt::format("job {}", id));
  PAWL_TRY(audit_afterwards(desk, {.action = "job show", .target = describe(filter), .detail = "saw the payload"}));
  StoredJob& stored = found.front();
  Redaction redaction{desk.settings().redact};
  JsonObject object = shown(redaction, {.value = stored.job.payload, .headers = stored.job.headers}, stored.reason);
  for (FailedAttempt& attempt : stored.history) attempt.reason = redaction.text(attempt.reason);
  return object.add_json("history", history_json(stored.history));
}

Result<JsonObject> disclose_variables(Desk& desk, const std::string& instance) {
  const std::string variables = plain_json(PAWL_TRY(describe_instance(desk, instance)).variables);
  PAWL_TRY(audit_afterwards(desk, {.action = "process show", .target = instance, .detail = "saw the variables"}));
  Redaction redaction{desk.settings().redact};
  return shown(redaction, {.value = variables}, "");
}

Result<JsonObject> disclose_record(Desk& desk, const PartitionId& partition, std::int64_t offset) {
  const std::string origin = fmt::format("{}@{}", partition.name(), offset);
  std::optional<Message> message;
  PAWL_TRY(visit_records(*PAWL_TRY(open_topics(desk)).log, partition, offset, 1, [&](const LogRecord& record) {
    if (record.offset == offset)
      message = {.value = copy_of(record.value), .key = copy_of(record.key), .headers = unpack_pairs(record.headers)};
  }));
  if (!message) return missing("record " + origin);
  PAWL_TRY(audit_afterwards(desk, {.action = "topic consume", .target = origin, .detail = "saw the payload"}));
  Decoding decoding;
  for (const Pipeline& pipeline : desk.settings().pipelines) {
    if (source_reading(pipeline, partition.topic) != nullptr) decoding = pipeline.decoding;
  }
  unpack(desk.settings(), decoding, *message);
  Redaction redaction{desk.settings().redact};
  return shown(redaction, *message, "");
}

Result<ViewDiff> disclose_diff(Desk& desk, const DiffChoice& choice) {
  ViewDiff diff = PAWL_TRY(diff_view(desk, choice));
  Comparison& tables = diff.tables;
  PAWL_TRY(audit_afterwards(
      desk, {.action = "view diff",
             .target = choice.view,
             .detail = fmt::format("saw {} rows of {} and {}", tables.samples.size(), diff.old, diff.next)}));
  Redaction redaction{desk.settings().redact};
  const auto hide = [&redaction](const std::vector<std::string>& columns, Values& row) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string text = row[i].text();
      if (redaction.hides(columns[i])) {
        row[i] = Redaction::mask;
      } else if (text.starts_with('{') || text.starts_with('[')) {
        row[i] = redaction.payload(text).value_or(text);
      }
    }
  };
  for (auto& [key, old, next] : tables.samples) {
    hide(tables.key, key);
    if (old) hide(tables.others, *old);
    if (next) hide(tables.others, *next);
  }
  std::erase_if(tables.sums, [&redaction](const ColumnSum& sum) { return redaction.hides(sum.column); });
  return diff;
}

}  // namespace pawl::detail
