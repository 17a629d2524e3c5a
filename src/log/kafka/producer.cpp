#include <bit>
#include <map>

#include "core/json_text.hpp"
#include "log/kafka/client.hpp"
#include "log/kafka/kafka.hpp"
#include "log/kafka/refusals.hpp"
#include "log/kafka/rounds.hpp"
#include "log/kafka/topic_limits.hpp"

namespace pawl::detail {
namespace {

using Steady = std::chrono::steady_clock;
using KafkaHeaders = Owned<rd_kafka_headers_t, rd_kafka_headers_destroy>;

constexpr std::size_t outlets_max = 1024;                     // Beyond it, the idle ones are forgotten.
constexpr std::size_t held_bytes_max = std::size_t{4} << 20;  // Of each topic.
constexpr std::size_t batch_framing_bytes = 64;

std::uint64_t tag_of(const rd_kafka_message_t& message) { return std::bit_cast<std::uint64_t>(message._private); }

HeldRecord copy_of(const rd_kafka_message_t& message) {
  std::string packed;
  pack_headers_of(message, packed);
  auto& failed = const_cast<rd_kafka_message_t&>(message);  // NOLINT(*-const-cast): it is on the heap.
  failed.err = RD_KAFKA_RESP_ERR_NO_ERROR;                  // Otherwise librdkafka does not tell its time.
  return {{.key = cell_of(message.key, message.key_len),
           .value = cell_of(message.payload, message.len),
           .headers = packed,
           .time = Cell{rd_kafka_message_timestamp(&message, nullptr) * 1000},
           .partition = message.partition},
          tag_of(message)};
}

// The way to one topic.
struct Outlet {
  std::string name;
  KafkaTopic handle;
  Rounds rounds{};
  bool asking = false;
  bool knows_limits = false;
};

class KafkaProducer final : public Producer {
 public:
  KafkaProducer(std::unique_ptr<KafkaClient> client, std::function<void()> wake)
      : wake_{std::move(wake)},
        client_{std::move(client)},
        events_{rd_kafka_queue_get_main(client_->handle())},
        batch_bytes_{std::min(client_->number("batch.size").value(), client_->number("message.max.bytes").value())},
        timeout_{client_->number("message.timeout.ms").value()},
        lingers_{client_->number("linger.ms").value() > 0} {
    if (!wake_) return;
    rd_kafka_queue_cb_event_enable(
        events_.get(), [](rd_kafka_t*, void* self) { static_cast<KafkaProducer*>(self)->wake_(); }, this);
  }
  KafkaProducer(const KafkaProducer&) = delete;
  KafkaProducer& operator=(const KafkaProducer&) = delete;

  ~KafkaProducer() override {
    rd_kafka_queue_cb_event_enable(events_.get(), nullptr, nullptr);
    purge();
  }

  bool send(const Outgoing& record, std::uint64_t tag) override {
    Outlet* outlet = outlet_of(record.topic);
    if (outlet == nullptr) {
      return refuse(tag, kafka_refusal(PublishFailure::unknown_topic, record.topic,
                                       "a topic's name is 1 to 249 of a-z, A-Z, 0-9, \".\", \"_\" and \"-\""));
    }
    Rounds& rounds = outlet->rounds;
    if (rounds.first_held() == nullptr && rounds.has_room_for(record)) return produce(*outlet, record, tag);
    if (rounds.held_bytes() >= held_bytes_max) return false;
    rounds.hold({record, tag});
    return true;
  }

  void reap(std::vector<Receipt>& receipts, Duration wait) override {
    const Steady::time_point deadline = Steady::now() + std::chrono::milliseconds{milliseconds_of(wait)};
    // After a fatal error librdkafka empties its queues once, and then sits on whatever comes back to be retried.
    if (in_flight_ > 0 && fatal_trouble(*client_)) purge();
    for (Duration left{}; left >= Duration{}; left = std::chrono::floor<Duration>(deadline - Steady::now())) {
      // To the last one, since librdkafka wakes us only when an empty queue gets an event.
      for (KafkaEvent event{rd_kafka_queue_poll(events_.get(), milliseconds_of(left))}; event;
           event.reset(rd_kafka_queue_poll(events_.get(), 0)))
        take(event.get());
      if (release_held() || !receipts_.empty()) break;
    }
    receipts.insert(receipts.end(), std::move_iterator{receipts_.begin()}, std::move_iterator{receipts_.end()});
    receipts_.clear();
  }

