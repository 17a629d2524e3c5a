#include "state/tickets.hpp"

#include <set>

#include "core/units.hpp"

namespace pawl::detail {

Result<RowList> find_copies(Tx& tx, const std::string& pipeline, const Batch& batch, Rows rows) {
  RowList copies;
  std::set<std::string_view> seen;
  for (const Row row : rows) {
    const std::string& ticket = batch.shard_of(row).ticket;
    if (ticket.empty() || batch.verdicts[row].outcome == Outcome::duplicate) continue;
    const Table spent =
        PAWL_TRY(tx.indexed("SELECT 1 FROM pawl_inbox WHERE pipeline = $1 AND id = $2", {pipeline, Bytes{ticket}}));
    if (!spent.rows.empty() || !seen.insert(ticket).second) copies.push_back(row);
  }
  return copies;
}

Result<> spend_tickets(Tx& tx, const std::string& pipeline, const Batch& batch, Rows rows) {
  std::vector<Values> spent;
  for (const Row row : rows) {
    const Shard& shard = batch.shard_of(row);
    if (shard.ticket.empty() || batch.verdicts[row].outcome == Outcome::duplicate) continue;
    spent.push_back({pipeline, Bytes{shard.ticket}, 0, shard.partition, microseconds_of(tx.now())});
  }
  return tx.insert("pawl_inbox (pipeline, id, content, part, seen_at)", spent);
}

}  // namespace pawl::detail
