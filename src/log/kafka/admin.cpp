#include "log/kafka/admin.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>

#include <pawl/engine.hpp>

#include "core/text.hpp"
#include "log/kafka/kafka.hpp"
#include "log/kafka/topic_config.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

// If an admin request for a group's coordinator times out in librdkafka before that is found, finding it later aborts
// the process. So `list_members` uses an older call, and the one other such request gets this timeout, and its client
// ends when our own patience does.
constexpr int beyond_the_client_ms = 3'600'000;

template <class Request>
std::expected<KafkaEvent, rd_kafka_resp_err_t> answer_to(const KafkaClient& client, const Request& request,
                                                         int timeout_ms) {
  const KafkaQueue queue{rd_kafka_queue_new(client.handle())};
  const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options{
      rd_kafka_AdminOptions_new(client.handle(), RD_KAFKA_ADMIN_OP_ANY)};
  rd_kafka_AdminOptions_set_request_timeout(options.get(), timeout_ms, nullptr, 0);
  request(options.get(), queue.get());
  KafkaEvent event{rd_kafka_queue_poll(queue.get(), 2 * kafka_patience_ms)};
  const rd_kafka_resp_err_t code = event ? rd_kafka_event_error(event.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT;
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return std::unexpected{code};
  return event;
}

template <class Request>
Result<KafkaEvent> ask(const KafkaClient& client, std::string_view what, const Request& request) {
  auto event = answer_to(client, request, kafka_patience_ms);
  if (!event) return client.failed(event.error(), what);
  return *std::move(event);
}

void adopt(Topic& topic, std::string_view name, std::string_view value) {
  std::int64_t number = -1;
  std::from_chars(value.data(), value.data() + value.size(), number);
  if (name == "cleanup.policy") topic.compact = value.contains("compact");
  if (name == "retention.bytes" && number >= 0) topic.retention_bytes = number;
  if (name == "retention.ms") topic.retention = number < 0 || number > forever / 1ms ? forever : number * 1ms;
}

}  // namespace

Result<bool> create_kafka_topic(const KafkaClient& client, const Topic& topic) {
  const std::string what = fmt::format("create the topic \"{}\"", topic.name);
  std::array<char, 200> why{};
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> wanted{rd_kafka_NewTopic_new(
      topic.name.c_str(), topic.partitions.value_or(-1), topic.replication.value_or(-1), why.data(), why.size())};
  if (!wanted) return fatal(fmt::format("Kafka: cannot {}: {}", what, why.data()));
  const auto set = [&](const char* name, const std::string& value) {
    rd_kafka_NewTopic_set_config(wanted.get(), name, value.c_str());
  };
  const bool expires = topic.retention.value_or(forever) != forever;
  if (topic.retention) set("retention.ms", expires ? std::to_string(*topic.retention / 1ms) : "-1");
  if (topic.retention_bytes) set("retention.bytes", std::to_string(*topic.retention_bytes));
  if (topic.compact) set("cleanup.policy", expires || topic.retention_bytes ? "compact,delete" : "compact");
  if (topic.compact && topic.retention_bytes && !topic.retention) set("retention.ms", "-1");

  const KafkaEvent event = PAWL_TRY(ask(client, what, [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    rd_kafka_NewTopic_t* one = wanted.get();
    rd_kafka_CreateTopics(client.handle(), &one, 1, options, queue);
  }));
  const rd_kafka_topic_result_t* result = items(rd_kafka_CreateTopics_result_topics, event.get()).front();
  const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS)
    return code == RD_KAFKA_RESP_ERR_NO_ERROR;
  const bool wrong = code == RD_KAFKA_RESP_ERR_INVALID_CONFIG || code == RD_KAFKA_RESP_ERR_INVALID_PARTITIONS ||
                     code == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION || code == RD_KAFKA_RESP_ERR_POLICY_VIOLATION ||
                     code == RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR;
  const char* told = rd_kafka_topic_result_error_string(result);
  return failure(wrong ? Outcome::fatal : Outcome::unavailable,
                 fmt::format("Kafka: cannot {}: {}", what, printable(told != nullptr ? told : rd_kafka_err2str(code))));
}

