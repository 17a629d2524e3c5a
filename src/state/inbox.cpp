#include "state/inbox.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/text.hpp"
#include "core/units.hpp"
#include "state/pipelines.hpp"

namespace pawl::detail {

// For each id among some rows: the first that has it, and the content that the store has for it.
class Inbox::Sightings {
 public:
  struct Sighting {
    const HashedRow* first = nullptr;
    std::optional<std::uint64_t> stored{};
  };

  explicit Sightings(std::span<const HashedRow> rows) : slots_(std::bit_ceil((2 * rows.size()) + 1)) {
    for (const HashedRow& row : rows) {
      if (Sighting& sighting = of(row.id); sighting.first == nullptr) sighting.first = &row;
    }
  }

  // It has no `first` if no row has the id.
  Sighting& of(const Hash128& id) {
    std::size_t at = 0;
    for (std::memcpy(&at, id.data(), sizeof at);; ++at) {
      Sighting& sighting = slots_[at & (slots_.size() - 1)];
      if (sighting.first == nullptr || view(sighting.first->id) == view(id)) return sighting;
    }
  }

 private:
  std::vector<Sighting> slots_;
};

Error conflict_error(const Columns& id) {
  const std::string names = join(Relation{.columns = id}.names());
  return failure(Outcome::conflict, fmt::format("a record with this {} and other content was applied before", names))
      .error();
}

Inbox::Inbox(std::string pipeline, Columns id, std::size_t memory_max)
    : pipeline_{std::move(pipeline)}, id_{std::move(id)}, pages_{pipeline_, memory_max} {}

Result<> Inbox::look_among_spilled(Tx& tx, const Batch& batch, Sightings& sightings) {
  unseen_.clear();
  std::ranges::copy_if(hashed_, std::back_inserter(unseen_),
                       [&](const HashedRow& hashed) { return !sightings.of(hashed.id).stored; });
  PAWL_TRY(list_.load(tx, batch, unseen_));
  // A subquery keeps both planners on the index, whatever they guess about the sizes.
  const Table found = PAWL_TRY(tx.query(R"(
    SELECT n, known FROM (
      SELECT n, (SELECT content FROM pawl_inbox WHERE pipeline = $1 AND id = pawl_ids.id) AS known FROM pawl_ids
    ) AS ids WHERE known IS NOT NULL)",
                                        {pipeline_}));
  for (const Values& row : found.rows) {
    const auto hashed = std::ranges::lower_bound(hashed_, static_cast<Row>(row[0].integer()), {}, &HashedRow::row);
    sightings.of(hashed->id).stored = std::bit_cast<std::uint64_t>(row[1].integer());
  }
  return {};
}

Result<Repeats> Inbox::look_up(Tx& tx, const Batch& batch, Rows rows, Scope scope) {
  hashed_ = hash_rows(batch, rows, id_);
  std::erase_if(hashed_, [&](const HashedRow& hashed) { return batch.entries[hashed.row].deleted; });
  Sightings sightings{hashed_};
  PAWL_TRY(pages_.catch_up(tx));
  PAWL_TRY(pages_.find(tx, hashed_, [&](const KnownId& known) {
    if (auto& sighting = sightings.of(known.id); sighting.first != nullptr) sighting.stored = known.content;
  }));
  if (pages_.has_spilled()) PAWL_TRY(look_among_spilled(tx, batch, sightings));

  Repeats repeats;
  for (const HashedRow& hashed : hashed_) {
    const auto& [first, stored] = sightings.of(hashed.id);
    if (!stored && (scope == Scope::store || first == &hashed)) continue;
    if (!stored) repeats.leaders.push_back(first->row);
    const bool same = stored.value_or(batch.entries[first->row].content) == batch.entries[hashed.row].content;
    (same ? repeats.duplicates : repeats.conflicts).push_back(hashed.row);
  }
  std::ranges::sort(repeats.leaders);
  return repeats;
}

Result<> Inbox::remember(Tx& tx, const Batch& batch, Rows applied) {
  std::vector<bool> wanted(batch.size());
  for (const Row row : applied) wanted[row] = true;
  std::vector<KnownId> ids;
  ids.reserve(applied.size());
  for (const auto& [id, row] : hashed_) {
    if (!wanted[row]) continue;
    // Only a file's ids are ever forgotten together, so those of a topic's partitions can share a page.
    const Shard& shard = batch.shard_of(row);
    ids.push_back(
        {.id = id, .content = batch.entries[row].content, .part = shard.file.empty() ? no_file : shard.partition});
  }
  return pages_.add(tx, ids);
}

Result<> Inbox::forget_file(Tx& tx, std::int64_t partition) {
  PAWL_TRY(pages_.catch_up(tx));
  PAWL_TRY(pages_.forget(tx, partition));
  PAWL_TRY(tx.execute("DELETE FROM pawl_inbox WHERE pipeline = $1 AND part = $2", {pipeline_, partition}));
  return {};
}

Result<bool> Inbox::expire(Tx& tx, Instant oldest) {
  constexpr int at_once = 5000;
  // On SQLite the + keeps the search off the primary key, where it would read all of the pipeline's ids.
  const char* sql = tx.dialect() == Dialect::sqlite ? R"(
    DELETE FROM pawl_inbox WHERE pipeline = $1
    AND id IN (SELECT id FROM pawl_inbox WHERE seen_at < $2 AND +pipeline = $1 LIMIT $3))"
                                                    : R"(
    DELETE FROM pawl_inbox
    WHERE ctid = ANY (ARRAY(SELECT ctid FROM pawl_inbox WHERE seen_at < $2 AND pipeline = $1 ORDER BY seen_at LIMIT $3)))";
  return PAWL_TRY(tx.execute(sql, {pipeline_, microseconds_of(oldest), at_once})) < at_once &&
         PAWL_TRY(pages_.expire(tx, oldest));
}

Result<> Inbox::keep_up(Connection& connection) {
  if (pages_.overfull()) {
    return transact(connection, Access::write, [this](Tx& tx) -> Result<> {
      PAWL_TRY(lock_pipeline(tx, pipeline_));
      return pages_.spill(tx);
    });
  }
  behind_ = !PAWL_TRY(transact(connection, Access::read, [this](Tx& tx) { return pages_.catch_up_a_little(tx); }));
  return {};
}

}  // namespace pawl::detail
