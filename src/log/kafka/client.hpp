#pragma once

#include <librdkafka/rdkafka.h>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/check.hpp"
#include "log/kafka/properties.hpp"
#include "log/log.hpp"

namespace pawl::detail {

using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;
using KafkaQueue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using KafkaEvent = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using KafkaMessage = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;
using KafkaTopic = Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>;

inline constexpr int kafka_patience_ms = 5000;  // For each question to a broker.

[[nodiscard]] PartitionList list_of(std::span<const PartitionId> partitions, std::int64_t offset);
[[nodiscard]] inline std::span<rd_kafka_topic_partition_t> items_of(const rd_kafka_topic_partition_list_t& list) {
  return {list.elems, static_cast<std::size_t>(list.cnt)};
}
// For librdkafka's functions that give an array and its length.
template <class Item, class Parent>
[[nodiscard]] std::span<Item> items(Item* (*get)(const Parent*, std::size_t*), const Parent* parent) {
  std::size_t count = 0;
  Item* first = get(parent, &count);
  return {first, count};
}
[[nodiscard]] inline Cell cell_of(const void* bytes, std::size_t size) {
  return bytes == nullptr ? Cell{} : Cell{std::string_view{static_cast<const char*>(bytes), size}};
}
// Appends them to `packed`, as `pack_pairs` would.
void pack_headers_of(const rd_kafka_message_t& message, std::string& packed);
[[nodiscard]] inline int milliseconds_of(Duration duration) {
  return static_cast<int>(
      std::chrono::ceil<std::chrono::milliseconds>(std::min<Duration>(duration, std::chrono::hours{1})).count());
}

// The owner of one librdkafka handle. It keeps the library's log to itself, and remembers the latest trouble, which is
// what explains a question that timed out.
class KafkaClient {
 public:
  // `adjust` may add callbacks, whose opaque pointer is the client; `owner` is for them.
  [[nodiscard]] static Result<std::unique_ptr<KafkaClient>> open(
      const KafkaProperties& given, Role role, const std::function<void(rd_kafka_conf_t*)>& adjust = {},
      void* owner = nullptr);
  KafkaClient(const KafkaClient&) = delete;
  KafkaClient& operator=(const KafkaClient&) = delete;
  ~KafkaClient();

  [[nodiscard]] rd_kafka_t* handle() const { return handle_; }
  [[nodiscard]] void* owner() const { return owner_; }

  // The value in force of a property that is a number; none if this librdkafka does not have it.
  [[nodiscard]] std::optional<std::size_t> number(const char* property) const;

  // Any thread may call these three. The trouble is of the kind `authorization` or `unavailable`.
  [[nodiscard]] std::optional<Refusal> trouble() const;
  void forget_trouble();
  // "Kafka: cannot <what>: <why>"
  [[nodiscard]] Failure failed(rd_kafka_resp_err_t code, std::string_view what) const;

 private:
  KafkaClient(KafkaProperties properties, void* owner) : properties_{std::move(properties)}, owner_{owner} {}
  void note(std::string_view facility, std::string_view line);

  KafkaProperties properties_;
  void* owner_;
  rd_kafka_t* handle_ = nullptr;
  mutable std::mutex mutex_;
  std::optional<Refusal> trouble_;
};

}  // namespace pawl::detail
