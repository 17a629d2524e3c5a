#include "log/kafka/client.hpp"

#include <fmt/core.h>

#include <array>

#include "core/json_text.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

constexpr int with_sound_scram = 0x02060100;
constexpr int warning_level = 4;

}  // namespace

PartitionList list_of(std::span<const PartitionId> partitions, std::int64_t offset) {
  PartitionList list{rd_kafka_topic_partition_list_new(static_cast<int>(partitions.size()))};
  for (const PartitionId& partition : partitions)
    rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.number)->offset = offset;
  return list;
}

void pack_headers_of(const rd_kafka_message_t& message, std::string& packed) {
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return;
  const char* name = nullptr;
  const void* value = nullptr;
  for (std::size_t index = 0, size = 0; rd_kafka_header_get_all(headers, index, &name, &value, &size) == 0; ++index)
    pack_pair(packed, name, cell_of(value, size).text());
}

Result<std::unique_ptr<KafkaClient>> KafkaClient::open(const KafkaProperties& given, Role role,
                                                       const std::function<void(rd_kafka_conf_t*)>& adjust,
                                                       void* owner) {
  std::unique_ptr<KafkaClient> client{new KafkaClient{with_defaults(given, role), owner}};
  Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf{rd_kafka_conf_new()};
  std::array<char, 512> why{};
  const auto refused = [&] { return fatal("Kafka: " + printable(without_secrets(why.data(), given))); };
  for (const auto& [name, value] : client->properties_) {
    if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), why.data(), why.size()) != RD_KAFKA_CONF_OK)
      return refused();
  }
  rd_kafka_conf_set_opaque(conf.get(), client.get());
  rd_kafka_conf_set_log_cb(conf.get(), [](const rd_kafka_t* handle, int level, const char* facility, const char* line) {
    auto* self = static_cast<KafkaClient*>(rd_kafka_opaque(handle));
    if (self->properties_.contains("debug"))
      fmt::print(stderr, "librdkafka: {} {}\n", facility, printable(without_secrets(line, self->properties_)));
    if (level <= warning_level) self->note(facility, line);
  });
  if (adjust) adjust(conf.get());
  client->handle_ =
      rd_kafka_new(role == Role::producer ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER, conf.get(), why.data(), why.size());
  if (client->handle_ == nullptr) return refused();
  static_cast<void>(conf.release());  // NOLINT(bugprone-unused-return-value): the handle owns it now.
  return client;
}

KafkaClient::~KafkaClient() {
  if (handle_ != nullptr) rd_kafka_destroy_flags(handle_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

std::optional<std::size_t> KafkaClient::number(const char* property) const {
  std::array<char, 32> text{};
  std::size_t size = text.size();
  if (rd_kafka_conf_get(rd_kafka_conf(handle_), property, text.data(), &size) != RD_KAFKA_CONF_OK) return std::nullopt;
  return std::strtoull(text.data(), nullptr, 10);
}

void KafkaClient::note(std::string_view facility, std::string_view line) {
  if (facility != "FAIL") return;
  if (line.starts_with("[thrd:")) line.remove_prefix(line.find("]: ") + std::string_view{"]: "}.size());
  line = line.substr(0, line.rfind(" (after "));
  const bool login = line.contains("SASL") && lower(line).contains("authentication");
  Refusal trouble{.kind = login ? PublishFailure::authorization : PublishFailure::unavailable,
                  .message = printable(without_secrets(std::string{line}, properties_), 500)};
  if (const auto mechanism = properties_.find("sasl.mechanism"); login && mechanism != properties_.end() &&
                                                                 mechanism->second.contains("SCRAM") &&
                                                                 rd_kafka_version() < with_sound_scram) {
    trouble.message += fmt::format(
        "; librdkafka {} cannot log in to Kafka 4 by SCRAM even with the right password, "
        "which takes 2.6.1 or later",
        rd_kafka_version_str());
  }
  const std::scoped_lock lock{mutex_};
  trouble_ = std::move(trouble);
}

std::optional<Refusal> KafkaClient::trouble() const {
  const std::scoped_lock lock{mutex_};
  return trouble_;
}

void KafkaClient::forget_trouble() {
  const std::scoped_lock lock{mutex_};
  trouble_.reset();
}

Failure KafkaClient::failed(rd_kafka_resp_err_t code, std::string_view what) const {
  const bool unreached = code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__TIMED_OUT ||
                         code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || code == RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE;
  const std::optional<Refusal> cause = unreached ? trouble() : std::nullopt;
  const std::string why = cause       ? cause->message
                          : unreached ? "no answer from " + printable(properties_.at("bootstrap.servers"))
                                      : rd_kafka_err2str(code);
  return unavailable(fmt::format("Kafka: cannot {}: {}", what, why));
}

}  // namespace pawl::detail
