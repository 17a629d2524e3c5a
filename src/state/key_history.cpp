#include "state/key_history.hpp"

#include <algorithm>

namespace pawl::detail {

Result<bool> KeyHistory::needed(Tx& tx) const {
  return !PAWL_TRY(tx.value("SELECT 1 FROM pawl_work WHERE pipeline = $1 AND class <> '' LIMIT 1", {pipeline_}))
              .is_null();
}

Result<RowList> KeyHistory::superseded(Tx& tx, const Batch& batch, Rows rows) {
  std::vector<HashedRow> hashed = hash_rows(batch, rows, key_);
  PAWL_TRY(list_.load(tx, batch, hashed));
  const Table found = PAWL_TRY(tx.query(
      "SELECT n FROM pawl_ids WHERE seq < (SELECT seq FROM pawl_key_history WHERE pipeline = $1 AND id = pawl_ids.id)",
      {pipeline_}));
  RowList stale;
  for (const Values& row : found.rows) stale.push_back(static_cast<Row>(row[0].integer()));
  std::ranges::sort(stale);
  return stale;
}

Result<> KeyHistory::note(Tx& tx, const Batch& batch, Rows applied) {
  if (applied.empty() || !PAWL_TRY(needed(tx))) return {};
  std::vector<HashedRow> hashed = hash_rows(batch, applied, key_);
  PAWL_TRY(list_.load(tx, batch, hashed));
  PAWL_TRY(tx.execute(R"(
    INSERT INTO pawl_key_history (pipeline, id, seq) SELECT $1, id, max(seq) FROM pawl_ids WHERE true GROUP BY id
    ON CONFLICT (pipeline, id) DO UPDATE SET seq = excluded.seq)",
                      {pipeline_}));
  return {};
}

Result<> KeyHistory::tidy(Tx& tx) {
  if (!PAWL_TRY(needed(tx))) PAWL_TRY(tx.execute("DELETE FROM pawl_key_history WHERE pipeline = $1", {pipeline_}));
  return {};
}

}  // namespace pawl::detail