  [[nodiscard]] std::optional<Refusal> trouble() const override {
    const std::optional<Refusal> broken = fatal_trouble(*client_);
    return broken ? broken : client_->trouble();
  }

  // Brokers' threads ignore the linger only while this call lasts.
  void hurry() override {
    if (lingers_ && in_flight_ > 0) rd_kafka_flush(client_->handle(), 2);
  }

 private:
  Outlet* outlet_of(std::string_view topic) {
    if (latest_ != nullptr && latest_->name == topic) return latest_;
    if (const auto found = outlets_.find(topic); found != outlets_.end()) return latest_ = &found->second;
    if (!is_topic_name(topic)) return nullptr;
    if (outlets_.size() >= outlets_max)
      std::erase_if(outlets_, [](const auto& each) { return each.second.rounds.idle() && !each.second.asking; });
    const std::string name{topic};
    KafkaTopic handle{rd_kafka_topic_new(client_->handle(), name.c_str(), nullptr)};
    PAWL_CHECK(handle != nullptr);  // The name is valid, and rd_kafka_new has checked the topics' properties.
    latest_ = &outlets_.emplace(name, Outlet{.name = name, .handle = std::move(handle)}).first->second;
    ask(*latest_);
    return latest_;
  }

  void ask(Outlet& outlet) {
    if (!std::exchange(outlet.asking, true)) ask_limits(client_->handle(), outlet.name, events_.get(), &outlet);
  }

  // Returns false if librdkafka's queue is full.
  bool produce(Outlet& outlet, const Outgoing& record, std::uint64_t tag) {
    const auto unfit = [&](std::string_view why) {
      return refuse(tag, kafka_refusal(PublishFailure::serialization, outlet.name, why));
    };
    if (record.time.integer() < 0) return unfit("the record's time is before 1970; give it a later one, or none");
    KafkaHeaders headers{record.headers.empty() ? nullptr : rd_kafka_headers_new(8)};
    for (std::string_view rest = record.headers; !rest.empty();) {
      const auto [name, value] = take_pair(rest);
      if (!is_kafka_header_name(name)) return unfit("a header's name is not UTF-8, or holds a NUL; rename it");
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the sizes are given.
      rd_kafka_header_add(headers.get(), name.data(), std::ssize(name), value.data(), std::ssize(value));
    }
    // To librdkafka the time 0 means now, and the partition -1 any.
    const std::int64_t time_ms = record.time.is_null() ? 0 : std::max<std::int64_t>(record.time.integer() / 1000, 1);
    const std::string_view key = record.key.text();
    const std::string_view value = record.value.text();
    const rd_kafka_resp_err_t code =
        record.partition.value_or(0) < 0
            ? RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION
            : rd_kafka_producev(client_->handle(), RD_KAFKA_VTYPE_RKT, outlet.handle.get(), RD_KAFKA_VTYPE_PARTITION,
                                record.partition.value_or(RD_KAFKA_PARTITION_UA), RD_KAFKA_VTYPE_MSGFLAGS,
                                RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY, key.data(), key.size(), RD_KAFKA_VTYPE_VALUE,
                                value.data(), value.size(), RD_KAFKA_VTYPE_HEADERS, headers.get(),
                                RD_KAFKA_VTYPE_TIMESTAMP, time_ms, RD_KAFKA_VTYPE_OPAQUE, std::bit_cast<void*>(tag),
                                RD_KAFKA_VTYPE_END);
    if (code == RD_KAFKA_RESP_ERR__QUEUE_FULL && in_flight_ > 0) return false;
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return refuse(tag, classify(*client_, outlet.name, code, false));
    std::ignore = headers.release();  // The message owns them now.
    outlet.rounds.sent(record);
    ++in_flight_;
    return true;
  }

  bool refuse(std::uint64_t tag, Refusal refusal) {
    receipts_.push_back({.tag = tag, .fate = std::unexpected{std::move(refusal)}});
    if (wake_ && receipts_.size() == 1) wake_();
    return true;
  }

