#include "state/checkpoints.hpp"

namespace pawl::detail {

Result<std::vector<Checkpoint>> load_checkpoints(Tx& tx, const std::string& pipeline) {
  const Table table =
      PAWL_TRY(tx.query("SELECT shard, part, next_offset, detail, updated_at FROM pawl_checkpoints WHERE pipeline = $1 "
                        "ORDER BY part, shard",
                        {pipeline}));
  std::vector<Checkpoint> checkpoints;
  checkpoints.reserve(table.rows.size());
  for (const Values& row : table.rows) {
    checkpoints.push_back({.shard = row[0].text(),
                           .partition = row[1].integer(),
                           .next = row[2].integer(),
                           .detail = row[3].text(),
                           .updated_at = instant_of(row[4].integer())});
  }
  return checkpoints;
}

Result<> save_checkpoint(Tx& tx, const std::string& pipeline, const Checkpoint& checkpoint) {
  PAWL_TRY(tx.indexed(R"(
    INSERT INTO pawl_checkpoints (pipeline, shard, part, next_offset, detail, updated_at) VALUES ($1, $2, $3, $4, $5, $6)
    ON CONFLICT (pipeline, shard) DO UPDATE
    SET part = excluded.part, next_offset = excluded.next_offset, detail = excluded.detail, updated_at = excluded.updated_at)",
                      {pipeline, checkpoint.shard, checkpoint.partition, checkpoint.next, Bytes{checkpoint.detail},
                       microseconds_of(tx.now())}));
  return {};
}

Result<> delete_checkpoint(Tx& tx, const std::string& pipeline, const std::string& shard) {
  PAWL_TRY(tx.execute("DELETE FROM pawl_checkpoints WHERE pipeline = $1 AND shard = $2", {pipeline, shard}));
  return {};
}

Result<> Fence::take(Tx& tx, bool take_over) {
  revision_ = PAWL_TRY(tx.value(R"(
    INSERT INTO pawl_revisions (pipeline, scope, revision) VALUES ($1, $2, 1)
    ON CONFLICT (pipeline, scope) DO UPDATE SET revision = pawl_revisions.revision + $3
    RETURNING revision)",
                                {pipeline_, scope_, take_over ? 1 : 0}))
                  .integer();
  return {};
}

Result<Hold> Fence::hold(Tx& tx) {
  if (held_in_ == tx.serial()) return Hold::held;
  const Table raised = PAWL_TRY(tx.indexed(
      "UPDATE pawl_revisions SET revision = revision + 1 WHERE pipeline = $1 AND scope = $2 AND revision = $3",
      {pipeline_, scope_, revision_}));
  if (raised.changed == 0) return Hold::lost;
  held_in_ = tx.serial();
  return Hold::held;
}

}  // namespace pawl::detail
