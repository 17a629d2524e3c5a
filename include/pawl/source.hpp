#pragma once

// Sources of your own: one that can be read again from an offset, or one that lends out its messages.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <pawl/clock.hpp>
#include <pawl/result.hpp>

namespace pawl {

using Headers = std::vector<std::pair<std::string, std::string>>;

// A record as it is read, before it is decoded.
struct Message {
  std::int64_t offset = 0;             // Rises from each message to the next; gaps are fine.
  std::optional<std::string> value{};  // JSON. No value is a tombstone.
  std::optional<std::string> key{};
  Headers headers{};
  std::optional<Instant> time{};
};

using Messages = std::vector<Message>;

// Messages that can be read again from any offset. Pawl keeps the position.
class Source {
 public:
  virtual ~Source() = default;

  // Returns up to `limit` messages whose offsets are `position` or more, in order, without waiting; none
  // means the end for now. Reading starts at 0. `unavailable`, `retry` and exceptions are tried again.
  [[nodiscard]] virtual Result<Messages> read(std::int64_t position, std::size_t limit) = 0;
};

[[nodiscard]] std::shared_ptr<Source> make_source(std::function<Result<Messages>(std::int64_t, std::size_t)> read);

struct LeasedMessage {
  std::string id{};       // The same at each delivery. It becomes the header `event_id`, unless the message has one.
  std::string receipt{};  // Of this delivery.
  Message message{};      // Its offset is not used.
};

using Receipts = std::span<const std::string>;

// A source that lends out its messages instead of keeping a log, as SQS, Pub/Sub and RabbitMQ do.
//
// A message is acknowledged after its commit, so a crash between the two brings it again. With `dedupe` on a field
// from `header:event_id`, it is still applied once.
//
// One thread at a time makes these calls, and not always the same one. Exceptions count as failures.
class LeasedSource {
 public:
  virtual ~LeasedSource() = default;

  // Up to `limit` messages, which nobody else gets for `visibility`. It should not wait for more than a moment.
  // `unavailable`, `retry` and exceptions are tried again; any other failure stops the pipeline.
  [[nodiscard]] virtual Result<std::vector<LeasedMessage>> receive(std::size_t limit, Duration visibility) = 0;

  // A failure of the three below is logged, and the leases then run out by themselves.
  //
  // These have committed: as rows, as duplicates, as parked records or as dead letters.
  [[nodiscard]] virtual Result<> acknowledge(Receipts receipts) = 0;
  // These are given back, since the run is ending or starting over.
  [[nodiscard]] virtual Result<> refuse(Receipts receipts) = 0;
  // These are still in hand, and should stay hidden for `visibility` from now.
  [[nodiscard]] virtual Result<> extend(Receipts receipts, Duration visibility) = 0;
};

// A `LeasedSource` as a pipeline's source.
struct Leases {
  std::shared_ptr<LeasedSource> source{};
  Duration visibility = std::chrono::seconds{30};  // At least 3 s.
};

}  // namespace pawl
