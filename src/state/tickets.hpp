#pragma once

// A failed record reaches its retry topic at least once, and its copies there share a ticket. The first to commit
// spends it, in the inbox.

#include <string>

#include "core/batch.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

// Those of `rows` whose ticket is spent, or is that of an earlier one.
[[nodiscard]] Result<RowList> find_copies(Tx& tx, const std::string& pipeline, const Batch& batch, Rows rows);
// Of those that are not duplicates.
[[nodiscard]] Result<> spend_tickets(Tx& tx, const std::string& pipeline, const Batch& batch, Rows rows);

}  // namespace pawl::detail
