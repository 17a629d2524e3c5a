#pragma once

// The ids that a pipeline has applied: 128 bits of a hash of each, with 64 of its content.

#include <cstdint>
#include <string>
#include <vector>

#include "state/id_list.hpp"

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

  Inbox(std::string pipeline, Columns id) : pipeline_{std::move(pipeline)}, id_{std::move(id)} {}

  [[nodiscard]] bool enabled() const { return !id_.empty(); }
  [[nodiscard]] const Columns& id() const { return id_; }
  // Finds the rows whose id is in the store, and perhaps those whose id is in an earlier one of `rows`. Tombstones have
  // no id.
  [[nodiscard]] Result<Repeats> look_up(Tx& tx, const Batch& batch, Rows rows, Scope scope);
  // Stores the ids of `applied`, which are among the new rows of the `look_up` just before.
  [[nodiscard]] Result<> remember(Tx& tx, const Batch& batch, Rows applied);

 private:
  std::string pipeline_;
  Columns id_;
  std::vector<HashedRow> hashed_;
  IdList list_;
};

// Forgets some of the ids seen before `oldest`, and returns whether that was all of them.
[[nodiscard]] Result<bool> expire_inbox(Tx& tx, const std::string& pipeline, Instant oldest);
[[nodiscard]] Result<> forget_partition(Tx& tx, const std::string& pipeline, std::int64_t partition);

}  // namespace pawl::detail