  // Returns whether that made room for a caller who may have been turned away.
  bool release_held() {
    bool was_full = false;
    for (auto& [name, outlet] : outlets_) {
      const bool full = outlet.rounds.held_bytes() >= held_bytes_max;
      while (const HeldRecord* held = outlet.rounds.first_held()) {
        if (timeout_.count() > 0 && Steady::now() - held->since > timeout_) {
          refuse(held->tag, classify(*client_, name, RD_KAFKA_RESP_ERR__MSG_TIMED_OUT, false));
        } else if (!outlet.rounds.has_room_for(held->to(name)) || !produce(outlet, held->to(name), held->tag)) {
          break;
        }
        outlet.rounds.drop_first_held();
      }
      was_full |= full && outlet.rounds.held_bytes() < held_bytes_max;
    }
    return was_full;
  }

  void take(rd_kafka_event_t* event) {
    if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_DR) take_reports(event);
    if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_DESCRIBECONFIGS_RESULT) take_limits(event);
    if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_ERROR && fatal_trouble(*client_)) purge();
  }

  void take_limits(rd_kafka_event_t* event) {
    Outlet& outlet = *static_cast<Outlet*>(rd_kafka_event_opaque(event));
    const std::optional<TopicLimits> answer = limits_in(event);
    const TopicLimits limits = answer.value_or(TopicLimits{});
    outlet.asking = false;
    outlet.knows_limits = answer.has_value();
    outlet.rounds.set_limits(limits.batch_bytes >= batch_bytes_
                                 ? Rounds::unlimited
                                 : std::max(limits.batch_bytes, batch_framing_bytes + 1) - batch_framing_bytes,
                             limits.needs_key);
  }

  // The reports in one event are of one topic and, if a broker refused them, of one batch.
  void take_reports(rd_kafka_event_t* event) {
    const std::size_t count = rd_kafka_event_message_count(event);
    const rd_kafka_resp_err_t code = rd_kafka_event_error(event);
    Outlet* outlet = nullptr;
    bool has_offsets = false;
    std::vector<HeldRecord> again;
    while (const rd_kafka_message_t* message = rd_kafka_event_message_next(event)) {
      if (outlet == nullptr) {
        outlet = outlet_of(rd_kafka_topic_name(message->rkt));
        has_offsets = message->offset >= 0;  // librdkafka counts up from "unknown" too.
      }
      if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
        const auto offset = has_offsets ? std::optional{message->offset} : std::nullopt;
        receipts_.push_back({.tag = tag_of(*message), .fate = Stored{message->partition, offset}});
      } else if (count > 1 && blames_content(code)) {
        again.push_back(copy_of(*message));
      } else {
        const bool maybe_written = rd_kafka_message_status(message) != RD_KAFKA_MSG_STATUS_NOT_PERSISTED;
        refuse(tag_of(*message), classify(*client_, outlet->name, code, maybe_written));
      }
    }
    if (outlet == nullptr) return;
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) client_->forget_trouble();
    // A refusal may mean that the topic's settings have changed.
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR ? !outlet->knows_limits : !again.empty()) ask(*outlet);
    in_flight_ -= count;
    outlet->rounds.answered(count, std::move(again));
  }

  void purge() const {
    rd_kafka_purge(client_->handle(),
                   RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT | RD_KAFKA_PURGE_F_NON_BLOCKING);
  }

  std::function<void()> wake_;
  std::unique_ptr<KafkaClient> client_;
  KafkaQueue events_;
  std::size_t batch_bytes_;
  std::chrono::milliseconds timeout_;  // Zero is none.
  bool lingers_;
  std::map<std::string, Outlet, std::less<>> outlets_;
  Outlet* latest_ = nullptr;
  std::size_t in_flight_ = 0;
  std::vector<Receipt> receipts_;
};

}  // namespace

Result<std::unique_ptr<Producer>> open_kafka_producer(const KafkaProperties& properties, std::function<void()> wake) {
  const auto as_events = [](rd_kafka_conf_t* conf) { rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_DR); };
  return std::make_unique<KafkaProducer>(PAWL_TRY(KafkaClient::open(properties, Role::producer, as_events)),
                                         std::move(wake));
}

}  // namespace pawl::detail
