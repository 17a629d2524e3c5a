#include "log/kafka/kafka.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "core/units.hpp"
#include "log/kafka/admin.hpp"
#include "log/kafka/reader.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;
using Metadata = Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy>;

class KafkaLog final : public TopicLog {
 public:
  explicit KafkaLog(KafkaProperties properties) : properties_{std::move(properties)} {}

  Result<bool> create(const Topic& topic) override {
    PAWL_TRY(connect());
    const bool created = PAWL_TRY(create_kafka_topic(*client_, topic));
    // The controller answers before the brokers have heard, and before they lead the new partitions.
    for (int tries = 0; tries < 100 && !is_ready(topic.name); ++tries) std::this_thread::sleep_for(20ms);
    return created;
  }

  Result<std::map<std::string, int>> topics() override {
    const Metadata metadata = PAWL_TRY(metadata_of(""));
    std::map<std::string, int> counts;
    for (const rd_kafka_metadata_topic_t& topic :
         std::span{metadata->topics, static_cast<std::size_t>(metadata->topic_cnt)}) {
      if (!std::string_view{topic.topic}.starts_with("__")) counts[topic.topic] = topic.partition_cnt;
    }
    return counts;
  }

  Result<std::optional<int>> count_partitions(const std::string& topic) override {
    const Metadata metadata = PAWL_TRY(metadata_of(topic));
    const rd_kafka_resp_err_t code = metadata->topics->err;
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return std::nullopt;
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
      return client_->failed(code, fmt::format("look up the topic \"{}\"", topic));
    return metadata->topics->partition_cnt;
  }

  Result<Topic> describe(const std::string& topic) override {
    const Metadata metadata = PAWL_TRY(metadata_of(topic));
    Topic found = PAWL_TRY(read_topic_settings(*client_, topic));
    found.partitions = metadata->topics->partition_cnt;
    if (found.partitions > 0) found.replication = metadata->topics->partitions->replica_cnt;
    return found;
  }

  Result<std::vector<OffsetRange>> ranges(std::span<const PartitionId> partitions) override {
    PAWL_TRY(connect());
    const std::vector<std::int64_t> firsts = PAWL_TRY(list_offsets(*client_, partitions, RD_KAFKA_OFFSET_BEGINNING));
    const std::vector<std::int64_t> ends = PAWL_TRY(list_offsets(*client_, partitions, RD_KAFKA_OFFSET_END));
    std::vector<OffsetRange> found;
    for (std::size_t i = 0; i < partitions.size(); ++i) {
      if (firsts[i] < 0 || ends[i] < 0)
        return client_->failed(RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE, "read the offsets of " + partitions[i].name());
      found.push_back({.first = firsts[i], .end = ends[i]});
    }
    client_->forget_trouble();
    return found;
  }

  Result<std::vector<std::int64_t>> offsets_at(std::span<const PartitionId> partitions, Instant time) override {
    const std::vector<OffsetRange> bounds = PAWL_TRY(ranges(partitions));
    const std::int64_t milliseconds = std::chrono::ceil<std::chrono::milliseconds>(time.time_since_epoch()).count();
    std::vector<std::int64_t> offsets =
        PAWL_TRY(list_offsets(*client_, partitions, std::max<std::int64_t>(milliseconds, 0)));
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      if (offsets[i] < 0) offsets[i] = bounds[i].end;
    }
    return offsets;
  }

  Result<std::unique_ptr<LogReader>> reader() override {
    PAWL_TRY(connect());
    return make_kafka_reader(*client_);
  }

  Result<std::unique_ptr<Producer>> producer(std::function<void()> wake) override {
    return open_kafka_producer(properties_, std::move(wake));
  }

 private:
  Result<> connect() {
    if (!client_) client_ = PAWL_TRY(KafkaClient::open(properties_, Role::reader));
    return {};
  }

  // Of all topics if none is named.
  Result<Metadata> metadata_of(const std::string& name) {
    PAWL_TRY(connect());
    const KafkaTopic topic{name.empty() ? nullptr : rd_kafka_topic_new(client_->handle(), name.c_str(), nullptr)};
    const rd_kafka_metadata_t* answer = nullptr;
    const rd_kafka_resp_err_t code =
        rd_kafka_metadata(client_->handle(), topic ? 0 : 1, topic.get(), &answer, kafka_patience_ms);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return client_->failed(code, "reach a broker");
    Metadata metadata{answer};
    if (topic && metadata->topic_cnt != 1) return client_->failed(RD_KAFKA_RESP_ERR__BAD_MSG, "look up a topic");
    return metadata;
  }

  bool is_ready(const std::string& topic) {
    const Result<Partitions> partitions = partitions_of(*this, topic);
    return partitions ? ranges(*partitions).has_value() : partitions.error().outcome == Outcome::unavailable;
  }

  KafkaProperties properties_;
  std::unique_ptr<KafkaClient> client_;
};

}  // namespace

std::unique_ptr<TopicLog> open_kafka_log(KafkaProperties properties) {
  return std::make_unique<KafkaLog>(std::move(properties));
}

}  // namespace pawl::detail
