#include "log/kafka/properties.hpp"

#include <fmt/core.h>
#include <librdkafka/rdkafka.h>

#include <array>

#include <pawl/value.hpp>

#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

constexpr int with_queue_backoff = 0x02020000;
constexpr int with_sound_cooperation = 0x020a0000;

std::string usual_name(const std::string& name) {
  static const KafkaProperties aliases{{"request.required.acks", "acks"},
                                       {"queue.buffering.max.ms", "linger.ms"},
                                       {"metadata.broker.list", "bootstrap.servers"},
                                       {"delivery.timeout.ms", "message.timeout.ms"},
                                       {"message.send.max.retries", "retries"},
                                       {"max.in.flight.requests.per.connection", "max.in.flight"},
                                       {"compression.codec", "compression.type"},
                                       {"sasl.mechanisms", "sasl.mechanism"},
                                       {"fetch.message.max.bytes", "max.partition.fetch.bytes"},
                                       {"auto.commit.enable", "enable.auto.commit"}};
  const auto found = aliases.find(name);
  return found == aliases.end() ? name : found->second;
}

std::string value_of(const KafkaProperties& properties, const std::string& name, const std::string& otherwise = "") {
  const auto found = properties.find(name);
  return found == properties.end() ? otherwise : lower(found->second);
}

bool is_true(const std::string& value) { return value == "true" || value == "t" || value == "1"; }
bool waits_for_all(const KafkaProperties& properties) {
  const std::string acks = value_of(properties, "acks", "all");
  return acks == "all" || acks == "-1";
}

bool is_secret(std::string_view name) {
  return name.contains("password") || name.contains("secret") || name.contains("passphrase") ||
         name.contains("key.pem") || name.contains("jaas") || name == "sasl.oauthbearer.config";
}

KafkaProperties defaults_for(const KafkaProperties& given, Role role) {
  switch (role) {
    case Role::producer:
      return {{"partitioner", "murmur2_random"},
              {"acks", "all"},
              {"enable.idempotence", waits_for_all(given) ? "true" : "false"},
              // A record that timed out could be overtaken by the next of its key.
              {"message.timeout.ms", "0"},
              {"topic.metadata.propagation.max.ms", "2000"},
              {"queue.buffering.max.kbytes", "65536"}};
    case Role::reader: {
      KafkaProperties defaults{{"isolation.level", "read_committed"}, {"check.crcs", "true"},
                               {"fetch.wait.max.ms", "100"},          {"fetch.error.backoff.ms", "100"},
                               {"queued.min.messages", "100000"},     {"queued.max.messages.kbytes", "32768"}};
      if (rd_kafka_version() >= with_queue_backoff) defaults["fetch.queue.backoff.ms"] = "5";
      return defaults;
    }
    case Role::member: {
      if (value_of(given, "group.protocol") == "consumer") return {};  // The broker decides those.
      // librdkafka also waits this long for the answer to a join, which a broker that is starting may never give.
      const std::int64_t poll_ms =
          std::max<std::int64_t>(30'000, Value{value_of(given, "session.timeout.ms")}.integer());
      // A member's thread does nothing else, and a fence makes a wrong eviction harmless.
      return {{"max.poll.interval.ms", std::to_string(poll_ms)},
              {"session.timeout.ms", "6000"},
              {"heartbeat.interval.ms", "500"},
              {"topic.metadata.refresh.interval.ms", "5000"}};  // How soon it hears of new partitions.
    }
  }
  std::unreachable();
}

std::string own_refusal(const std::string& name, const std::string& value) {
  if ((name == "enable.auto.commit" || name == "enable.auto.offset.store") && is_true(value)) {
    return "would commit records before they are applied; Pawl keeps the offsets in the store, and copies them to the "
           "group";
  }
  if (name == "auto.offset.reset" && value != "error")
    return "would skip records in silence; `start` in the source says where a new pipeline begins";
  if (name == "group.id") return "belongs to one pipeline; write `group` in its source";
  if (name == "transactional.id") return "is not supported: Pawl publishes at least once, with a stable event_id";
  if (name == "partition.assignment.strategy" && value.contains("cooperative") &&
      rd_kafka_version() < with_sound_cooperation) {
    return fmt::format("cannot be cooperative with librdkafka {}, where that can hang; it needs 2.10",
                       rd_kafka_version_str());
  }
  return "";
}

}  // namespace

KafkaProperties overlaid(const KafkaProperties& shared, const KafkaProperties& own) {
  KafkaProperties all;
  for (const KafkaProperties* layer : {&shared, &own}) {
    for (const auto& [name, value] : *layer) all[usual_name(name)] = value;
  }
  return all;
}

