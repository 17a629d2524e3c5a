#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include "store/postgres/wire.hpp"

namespace pawl::detail {

// Sends the statements `before`, and those of `send`, and only then waits. `send` makes `count` calls of libpq's PQsend
// functions. Returns the result of the one numbered `wanted`, or else the first failure.
//
// If one of `before` fails, or the connection does, it stays in pipeline mode, and must be closed.
[[nodiscard]] PgResult round_trip(PGconn* connection, std::span<const std::string> before,
                                  const std::function<void()>& send, std::size_t count = 1, std::size_t wanted = 0);

}  // namespace pawl::detail
