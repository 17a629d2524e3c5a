#pragma once

#include <cstdint>
#include <deque>
#include <expected>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "codec/json.hpp"
#include "core/batch.hpp"
#include "log/producer.hpp"
#include "schemas/packing.hpp"

namespace pawl::detail {

struct LineOptions {
  std::string topic{};
  std::string key{};  // JSON Pointers, or empty.
  std::string id{};
  Headers headers{};
  std::optional<int> partition{};
  bool tombstones = false;
  Duration patience{};               // For an acknowledgement.
  std::shared_ptr<Packer> packer{};  // Prepared for the topic.
};

struct LineFate {
  std::int64_t line = 0;
  std::optional<std::string_view> raw{};  // None if it was too long to hold.
  std::string_view event_id{};
  std::expected<Stored, Refusal> fate{};
};

// Publishes lines as events. Each gets exactly one report, in the order of the lines.
class LinePublisher {
 public:
  using Reporter = std::function<void(const LineFate&)>;

  LinePublisher(Producer& producer, LineOptions options, Reporter report);

  // Takes a batch of `LineInput`'s, and waits while the producer is full.
  void publish(BatchPtr lines);
  // Sends what is queued, and waits until every line has been reported.
  void flush();
  // The same, as far as it takes no waiting.
  void progress() { reap({}); }
  // After a failure that is no line's own fault. Later lines are then refused, to keep their keys in order.
  [[nodiscard]] bool halted() const { return halted_; }

 private:
  struct Pending {
    const Entry* entry = nullptr;
    std::string_view event_id{};
    std::optional<std::expected<Stored, Refusal>> fate{};
  };

  [[nodiscard]] std::expected<Outgoing, Refusal> record_for(Batch& batch, Row row, Pending& pending);
  void reap(Duration wait);
  void give_up();
  void report_settled();

  Producer& producer_;
  LineOptions options_;
  Reporter report_;
  JsonReader json_;
  std::string shared_headers_;
  std::optional<std::string> shared_id_;
  std::string headers_;
  std::deque<BatchPtr> batches_;  // Those that have pending lines.
  std::deque<Pending> pending_;
  std::uint64_t first_tag_ = 0;  // That of the first of them.
  Instant waiting_since_{};
  std::vector<Receipt> receipts_;
  bool halted_ = false;
  bool given_up_ = false;
};

}  // namespace pawl::detail
