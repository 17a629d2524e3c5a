#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include "store/postgres/wire.hpp"

namespace pawl::detail {

struct NumberedResult {
  PgResult result{};
  std::size_t number = 0;
};

// Sends the statements `before`, and those of `send`, and only then waits. `send` calls libpq's PQsend functions, and
// returns how often. The result is that of the call numbered `wanted`, or else the first failure.
//
// If one of `before` fails, or the connection does, it stays in pipeline mode, and must be closed.
[[nodiscard]] NumberedResult round_trip(PGconn* connection, std::span<const std::string> before,
                                        const std::function<std::size_t()>& send, std::size_t wanted = 0);

}  // namespace pawl::detail
