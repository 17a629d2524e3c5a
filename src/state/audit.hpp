#pragma once

// Who changed what.

#include <cstdint>
#include <string>

#include "store/tx.hpp"

namespace pawl::detail {

struct Actor {
  std::string name{};
  std::string note{};
};

struct Deed {
  std::string action{};
  std::string target{};
  std::string detail{};
};

// Belongs in the transaction of the change itself.
[[nodiscard]] Result<> audit(Tx& tx, const Actor& actor, const Deed& deed);
// The latest entries below an id, oldest first, as the columns id, time, actor, action, target, detail and note.
[[nodiscard]] Result<Table> read_audit(Tx& tx, std::int64_t limit, std::int64_t below_id = INT64_MAX);
[[nodiscard]] Result<> expire_audit(Tx& tx, Instant oldest);

}  // namespace pawl::detail
