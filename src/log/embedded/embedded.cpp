#include "log/embedded/embedded.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "core/units.hpp"
#include "log/embedded/clients.hpp"
#include "log/embedded/tables.hpp"

namespace pawl::detail {
namespace {

constexpr int partitions_max = 10'000;

// The columns retention, retention_bytes and compact.
Values policy_of(const Topic& topic) {
  return {topic.retention && *topic.retention != Duration::max() ? topic.retention->count() : Value{},
          topic.retention_bytes && *topic.retention_bytes < INT64_MAX ? *topic.retention_bytes : Value{},
          topic.compact ? 1 : 0};
}

// Times need not rise with offsets, so the batches are searched in order, by their latest time.
Result<std::int64_t> offset_at(Tx& tx, const PartitionId& partition, std::int64_t time) {
  const Head head = PAWL_TRY(read_head(tx, PAWL_TRY(key_of(tx, partition))));
  for (std::int64_t from = head.range.first; from < head.range.end;) {
    const Value first = PAWL_TRY(tx.indexed(R"(
      SELECT min(first_offset) FROM (
        SELECT first_offset FROM pawl_log WHERE topic = $1 AND part = $2 AND last_offset >= $3 AND latest_time >= $4
        ORDER BY last_offset LIMIT 1) AS found)",
                                            {head.key.topic, head.key.part, from, time}))
                            .rows.at(0)[0];
    if (first.is_null()) break;
    const std::vector<PackedBatch> batches = PAWL_TRY(read_batches(tx, head.key, std::max(from, first.integer()), {}));
    if (batches.empty()) break;
    Arena arena;
    std::vector<LogRecord> records;
    PAWL_TRY(unpack(batches[0], partition, from, arena, records));
    for (const LogRecord& record : records) {
      if (record.time.integer() >= time) return record.offset;
    }
    from = batches[0].last + 1;
  }
  return head.range.end;
}

class EmbeddedLog final : public TopicLog {
 public:
  explicit EmbeddedLog(Store& store) : store_{store}, connection_{store.connect()} {}

  Result<bool> create(const Topic& topic) override {
    return transact(*connection_, Access::write, [&](Tx& tx) { return create_topic(tx, topic); });
  }

  Result<std::map<std::string, int>> topics() override {
    std::map<std::string, int> counts;
    for (const StoredTopic& topic : PAWL_TRY(transact(*connection_, Access::read, read_topics)))
      counts[topic.settings.name] = *topic.settings.partitions;
    return counts;
  }

  Result<std::optional<int>> count_partitions(const std::string& topic) override {
    const auto found = PAWL_TRY(transact(*connection_, Access::read, [&](Tx& tx) { return find_topic(tx, topic); }));
    return found ? found->settings.partitions : std::nullopt;
  }

  Result<Topic> describe(const std::string& topic) override {
    return PAWL_TRY(transact(*connection_, Access::read, [&](Tx& tx) { return existing_topic(tx, topic); })).settings;
  }

  Result<std::vector<OffsetRange>> ranges(std::span<const PartitionId> partitions) override {
    return transact(*connection_, Access::read, [&](Tx& tx) -> Result<std::vector<OffsetRange>> {
      std::map<std::string, std::vector<Head>> heads;
      std::vector<OffsetRange> ranges;
      for (const PartitionId& partition : partitions) {
        std::vector<Head>& of_topic = heads[partition.topic];
        if (static_cast<std::size_t>(partition.number) >= of_topic.size()) {
          const std::int64_t id = PAWL_TRY(key_of(tx, partition)).topic;
          of_topic = PAWL_TRY(read_heads(tx, id, id));
        }
        if (partition.number >= std::ssize(of_topic)) return lost_head();
        ranges.push_back(of_topic[partition.number].range);
      }
      return ranges;
    });
  }

  Result<std::vector<std::int64_t>> offsets_at(std::span<const PartitionId> partitions, Instant time) override {
    return transact(*connection_, Access::read, [&](Tx& tx) -> Result<std::vector<std::int64_t>> {
      std::vector<std::int64_t> offsets;
      for (const PartitionId& partition : partitions)
        offsets.push_back(PAWL_TRY(offset_at(tx, partition, microseconds_of(time))));
      return offsets;
    });
  }

  Result<std::unique_ptr<LogReader>> reader() override { return make_embedded_reader(*connection_); }

  Result<std::unique_ptr<Producer>> producer(std::function<void()> wake) override {
    return make_embedded_producer(store_.connect(), std::move(wake));
  }

 private:
  Store& store_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace

std::unique_ptr<TopicLog> open_embedded_log(Store& store) { return std::make_unique<EmbeddedLog>(store); }

Result<bool> create_topic(Tx& tx, const Topic& topic) {
  if (!is_topic_name(topic.name)) return fatal(fmt::format("\"{}\" cannot name a topic", printable(topic.name, 300)));
  const int partitions = topic.partitions.value_or(1);
  if (partitions < 1 || partitions > partitions_max) {
    return fatal(
        fmt::format("topic \"{}\": a topic in the store has 1 to {} partitions", topic.name, grouped(partitions_max)));
  }
  PAWL_TRY(tx.lock("topics"));
  Values columns = policy_of(topic);
  columns.insert(columns.end(), {topic.name, partitions});
  const Value id = PAWL_TRY(tx.value(R"(
    INSERT INTO pawl_topics (retention, retention_bytes, compact, name, partitions) VALUES ($1, $2, $3, $4, $5)
    ON CONFLICT (name) DO NOTHING RETURNING id)",
                                     columns));
  if (id.is_null()) return false;
  std::vector<Values> heads;
  for (int part = 0; part < partitions; ++part) heads.push_back({id, part});
  PAWL_TRY(tx.insert("pawl_partitions (topic, part)", heads));
  return true;
}

Result<> declare_topics(Tx& tx, std::span<const Topic> declared) {
  for (const Topic& topic : declared) {
    const std::optional<StoredTopic> stored = PAWL_TRY(find_topic(tx, topic.name));
    Values columns = policy_of(topic);
    if (stored ? policy_of(stored->settings) == columns : PAWL_TRY(create_topic(tx, topic))) continue;
    PAWL_TRY(tx.lock("topics"));
    columns.emplace_back(topic.name);
    PAWL_TRY(tx.execute("UPDATE pawl_topics SET retention = $1, retention_bytes = $2, compact = $3 WHERE name = $4",
                        columns));
  }
  return {};
}

}  // namespace pawl::detail
