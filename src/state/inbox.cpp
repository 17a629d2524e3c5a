#include "state/inbox.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {

Error conflict_error(const Columns& id) {
  const std::string names = join(Relation{.columns = id}.names());
  return failure(Outcome::conflict, fmt::format("a record with this {} and other content was applied before", names))
      .error();
}

Result<Repeats> Inbox::look_up(Tx& tx, const Batch& batch, Rows rows, Scope scope) {
  hashed_ = hash_rows(batch, rows, id_);
  std::erase_if(hashed_, [&](const HashedRow& hashed) { return batch.entries[hashed.row].deleted; });
  PAWL_TRY(list_.load(tx, batch, hashed_));
  // A subquery keeps both planners on the index, whatever they guess about the sizes.
  const Table found = PAWL_TRY(tx.query(R"(
    SELECT n, known FROM (
      SELECT n, (SELECT content FROM pawl_inbox WHERE pipeline = $1 AND id = pawl_ids.id) AS known FROM pawl_ids
    ) AS ids WHERE known IS NOT NULL)",
                                        {pipeline_}));
  std::unordered_map<std::int64_t, std::uint64_t> known;
  for (const Values& row : found.rows) known.emplace(row[0].integer(), std::bit_cast<std::uint64_t>(row[1].integer()));

  Repeats repeats;
  const HashedRow* leader = nullptr;
  for (const HashedRow& hashed : hashed_) {
    const auto stored = known.find(hashed.row);
    if (stored == known.end() && (scope == Scope::store || leader == nullptr || leader->id != hashed.id)) {
      leader = &hashed;
      continue;
    }
    if (stored == known.end()) repeats.leaders.push_back(leader->row);
    const std::uint64_t before = stored != known.end() ? stored->second : batch.entries[leader->row].content;
    (before == batch.entries[hashed.row].content ? repeats.duplicates : repeats.conflicts).push_back(hashed.row);
  }
  for (RowList* list : {&repeats.duplicates, &repeats.conflicts, &repeats.leaders}) std::ranges::sort(*list);
  return repeats;
}

Result<> Inbox::remember(Tx& tx, const Batch& batch, Rows applied) {
  std::vector<bool> wanted(batch.size());
  for (const Row row : applied) wanted[row] = true;
  if (std::erase_if(hashed_, [&](const HashedRow& hashed) { return !wanted[hashed.row]; }) > 0) {
    PAWL_TRY(list_.load(tx, batch, hashed_));
  }
  PAWL_TRY(tx.execute(R"(INSERT INTO pawl_inbox (pipeline, id, content, part, seen_at)
                         SELECT $1, id, content, part, CAST($2 AS bigint) FROM pawl_ids)",
                      {pipeline_, microseconds_of(tx.now())}));
  return {};
}

Result<bool> expire_inbox(Tx& tx, const std::string& pipeline, Instant oldest) {
  constexpr int at_once = 5000;
  // On SQLite the + keeps the search off the primary key, where it would read all of the pipeline's ids.
  const char* sql = tx.dialect() == Dialect::sqlite ? R"(
    DELETE FROM pawl_inbox WHERE pipeline = $1
    AND id IN (SELECT id FROM pawl_inbox WHERE seen_at < $2 AND +pipeline = $1 LIMIT $3))"
                                                    : R"(
    DELETE FROM pawl_inbox
    WHERE ctid = ANY (ARRAY(SELECT ctid FROM pawl_inbox WHERE seen_at < $2 AND pipeline = $1 ORDER BY seen_at LIMIT $3)))";
  return PAWL_TRY(tx.execute(sql, {pipeline, microseconds_of(oldest), at_once})) < at_once;
}

Result<> forget_partition(Tx& tx, const std::string& pipeline, std::int64_t partition) {
  PAWL_TRY(tx.execute("DELETE FROM pawl_inbox WHERE pipeline = $1 AND part = $2", {pipeline, partition}));
  return {};
}

}  // namespace pawl::detail
