#pragma once

#include "store/tx.hpp"

namespace pawl::detail {

// The version of the tables that this Pawl writes.
[[nodiscard]] int latest_store_version();

// The store's version, 0 if it has no tables of Pawl's. A store from a newer Pawl is refused.
[[nodiscard]] Result<int> store_version(Tx& tx);

// Random, and made with the tables.
[[nodiscard]] Result<std::string> store_id(Tx& tx);

// Brings the tables up to date inside `tx`, and returns the version that they had.
[[nodiscard]] Result<int> migrate(Tx& tx);
[[nodiscard]] Result<int> migrate_to(Tx& tx, int wanted);
// The same in a transaction of its own. It writes only if there is something to do.
[[nodiscard]] Result<int> migrate(Connection& connection);

}  // namespace pawl::detail
