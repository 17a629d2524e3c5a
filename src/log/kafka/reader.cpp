#include "log/kafka/reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/batch.hpp"
#include "log/kafka/admin.hpp"

namespace pawl::detail {
namespace {

// Not reading is the backpressure: librdkafka pauses its fetches while its queue is full, and drops nothing. Its own
// pause, seek and batch calls skip or repeat offsets in 2.0, so none of them is used.
class KafkaReader final : public LogReader {
 public:
  explicit KafkaReader(KafkaClient& client)
      : client_{client},
        queue_{rd_kafka_queue_new(client.handle())},
        oversleeps_{!client.number("fetch.queue.backoff.ms")},
        queue_records_{client.number("queued.min.messages").value_or(0)},
        queue_bytes_{client.number("queued.max.messages.kbytes").value_or(0) * 1000} {}
  KafkaReader(const KafkaReader&) = delete;
  KafkaReader& operator=(const KafkaReader&) = delete;
  ~KafkaReader() override {
    while (!cursors_.empty()) stop(PartitionId{cursors_.begin()->second.partition});
    queue_.reset();
  }

  Result<> start(const PartitionId& partition, std::int64_t offset) override {
    stop(partition);
    KafkaTopic& topic = topics_[partition.topic];
    if (!topic) topic.reset(rd_kafka_topic_new(client_.handle(), partition.topic.c_str(), nullptr));
    if (!topic || rd_kafka_consume_start_queue(topic.get(), partition.number, offset, queue_.get()) != 0)
      return client_.failed(rd_kafka_last_error(), "read " + partition.name());
    cursors_[{topic.get(), partition.number}] = {.partition = partition, .next = offset};
    return {};
  }

  void stop(const PartitionId& partition) override {
    const auto topic = topics_.find(partition.topic);
    if (topic != topics_.end() && cursors_.erase({topic->second.get(), partition.number}) > 0)
      rd_kafka_consume_stop(topic->second.get(), partition.number);
  }

  Result<std::vector<LogRun>> read(Arena& arena, const ReadLimits& limits) override {
    rd_kafka_poll(client_.handle(), 0);
    was_full_ |= is_filled_to(0.8);
    std::vector<LogRun> runs;
    for (auto& [key, cursor] : cursors_) cursor.run.reset();
    const std::size_t before = arena.size();
    std::size_t count = 0;
    for (int wait = milliseconds_of(limits.wait); count < limits.records && arena.size() - before < limits.bytes;
         wait = 0) {
      const KafkaMessage message{rd_kafka_consume_queue(queue_.get(), wait)};
      if (!message) break;
      count += PAWL_TRY(take(*message, arena, runs)) ? 1 : 0;
    }
    for (const LogRun& run : runs) {
      if (run.out_of_range) stop(run.partition);
    }
    if (count > 0) record_bytes_ = std::max<std::size_t>(1, (arena.size() - before) / count);
    if (oversleeps_) rouse();
    return runs;
  }

 private:
  struct Cursor {
    PartitionId partition{};
    std::int64_t next = 0;
    std::optional<std::size_t> run{};  // Its place among the runs of this read.
  };

  // Returns whether it was a record.
  Result<bool> take(const rd_kafka_message_t& message, Arena& arena, std::vector<LogRun>& runs) {
    const auto found = cursors_.find({message.rkt, message.partition});
    if (found == cursors_.end()) return false;
    Cursor& cursor = found->second;
    const bool at_end = message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    const bool out_of_range = message.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET;
    if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR && !at_end && !out_of_range)
      return client_.failed(message.err, "read " + cursor.partition.name());
    if (!out_of_range && message.offset < cursor.next + (at_end ? 1 : 0)) return false;

    if (!cursor.run) {
      cursor.run = runs.size();
      runs.push_back({.partition = cursor.partition, .next = cursor.next});
    }
    LogRun& run = runs[*cursor.run];
    run.out_of_range |= out_of_range;
    if (run.out_of_range) return false;
    run.next = cursor.next = message.offset + (at_end ? 0 : 1);
    if (at_end) return false;
    const std::int64_t time = rd_kafka_message_timestamp(&message, nullptr);
    constexpr std::int64_t year_10000 = 253'402'300'800'000;
    packed_.clear();
    pack_headers_of(message, packed_);
    run.records.push_back({.offset = message.offset,
                           .key = kept_in(arena, cell_of(message.key, message.key_len)),
                           .value = kept_in(arena, cell_of(message.payload, message.len)),
                           .headers = arena.copy(packed_),
                           .time = time >= 0 && time < year_10000 ? Cell{time * 1000} : Cell{}});
    return true;
  }

  [[nodiscard]] bool is_filled_to(double share) const {
    const std::size_t room = std::min(queue_records_, queue_bytes_ / record_bytes_);
    return static_cast<double>(rd_kafka_queue_length(queue_.get())) >= share * static_cast<double>(room);
  }

  // Before 2.2, fetching sleeps for a second once the queue is full, unless there is another request to send.
  void rouse() {
    was_full_ |= is_filled_to(0.8);
    if (!was_full_ || is_filled_to(0.7)) return;
    was_full_ = false;
    Partitions partitions;
    for (const auto& [key, cursor] : cursors_) partitions.push_back(cursor.partition);
    static_cast<void>(list_offsets(client_, partitions, RD_KAFKA_OFFSET_END));
  }

  KafkaClient& client_;
  std::map<std::string, KafkaTopic> topics_;
  KafkaQueue queue_;
  std::map<std::pair<const rd_kafka_topic_t*, int>, Cursor> cursors_;
  std::string packed_;
  bool oversleeps_;
  bool was_full_ = false;
  std::size_t queue_records_;
  std::size_t queue_bytes_;
  std::size_t record_bytes_ = 1;
};

}  // namespace

std::unique_ptr<LogReader> make_kafka_reader(KafkaClient& client) { return std::make_unique<KafkaReader>(client); }

}  // namespace pawl::detail