KafkaProperties with_defaults(const KafkaProperties& given, Role role) {
  KafkaProperties all = overlaid(defaults_for(overlaid(given, {}), role), given);
  all.insert({{"socket.nagle.disable", "true"},
              {"socket.keepalive.enable", "true"},
              {"reconnect.backoff.max.ms", "2000"},
              {"allow.auto.create.topics", "false"},
              {"client.id", "pawl"}});
  if (role == Role::producer) return all;
  all["enable.auto.commit"] = all["enable.auto.offset.store"] = "false";
  all["auto.offset.reset"] = "error";
  all["enable.partition.eof"] = role == Role::reader ? "true" : "false";
  return all;
}

Result<> check_property(const std::string& name, const std::string& value) {
  const std::string refusal = own_refusal(usual_name(name), lower(value));
  if (!refusal.empty()) return fatal(fmt::format("`{}` {}", name, refusal));
  const Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf{rd_kafka_conf_new()};
  std::array<char, 512> why{};
  const rd_kafka_conf_res_t result = rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), why.data(), why.size());
  if (result == RD_KAFKA_CONF_OK) return {};
  // With no space after its colon, a name holds the value too.
  if (name.contains(':')) return fatal("in `kafka`, a key's colon needs a space after it");
  std::string hint;
  if (result == RD_KAFKA_CONF_UNKNOWN) {
    std::size_t count = 0;
    const char** dump = rd_kafka_conf_dump(conf.get(), &count);
    std::vector<std::string> known{"bootstrap.servers", "acks", "linger.ms", "sasl.username", "sasl.password"};
    for (std::size_t i = 0; i < count; i += 2) known.emplace_back(dump[i]);
    rd_kafka_conf_dump_free(dump, count);
    hint = did_you_mean(name, known);
  }
  return fatal(fmt::format("librdkafka {}: {}{}", rd_kafka_version_str(),
                           printable(without_secrets(why.data(), {{name, value}})), hint));
}

Result<> check_properties(const KafkaProperties& given) {
  const KafkaProperties all = overlaid(given, {});
  if (value_of(all, "bootstrap.servers").empty())
    return fatal(R"(`kafka` needs the brokers, such as {bootstrap.servers: "localhost:9092"})");
  if (is_true(value_of(all, "enable.idempotence")) && !waits_for_all(all))
    return fatal("Kafka allows `enable.idempotence` only with `acks: all`; with fewer, have the reader `dedupe`");
  return {};
}

std::vector<std::string> property_warnings(const KafkaProperties& given, Role role) {
  const KafkaProperties all = with_defaults(given, role);
  std::vector<std::string> warnings;
  const auto warn_if = [&warnings](bool condition, const char* warning) {
    if (condition) warnings.emplace_back(warning);
  };
  warn_if(value_of(all, "security.protocol") == "sasl_plaintext" && value_of(all, "sasl.mechanism") == "plain",
          "SASL/PLAIN without TLS sends the password in the clear; use `security.protocol: sasl_ssl`");
  warn_if(!is_true(value_of(all, "enable.ssl.certificate.verification", "true")),
          "the broker's certificate is not verified, so anyone between can pose as it");
  if (role != Role::producer) {
    warn_if(value_of(all, "isolation.level") == "read_uncommitted",
            "`isolation.level: read_uncommitted` applies the records of transactions that were aborted");
    warn_if(!is_true(value_of(all, "check.crcs", "true")),
            "without `check.crcs`, a damaged record is applied as it is");
    return warnings;
  }
  const std::string acks = value_of(all, "acks");
  warn_if(acks == "0", "with `acks: 0` a record counts as published once it is sent, so it can be lost unnoticed");
  warn_if(acks == "1", "with `acks: 1` a record is lost if its leader fails before the replicas have it");
  warn_if(!is_true(value_of(all, "enable.idempotence")),
          "without idempotence, a lost acknowledgement publishes a record twice, and a retry can reorder a key");
  warn_if(
      value_of(all, "message.timeout.ms") != "0" || all.contains("retries"),
      "with `message.timeout.ms` or `retries`, a record that is given up on can be overtaken by the next of its key");
  warn_if(!value_of(all, "partitioner").starts_with("murmur2"),
          "this `partitioner` puts keys in other partitions than Java's client does");
  return warnings;
}

std::string without_secrets(std::string text, const KafkaProperties& given) {
  for (const auto& [name, value] : given) {
    if (!is_secret(name) || value.empty()) continue;
    for (std::size_t at = 0; (at = text.find(value, at)) != std::string::npos; at += 3)
      text.replace(at, value.size(), "***");
  }
  return text;
}

}  // namespace pawl::detail
