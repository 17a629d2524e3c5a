#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <pawl/clock.hpp>
#include <pawl/result.hpp>

namespace pawl {

using Headers = std::vector<std::pair<std::string, std::string>>;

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

}  // namespace pawl
