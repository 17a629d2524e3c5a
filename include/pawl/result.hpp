#pragma once

// Outcomes, and failures as values.

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <pawl/clock.hpp>

namespace pawl {

// What became of a record, and so what the runner does next.
enum class Outcome : std::uint8_t {
  done,         // Applied.
  duplicate,    // Its id was seen before, with the same content.
  ignored,      // Filtered out, or stale.
  retry,        // It may work later: costs an attempt, and is a dead letter when they run out.
  reject,       // It will never work: a dead letter.
  conflict,     // Its id was seen before, with other content: a dead letter.
  unavailable,  // A dependency is down: the pipeline waits, and no attempt is spent.
  fatal,        // The pipeline is wrong: it stops and commits nothing more.
  snooze,       // Not yet: it comes again later, and no attempt is spent.
};

[[nodiscard]] std::string_view to_string(Outcome outcome);

// Any outcome but `done`, with its reason.
struct Error {
  // What a caller may act on beyond the outcome, so that none has to read the message.
  enum class Kind : std::uint8_t {
    other,
    missing,        // What was asked for does not exist.
    store_down,     // It is the store that is `unavailable`.
    lock_conflict,  // Only another transaction is in the way.
    encoding,       // The bytes are not in the encoding that they were read as.
  };

  Outcome outcome = Outcome::fatal;
  std::string message{};            // Goes into logs, so it must not quote a record.
  std::string detail{};             // May quote the record: it goes only into the dead letter.
  std::optional<Duration> after{};  // With `retry`, `snooze` or `unavailable`: how long to wait.
  Kind kind = Kind::other;

  // The message followed by the detail.
  [[nodiscard]] std::string text() const { return detail.empty() ? message : message + " (" + detail + ")"; }
};

template <class T = void>
using Result = std::expected<T, Error>;
using Failure = std::unexpected<Error>;

// What a processor, sink, handler or source returns for each `Outcome`.
[[nodiscard]] inline Failure failure(Outcome outcome, std::string message, std::string detail = {}) {
  return Failure{Error{.outcome = outcome, .message = std::move(message), .detail = std::move(detail)}};
}
[[nodiscard]] inline Failure ignore() { return failure(Outcome::ignored, "ignored"); }
[[nodiscard]] inline Failure retry(std::string message) { return failure(Outcome::retry, std::move(message)); }
[[nodiscard]] inline Failure snooze(Duration after) {
  return Failure{Error{.outcome = Outcome::snooze, .message = "snoozed", .after = after}};
}
[[nodiscard]] inline Failure reject(std::string message, std::string detail = {}) {
  return failure(Outcome::reject, std::move(message), std::move(detail));
}
[[nodiscard]] inline Failure unavailable(std::string message) {
  return failure(Outcome::unavailable, std::move(message));
}
[[nodiscard]] inline Failure fatal(std::string message) { return failure(Outcome::fatal, std::move(message)); }

}  // namespace pawl