Result<Topic> read_topic_settings(const KafkaClient& client, const std::string& topic) {
  const std::string what = fmt::format("read the settings of \"{}\"", topic);
  const KafkaEvent event = PAWL_TRY(ask(client, what, [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    ask_config(client.handle(), topic, options, queue);
  }));
  const auto config = config_in(event.get());
  if (!config) return client.failed(config.error(), what);
  Topic found{.name = topic};
  bool deletes = true;
  for (const auto& [name, value] : *config) {
    adopt(found, name, value);
    if (name == "cleanup.policy") deletes = value.contains("delete");
  }
  if (!deletes) found = {.name = topic, .retention = forever, .compact = found.compact};
  return found;
}

Result<std::vector<std::int64_t>> list_offsets(const KafkaClient& client, std::span<const PartitionId> partitions,
                                               std::int64_t time) {
  std::vector<std::int64_t> offsets;
  if (partitions.empty()) return offsets;
  const PartitionList list = list_of(partitions, time);
  rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(client.handle(), list.get(), kafka_patience_ms);
  std::string topic = partitions.front().topic;
  for (const rd_kafka_topic_partition_t& item : items_of(*list)) {
    offsets.push_back(item.offset);
    if (item.err == RD_KAFKA_RESP_ERR_NO_ERROR) continue;
    code = item.err;
    topic = item.topic;
  }
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return client.failed(code, fmt::format("read the offsets of \"{}\"", topic));
  return offsets;
}

Result<std::vector<std::string>> list_members(const KafkaClient& client, const std::string& group) {
  constexpr int patience_ms = 2000;  // It asks every broker, and waits this long for one that is down.
  const rd_kafka_group_list* answer = nullptr;
  const rd_kafka_resp_err_t code = rd_kafka_list_groups(client.handle(), group.c_str(), &answer, patience_ms);
  const Owned<const rd_kafka_group_list, rd_kafka_group_list_destroy> list{answer};
  if (!list) return client.failed(code, "list the group's members");
  std::vector<std::string> ids;
  for (const rd_kafka_group_info& info : std::span(list->groups, list->group_cnt)) {
    for (const rd_kafka_group_member_info& member : std::span(info.members, info.member_cnt))
      ids.emplace_back(member.client_id);
  }
  return ids;
}

Result<GroupOffsets> read_group_offsets(const KafkaProperties& properties, const Partitions& partitions) {
  const std::unique_ptr<KafkaClient> client = PAWL_TRY(KafkaClient::open(properties, Role::reader));
  const KafkaEvent listed =
      PAWL_TRY(ask(*client, "list the groups", [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
        rd_kafka_ListConsumerGroups(client->handle(), options, queue);
      }));
  const PartitionList wanted = list_of(partitions, RD_KAFKA_OFFSET_INVALID);
  GroupOffsets groups;
  for (const rd_kafka_ConsumerGroupListing_t* listing : items(rd_kafka_ListConsumerGroups_result_valid, listed.get())) {
    const char* group = rd_kafka_ConsumerGroupListing_group_id(listing);
    const Owned<rd_kafka_ListConsumerGroupOffsets_t, rd_kafka_ListConsumerGroupOffsets_destroy> request{
        rd_kafka_ListConsumerGroupOffsets_new(group, wanted.get())};
    const auto send = [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
      rd_kafka_ListConsumerGroupOffsets_t* one = request.get();
      rd_kafka_ListConsumerGroupOffsets(client->handle(), &one, 1, options, queue);
    };
    const auto event = answer_to(*client, send, beyond_the_client_ms);
    if (!event && (client->trouble() || event.error() == RD_KAFKA_RESP_ERR__TIMED_OUT))
      return client->failed(event.error(), "read a group's offsets");
    if (!event) continue;  // It is gone, or not ours to see.
    for (const rd_kafka_group_result_t* result : items(rd_kafka_ListConsumerGroupOffsets_result_groups, event->get())) {
      const rd_kafka_topic_partition_list_t* offsets = rd_kafka_group_result_partitions(result);
      if (offsets == nullptr) continue;
      for (const rd_kafka_topic_partition_t& item : items_of(*offsets)) {
        if (item.offset >= 0) groups[group][item.partition] = item.offset;
      }
    }
  }
  return groups;
}

}  // namespace pawl::detail
