#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "store/postgres/wire.hpp"

namespace pawl::detail {

// One session's prepared statements on the queue's tables. Those are empty one moment and hold millions the next, so no
// statistics describe them: each statement is planned once, with every way but an index turned off. The settings go
// with it in one round trip, and are undone before the user's SQL runs.
class IndexedStatements {
 public:
  [[nodiscard]] bool knows(std::string_view sql) const { return names_.contains(sql); }
  // As `round_trip`. Nothing may come `before` a statement that it does not know, since preparing that goes first.
  [[nodiscard]] PgResult run(PGconn* connection, std::span<const std::string> before, std::string_view sql,
                             const PgParameters& parameters);

 private:
  std::map<std::string, std::string, std::less<>> names_;
};

}  // namespace pawl::detail
