#pragma once

// The ids that a pipeline has applied: 128 bits of a hash of each, with 64 of its content. As many as its memory is for
// are in `IdPages`. Older ones have a row each in pawl_inbox, which is as exact, and much slower.

#include <cstdint>
#include <string>
#include <vector>

#include "state/id_list.hpp"
#include "state/id_pages.hpp"

namespace pawl::detail {

struct Repeats {
  RowList duplicates{};
  RowList conflicts{};
  RowList leaders{};  // New rows that a later one repeats. Its verdict holds only if they are applied.
};

[[nodiscard]] Error conflict_error(const Columns& id);

class Inbox {
 public:
  enum class Scope : std::uint8_t { store, store_and_rows };

  Inbox(std::string pipeline, Columns id, std::size_t memory_max);

  [[nodiscard]] bool enabled() const { return !id_.empty(); }
  [[nodiscard]] const Columns& id() const { return id_; }
  // Finds the rows whose id is in the store, and perhaps those whose id is in an earlier one of `rows`. Tombstones have
  // no id.
  [[nodiscard]] Result<Repeats> look_up(Tx& tx, const Batch& batch, Rows rows, Scope scope);
  // Stores the ids of `applied`, which are among the new rows of the `look_up` just before.
  [[nodiscard]] Result<> remember(Tx& tx, const Batch& batch, Rows applied);
  [[nodiscard]] Result<> forget_file(Tx& tx, std::int64_t partition);
  // Forgets some of the ids seen before `oldest`, and returns whether that was all of them.
  [[nodiscard]] Result<bool> expire(Tx& tx, Instant oldest);

  // Work that is better done between commits, a piece at a time, than inside one.
  [[nodiscard]] bool needs_upkeep() const { return enabled() && (behind_ || pages_.overfull()); }
  [[nodiscard]] Result<> keep_up(Connection& connection);
  // Others may have committed much.
  void fall_behind() { behind_ = true; }

 private:
  class Sightings;

  [[nodiscard]] Result<> look_among_spilled(Tx& tx, const Batch& batch, Sightings& sightings);

  std::string pipeline_;
  Columns id_;
  IdPages pages_;
  bool behind_ = true;
  std::vector<HashedRow> hashed_;
  std::vector<HashedRow> unseen_;
  IdList list_;
};

}  // namespace pawl::detail
