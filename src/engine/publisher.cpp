#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <thread>

#include <pawl/publisher.hpp>

#include "config/validation.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "engine/assembly.hpp"
#include "engine/courier.hpp"
#include "engine/envelope.hpp"
#include "engine/logs.hpp"
#include "engine/metric_list.hpp"
#include "log/kafka/properties.hpp"
#include "log/metered_producer.hpp"

namespace pawl {

using namespace detail;

namespace {

Result<> check(const Settings& settings, const PublisherOptions& options) {
  if (const std::optional<Mistake> mistake = find_mistake(settings)) return fatal(mistake->message);
  if (options.timeout <= Duration{}) return fatal("a publisher's `timeout` must be more than 0");
  const KafkaProperties all = overlaid(settings.kafka, options.kafka);
  for (const auto& [name, value] : all) PAWL_TRY(check_property(name, value));
  return uses_kafka(settings) ? check_properties(all) : Result<>{};
}

KafkaProperties own_properties(const Settings& settings, const PublisherOptions& options) {
  KafkaProperties all = overlaid(settings.kafka, options.kafka);
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(options.timeout).count();
  all.try_emplace("message.timeout.ms",
                  std::to_string(milliseconds > std::numeric_limits<int>::max() ? 0 : milliseconds));
  return all;
}

Result<> copy_into(QueuedEvent& queued, const Envelope& event, std::string_view source_service) {
  constexpr std::size_t usual_headers_bytes = 256;
  const auto cell = [](const std::optional<std::string>& text) { return text ? Cell{*text} : Cell{}; };
  const std::array parts{Cell{event.topic}, Cell{event_id_of(event)}, cell(event.key), cell(event.payload.value)};
  std::size_t size = usual_headers_bytes;
  for (const Cell part : parts) size += part.text().size();
  queued.bytes.reserve(size);
  for (const Cell part : parts) queued.bytes += part.text();
  PAWL_TRY(pack_headers(queued.bytes, event, source_service));

  std::string_view rest = queued.bytes;
  const auto [topic, id, key, value] = [&rest](std::array<Cell, 4> cells) {
    for (Cell& each : cells) {
      if (!each.is_null()) each = Cell{rest.substr(0, each.text().size())};
      rest.remove_prefix(each.text().size());
    }
    return cells;
  }(parts);
  queued.id = id.text();
  queued.record = {.topic = topic.text(),
                   .key = key,
                   .value = value,
                   .headers = rest,
                   .time = event.time ? Cell{microseconds_of(*event.time)} : Cell{},
                   .partition = event.partition};
  return {};
}

Delivery refused(const Envelope& event, PublishFailure kind, std::string_view why, std::string detail = {}) {
  return {.topic = event.topic,
          .event_id = std::string{event_id_of(event)},
          .failure = kind,
          .message = fmt::format("cannot publish to \"{}\": {}", printable(event.topic, 300), why),
          .detail = std::move(detail)};
}

}  // namespace

class Publisher::Parts {
 public:
  explicit Parts(PublisherOptions given) : options{std::move(given)}, queue{options.queue_bytes} {}

  Result<> start(const Settings& settings) {
    const bool kafka = uses_kafka(settings);
    store_ = open_store(settings, std::chrono::seconds{2});
    if (!kafka) PAWL_TRY(prepare_store(settings, *store_->connect()));
    const KafkaProperties properties = own_properties(settings, options);
    // Reports will tell of a topic that is still missing.
    if (kafka) std::ignore = create_topics(settings, *open_log(settings, *store_, properties));
    log_ = open_log(settings, *store_, properties);
    const ProducerReopener open = [this]() -> Result<std::unique_ptr<Producer>> {
      return metered(PAWL_TRY(log_->producer([this] { queue.wake(); })), meter);
    };
    courier_.emplace(queue, PAWL_TRY(open()), open, Courier::Options{.timeout = options.timeout, .retries = !kafka});
    thread_ = std::thread{[this] {
      running_here = this;
      courier_->run();
    }};
    return {};
  }

  void close() {
    std::ignore = queue.flush(options.close_timeout);
    queue.close();
    thread_.join();
  }

  [[nodiscard]] bool in_callback() const { return running_here == this; }

  PublisherOptions options;
  PublishQueue queue;
  PublishMeter meter;

 private:
  static inline thread_local const Parts* running_here = nullptr;

  std::unique_ptr<Store> store_;
  std::unique_ptr<TopicLog> log_;
  std::optional<Courier> courier_;
  std::thread thread_;
};

// NOLINTNEXTLINE(performance-unnecessary-value-param): as `Engine::create` takes them.
Result<Publisher> Publisher::create(Settings settings, PublisherOptions options) {
  PAWL_TRY(check(settings, options));
  auto parts = std::make_unique<Parts>(std::move(options));
  PAWL_TRY(parts->start(settings));
  return Publisher{std::move(parts)};
}

Publisher::Publisher(std::unique_ptr<Parts> parts) : parts_{std::move(parts)} {}
Publisher::Publisher(Publisher&&) noexcept = default;

Publisher& Publisher::operator=(Publisher&& other) noexcept {
  if (this == &other) return *this;
  if (parts_) parts_->close();
  parts_ = std::move(other.parts_);
  return *this;
}

// Not in the destructor of the parts, since the last callbacks may still publish.
Publisher::~Publisher() {
  if (parts_) parts_->close();
}

void Publisher::publish(const Envelope& event, Callback report) {
  QueuedEvents one(1);
  QueuedEvent& queued = one.front();
  queued.place = one.begin();
  queued.report = std::move(report);
  if (const Result<> fit = copy_into(queued, event, parts_->options.source_service); !fit) {
    deliver(queued.report, refused(event, PublishFailure::serialization, fit.error().message, fit.error().detail));
  } else if (!parts_->queue.push(one, parts_->options.timeout, parts_->in_callback())) {
    deliver(queued.report,
            refused(event, PublishFailure::unavailable, "the publisher's queue stayed full, or it is being closed"));
  }
}

std::future<Delivery> Publisher::publish(const Envelope& event) {
  const auto promise = std::make_shared<std::promise<Delivery>>();
  std::future<Delivery> future = promise->get_future();
  publish(event, [promise](const Delivery& delivery) { promise->set_value(delivery); });
  return future;
}

Delivery Publisher::publish_and_wait(const Envelope& event) {
  if (parts_->in_callback())
    return refused(event, PublishFailure::configuration, "a callback cannot wait for a report; use `publish`");
  std::future<Delivery> future = publish(event);
  parts_->queue.hurry();
  return future.get();
}

std::vector<Metric> Publisher::metrics() const {
  std::vector<Metric> metrics;
  detail::add_publish_metrics({metrics, {}}, parts_->meter);
  return metrics;
}

bool Publisher::flush(Duration timeout) { return parts_->queue.flush(parts_->in_callback() ? Duration{} : timeout); }

}  // namespace pawl
