#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pawl/topic.hpp>

#include "core/cell.hpp"

namespace pawl::detail {

// A record on its way to a topic. It only borrows its bytes.
struct Outgoing {
  std::string_view topic{};
  Cell key{};
  Cell value{};                    // NULL is a tombstone.
  std::string_view headers{};      // As `pack_pairs` makes them.
  Cell time{};                     // Microseconds; by default now.
  std::optional<int> partition{};  // By default the key's, as Java's client has it. Without a key, any.
};

struct Refusal {
  PublishFailure kind = PublishFailure::unavailable;
  std::string message{};  // It names the topic, and quotes nothing else of the record.
};

struct Stored {
  int partition = 0;
  std::optional<std::int64_t> offset{};  // Unknown with acks=0.
};

struct Receipt {
  std::uint64_t tag = 0;
  std::expected<Stored, Refusal> fate{};
};

// Writes the records of each partition in the order given. One thread uses it at a time. Destroying it drops what has
// not been sent, without waiting.
class Producer {
 public:
  virtual ~Producer() = default;
  // Copies the record, which then gets exactly one receipt. It never waits, and returns false if its queue is full.
  [[nodiscard]] virtual bool send(const Outgoing& record, std::uint64_t tag) = 0;
  // Does the work that is due and appends the receipts. If there is none, it waits for one no longer than `wait`.
  virtual void reap(std::vector<Receipt>& receipts, Duration wait) = 0;
  // Asks it to send now what it keeps for fuller batches, which takes up to 2 ms. A busy one may miss that, so repeat
  // it until the receipts have come.
  virtual void hurry() {}
  // The latest trouble of its connections, if there was any since a record was last stored: why receipts may be late.
  [[nodiscard]] virtual std::optional<Refusal> trouble() const { return std::nullopt; }
};

}  // namespace pawl::detail
