#include "ops/work/dead_letter_import.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/lookups.hpp"
#include "core/json_text.hpp"
#include "core/origin.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "handlers/header_text.hpp"
#include "log/failure_headers.hpp"
#include "log/scan.hpp"
#include "ops/topics/topics.hpp"
#include "state/checkpoints.hpp"
#include "state/imported_letters.hpp"

namespace pawl::detail {
namespace {

const std::string importer_name = "dlq:import";  // Of its checkpoints. No pipeline's name has a colon.

std::string fingerprint_of(const LogRecord& record) {
  return std::to_string(hash64(record.value.text(), hash64(record.headers, record.time.integer())));
}

// Without its pipeline. If the headers give no origin, its place in the dead-letter topic stands in.
DeadLetter letter_of(const PartitionId& partition, const LogRecord& record, Instant now) {
  Message message{.offset = record.offset,
                  .value = copy_of(record.value),
                  .key = copy_of(record.key),
                  .headers = unpack_pairs(record.headers)};
  if (!record.time.is_null()) message.time = instant_of(record.time.integer());
  const Provenance told = take_failure_headers(message.headers);
  const bool placed = is_topic_name(told.topic) && told.partition && told.offset;
  const bool classed =
      told.failure_class == "reject" || told.failure_class == "conflict" || told.failure_class == "retry";
  const std::string trace = find_header(message.headers, "traceparent").value_or("");
  DeadLetter letter{.failure_class = classed             ? told.failure_class
                                     : told.attempts > 1 ? "retry"
                                                         : "reject",
                    .reason = told.reason.empty() ? "its headers do not say why it failed" : printable(told.reason),
                    .topic = placed ? told.topic : partition.topic,
                    .group = printable(told.group, 300),
                    .partition = placed ? *told.partition : partition.number,
                    .attempts = std::max<std::int64_t>(told.attempts, 1),
                    .last_failure = told.last_failure.value_or(message.time.value_or(now)),
                    .trace_id = is_traceparent(trace) ? trace.substr(3, 32) : ""};
  letter.first_failure = told.first_failure.value_or(letter.last_failure);
  if (placed) message.offset = *told.offset;
  if (told.time) message.time = told.time;
  letter.message = std::move(message);
  return letter;
}

// Of those that read its topic, the one with its group or else the only one; or else the only pipeline there is.
const Pipeline* owner_of(const DeadLetter& letter, const std::vector<Pipeline>& pipelines) {
  std::vector<const Pipeline*> readers;
  for (const Pipeline& pipeline : pipelines) {
    if (source_reading(pipeline, letter.topic) == nullptr) continue;
    if (group_of(pipeline) == letter.group) return &pipeline;
    readers.push_back(&pipeline);
  }
  if (readers.size() == 1) return readers.front();
  return pipelines.size() == 1 ? &pipelines.front() : nullptr;
}

// Moves each partition's start to its checkpoint, unless the record before that shows that the topic was made anew.
Result<> resume(TopicLog& log, const std::vector<Checkpoint>& checkpoints, Scan& scan) {
  Scan lasts;
  std::map<PartitionId, std::string> fingerprints;
  for (const auto& [partition, range] : scan) {
    const auto found = std::ranges::find(checkpoints, partition.name(), &Checkpoint::shard);
    if (found == checkpoints.end() || found->next <= range.first || found->next > range.end) continue;
    lasts[partition] = {.first = found->next - 1, .end = found->next};
    fingerprints[partition] = found->detail;
  }
  PAWL_TRY(scan_topic(log, lasts, [&](std::span<const LogRun> runs) -> Result<bool> {
    for (const LogRun& run : runs) {
      if (!run.records.empty() && fingerprint_of(run.records[0]) != fingerprints[run.partition])
        lasts.erase(run.partition);
    }
    return true;
  }));
  for (const auto& [partition, last] : lasts) scan[partition].first = last.end;
  return {};
}

class Import {
 public:
  Import(Desk& desk, const ImportChoice& choice) : desk_{desk}, choice_{choice}, fence_{importer_name, choice.topic} {}

  Result<Imported> run(TopicLog& log) {
    Scan scan = PAWL_TRY(plan_scan(log, {.topic = choice_.topic, .start = choice_.start.value_or(Edge::earliest)}));
    const auto checkpoints = PAWL_TRY(desk_.transact(Access::write, [&](Tx& tx) -> Result<std::vector<Checkpoint>> {
      PAWL_TRY(fence_.take(tx, true));
      return load_checkpoints(tx, importer_name);
    }));
    if (!choice_.start) PAWL_TRY(resume(log, checkpoints, scan));
    PAWL_TRY(scan_topic(log, scan, [this](std::span<const LogRun> runs) -> Result<bool> {
      if (!runs.empty()) PAWL_TRY(take(runs));
      return true;
    }));
    return imported_;
  }

 private:
  Result<> take(std::span<const LogRun> runs) {
    std::vector<DeadLetter> letters;
    const auto added =
        PAWL_TRY(desk_.transact(Access::write, [&](Tx& tx) -> Result<std::map<std::string, std::int64_t>> {
          if (PAWL_TRY(fence_.hold(tx)) == Hold::lost)
            return failure(Outcome::retry, fmt::format("another import of \"{}\" has taken over", choice_.topic));
          letters.clear();
          for (const LogRun& run : runs) PAWL_TRY(collect(tx, run, letters));
          auto counts = PAWL_TRY(importer_.add(tx, letters));
          for (const auto& [pipeline, count] : counts) {
            const Deed deed{
                .action = "dlq import", .target = choice_.topic, .detail = fmt::format("{} for {}", count, pipeline)};
            if (count > 0) PAWL_TRY(audit(tx, desk_.actor(), deed));
          }
          return counts;
        }));
    fence_.committed();
    imported_.held += std::ssize(letters);
    for (const auto& [pipeline, count] : added) {
      if (count > 0) imported_.added[pipeline] += count;
      imported_.held -= count;
    }
    return {};
  }

  Result<> collect(Tx& tx, const LogRun& run, std::vector<DeadLetter>& letters) const {
    if (run.records.empty()) return {};
    for (const LogRecord& record : run.records) {
      DeadLetter& letter = letters.emplace_back(letter_of(run.partition, record, tx.now()));
      const Pipeline* pipeline =
          choice_.pipeline.empty() ? owner_of(letter, desk_.settings().pipelines) : desk_.find(choice_.pipeline);
      if (pipeline == nullptr) {
        return fatal(fmt::format("{}: its headers do not tell which pipeline it is for; name one with --pipeline",
                                 position_text(run.partition.name(), record.offset, 0)));
      }
      if (source_reading(*pipeline, choice_.topic) != nullptr) {
        return fatal(fmt::format("pipeline \"{}\" reads \"{}\" itself; name the topic that holds its dead letters",
                                 pipeline->name, choice_.topic));
      }
      letter.pipeline = pipeline->name;
    }
    const LogRecord& last = run.records.back();
    return save_checkpoint(tx, importer_name,
                           {.shard = run.partition.name(),
                            .partition = run.partition.number,
                            .next = last.offset + 1,
                            .detail = fingerprint_of(last)});
  }

  Desk& desk_;
  const ImportChoice& choice_;
  Fence fence_;
  LetterImporter importer_;
  Imported imported_;
};

}  // namespace

Result<Imported> import_dead_letters(Desk& desk, TopicLog& log, const ImportChoice& choice) {
  if (!choice.pipeline.empty() && desk.find(choice.pipeline) == nullptr) return desk.unknown_pipeline(choice.pipeline);
  return Import{desk, choice}.run(log);
}

}  // namespace pawl::detail
