#pragma once

// Errors that have a kind.

#include <string>
#include <string_view>

#include <pawl/result.hpp>

namespace pawl::detail {

// Says "there is no " and then `what`.
[[nodiscard]] inline Failure missing(std::string_view what) {
  return Failure{Error{.message = std::string{"there is no "}.append(what), .kind = Error::Kind::missing}};
}
[[nodiscard]] inline bool is_missing(const Error& error) { return error.kind == Error::Kind::missing; }

[[nodiscard]] inline Failure store_down(std::string_view why) {
  return Failure{Error{.outcome = Outcome::unavailable,
                       .message = std::string{"the store: "}.append(why),
                       .kind = Error::Kind::store_down}};
}

[[nodiscard]] inline Failure wrong_encoding(Outcome outcome, std::string message) {
  return Failure{Error{.outcome = outcome, .message = std::move(message), .kind = Error::Kind::encoding}};
}

[[nodiscard]] inline Failure lock_conflict(std::string message) {
  return Failure{Error{.outcome = Outcome::unavailable,
                       .message = std::move(message),
                       .detail = "another transaction holds a lock",
                       .kind = Error::Kind::lock_conflict}};
}

}  // namespace pawl::detail
