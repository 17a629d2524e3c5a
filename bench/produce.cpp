// Publishes each line of a file of orders under its event_id, waits for all reports, and prints the seconds that took.
// Usage: bench_produce pawl|bare BROKERS TOPIC JSONL

#include <fmt/core.h>
#include <librdkafka/rdkafka.h>

#include <chrono>
#include <fstream>
#include <span>
#include <string>
#include <vector>

#include <pawl/publisher.hpp>

#include "log/kafka/client.hpp"

namespace {

using Lines = std::span<const std::string>;

std::string_view key_of(std::string_view line) { return line.substr(std::string_view{R"({"event_id":")"}.size(), 16); }

// The first line is not timed, since it waits for the connection and the producer's id.
template <class Send>
double seconds_for(Lines lines, const Send& send_and_flush) {
  send_and_flush(lines.first(1));
  const auto begun = std::chrono::steady_clock::now();
  send_and_flush(lines.subspan(1));
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - begun}.count();
}

double with_pawl(const std::string& brokers, const std::string& topic, Lines all, std::size_t& delivered) {
  pawl::Publisher publisher = pawl::Publisher::create({.kafka = {{"bootstrap.servers", brokers}}}).value();
  return seconds_for(all, [&](Lines lines) {
    for (const std::string& line : lines) {
      publisher.publish(
          {.topic = topic, .key = std::string{key_of(line)}, .payload = pawl::Payload::bytes(line, "application/json")},
          [&delivered](const pawl::Delivery& delivery) { delivered += delivery.ok() ? 1 : 0; });
    }
    PAWL_CHECK(publisher.flush(pawl::forever));
  });
}

// With Pawl's properties, and with headers of the same names and sizes, which are constants here.
double with_librdkafka(const std::string& brokers, const std::string& topic, Lines all, std::size_t& delivered) {
  using pawl::detail::KafkaClient;
  const auto count_reports = [](rd_kafka_conf_t* conf) {
    rd_kafka_conf_set_dr_msg_cb(conf, [](rd_kafka_t*, const rd_kafka_message_t* message, void*) {
      *static_cast<std::size_t*>(message->_private) += message->err == RD_KAFKA_RESP_ERR_NO_ERROR ? 1 : 0;
    });
  };
  const auto client =
      KafkaClient::open({{"bootstrap.servers", brokers}}, pawl::detail::Role::producer, count_reports).value();
  const pawl::detail::KafkaTopic handle{rd_kafka_topic_new(client->handle(), topic.c_str(), nullptr)};
  const std::string id(36, 'a');
  const std::string trace(55, 'b');
  const auto produce = [&](const std::string& line) {
    const std::string_view key = key_of(line);
    return rd_kafka_producev(client->handle(), RD_KAFKA_VTYPE_RKT, handle.get(), RD_KAFKA_VTYPE_MSGFLAGS,
                             RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY, key.data(), key.size(), RD_KAFKA_VTYPE_VALUE,
                             line.data(), line.size(), RD_KAFKA_VTYPE_HEADER, "event_id", id.data(), std::ssize(id),
                             RD_KAFKA_VTYPE_HEADER, "correlation_id", id.data(), std::ssize(id), RD_KAFKA_VTYPE_HEADER,
                             "traceparent", trace.data(), std::ssize(trace), RD_KAFKA_VTYPE_HEADER, "content_type",
                             "application/json", ssize_t{-1}, RD_KAFKA_VTYPE_OPAQUE, &delivered, RD_KAFKA_VTYPE_END);
  };
  return seconds_for(all, [&](Lines lines) {
    for (std::size_t count = 0; const std::string& line : lines) {
      while (produce(line) == RD_KAFKA_RESP_ERR__QUEUE_FULL) rd_kafka_poll(client->handle(), 100);
      if (++count % 1000 == 0) rd_kafka_poll(client->handle(), 0);
    }
    PAWL_CHECK(rd_kafka_flush(client->handle(), -1) == RD_KAFKA_RESP_ERR_NO_ERROR);
  });
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 5) return 2;
  try {
    std::vector<std::string> lines;
    std::ifstream file{arguments[4]};
    for (std::string line; std::getline(file, line);) lines.push_back(line);
    std::size_t delivered = 0;
    const auto contender = std::string_view{arguments[1]} == "pawl" ? with_pawl : with_librdkafka;
    fmt::print("{}\n", contender(arguments[2], arguments[3], lines, delivered));
    return delivered == lines.size() ? 0 : 1;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
