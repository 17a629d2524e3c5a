#include "verify/records.hpp"

#include <fmt/core.h>

#include "codec/decoder.hpp"
#include "core/text.hpp"
#include "engine/assembly.hpp"
#include "engine/logs.hpp"
#include "log/scan.hpp"
#include "state/migrations.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t sample_bytes_max = std::size_t{256} << 20U;
constexpr Instant first_time = std::chrono::sys_days{std::chrono::year{2000} / 1 / 1};

Failure too_large() {
  return fatal(fmt::format("the sample takes more than {} of memory; lower --limit", size_text(sample_bytes_max)));
}

// One more than the limit has been read, if there is one.
Records cut_to(Records records, std::size_t limit) {
  Batch& batch = *records.batch;
  records.cut = batch.size() > limit;
  if (records.cut) batch.entries.resize(limit);
  return records;
}

Result<> add_topic(TopicLog& log, const std::string& topic, std::size_t most, Batch& batch) {
  return scan_topic(log, PAWL_TRY(plan_scan(log, {.topic = topic})), [&](std::span<const LogRun> runs) -> Result<bool> {
    for (const LogRun& run : runs) {
      batch.shards.push_back({.name = run.partition.name(), .partition = run.partition.number});
      for (const LogRecord& record : run.records) {
        batch.add({.raw = kept_in(batch.arena, record.value).text(),
                   .key = kept_in(batch.arena, record.key),
                   .headers = batch.arena.copy(record.headers),
                   .time = record.time,
                   .offset = record.offset,
                   .shard = static_cast<std::uint32_t>(batch.shards.size() - 1),
                   .deleted = record.value.is_null()});
      }
    }
    if (batch.arena.size() > sample_bytes_max) return too_large();
    return batch.size() < most;
  });
}

// It only reads the user's store, and neither makes nor upgrades one.
Result<Records> from_stored_topics(const Settings& settings, const TopicSource& source, std::size_t limit) {
  Records records;
  if (!is_postgres(settings.store) && !stat_file(store_address(settings))) return records;
  const std::unique_ptr<Store> store = open_store(settings, 15s);
  if (PAWL_TRY(transact(*store->connect(), Access::read, store_version)) < latest_store_version()) return records;
  const std::unique_ptr<TopicLog> log = open_log(settings, *store);
  for (const std::string& topic : source.topics) {
    if (PAWL_TRY(log->count_partitions(topic))) PAWL_TRY(add_topic(*log, topic, limit + 1, *records.batch));
  }
  return cut_to(std::move(records), limit);
}

void pose_as_topic(Batch& batch, const std::string& topic) {
  for (Shard& shard : batch.shards) {
    shard.name = PartitionId{.topic = topic}.name();
    shard.partition = 0;
  }
  for (Row row = 0; row < batch.size(); ++row) {
    batch.entries[row].offset = row;
    batch.entries[row].time = Cell{microseconds_of(first_time + (row * 1s))};
  }
}

void add_keys(Batch& batch, ReadOptions options, const std::string& pointer) {
  const BatchPtr keys = decoded(batch, {.fields = {{.name = "key", .from = pointer}},
                                        .decoding = std::move(options.decoding),
                                        .limits = options.limits});
  for (Row row = 0; row < batch.size(); ++row) {
    if (!keys->faults.contains(row) && !keys->cell(row, 0).is_null())
      batch.entries[row].key = Cell{batch.arena.copy(keys->cell(row, 0).text())};
  }
}

}  // namespace

Result<Records> read_records(const FileOptions& options, std::size_t limit) {
  Records records;
  Batch& batch = *records.batch;
  for (std::int64_t partition = 0; const FoundFile& file : PAWL_TRY(options.find())) {
    if (batch.size() > limit) break;
    const std::unique_ptr<OpenFile> open = PAWL_TRY(OpenFile::open(options, file.name));
    PAWL_TRY(open->reader.adopt({.shard = printable(file.name), .partition = partition++, .path = file.name}));
    Reading reading = Reading::more;
    while (reading == Reading::more && batch.size() <= limit) {
      reading = PAWL_TRY(open->reader.read(batch, {.records = limit + 1, .bytes = sample_bytes_max}, Ending::drain));
      if (batch.arena.size() > sample_bytes_max) return too_large();
    }
    const std::optional<std::string> unfinished = reading == Reading::more ? std::nullopt : open->reader.unfinished();
    if (unfinished) return fatal(*unfinished);
  }
  return cut_to(std::move(records), limit);
}

Result<Records> sample_for(const Settings& settings, const Pipeline& pipeline, const SampleChoice& choice) {
  const auto* file = std::get_if<FileSource>(&pipeline.source);
  const auto* topic = std::get_if<TopicSource>(&pipeline.source);
  if (choice.file.empty()) {
    Records own;
    if (file != nullptr && file->file != "-")
      own = PAWL_TRY(read_records(file_options(settings, pipeline, *file), choice.limit));
    if (topic != nullptr && !uses_kafka(settings) && settings.schema_registry.url.empty())
      own = PAWL_TRY(from_stored_topics(settings, *topic, choice.limit));
    if (own.batch->size() > 0) return own;
    return fatal(fmt::format(
        "\"{}\" has no records at hand; give a file of some, as in `pawl verify sample.jsonl`{}", pipeline.name,
        topic == nullptr
            ? ""
            : fmt::format(". `pawl topic consume {} --drain --limit 1000` prints one", topic->topics.front())));
  }
  FileOptions options = file_options(settings, pipeline, {.file = choice.file});
  options.directory = ".";
  Records records = PAWL_TRY(read_records(options, choice.limit));
  if (records.batch->size() == 0) {
    return fatal(fmt::format("{}: {}", printable(choice.file),
                             PAWL_TRY(options.find()).empty() ? "there is no such file" : "it has no records"));
  }
  if (topic != nullptr) pose_as_topic(*records.batch, topic->topics.front());
  if (!choice.key.empty()) add_keys(*records.batch, options.read, choice.key);
  return records;
}

void lend_record(const Batch& from, Row row, Batch& to) {
  const Row copy = to.add(from.entries[row]);
  if (const auto fault = from.faults.find(row); fault != from.faults.end()) to.fail(copy, fault->second.error);
}

BatchPtr decoded(const Batch& records, const ReadOptions& options) {
  auto batch = std::make_unique<Batch>();
  batch->shards = records.shards;
  for (Row row = 0; row < records.size(); ++row) lend_record(records, row, *batch);
  make_decoder(options)->decode(*batch);
  return batch;
}

}  // namespace pawl::detail
