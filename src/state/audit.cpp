#include "state/audit.hpp"

#include "core/secrets.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {

Result<> audit(Tx& tx, const Actor& actor, const Deed& deed) {
  PAWL_TRY(tx.execute(
      "INSERT INTO pawl_audit (acted_at, actor, action, target, detail, note) VALUES ($1, $2, $3, $4, $5, $6)",
      {microseconds_of(tx.now()), printable(actor.name), deed.action, printable(deed.target),
       printable(without_secrets(deed.detail)), printable(without_secrets(actor.note))}));
  return {};
}

Result<Table> read_audit(Tx& tx, std::int64_t limit, std::int64_t below_id) {
  Table table = PAWL_TRY(tx.query(R"(
    SELECT id, acted_at AS time, actor, action, target, detail, note
    FROM (SELECT * FROM pawl_audit WHERE id < $2 ORDER BY id DESC LIMIT $1) AS latest ORDER BY id)",
                                  {limit, below_id}));
  for (Values& row : table.rows) row[1] = timestamp_text(instant_of(row[1].integer()));
  return table;
}

Result<> expire_audit(Tx& tx, Instant oldest) {
  PAWL_TRY(tx.execute("DELETE FROM pawl_audit WHERE acted_at < $1", {microseconds_of(oldest)}));
  return {};
}

}  // namespace pawl::detail
