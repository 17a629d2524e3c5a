#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/hash.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

struct HashedRow {
  Hash128 id{};
  Row row = 0;
};

// The rows with a hash of some of their fields. Parts are left out: their id is their record's, which is in the inbox
// already.
[[nodiscard]] std::vector<HashedRow> hash_rows(const Batch& batch, Rows rows, const Columns& fields);

// Hashed rows as the relation pawl_ids (n, id, seq), where `n` is the row.
class IdList {
 public:
  IdList();
  // It sorts `hashed` by id, which keeps the work on an index together, and borrows it as long as the relation is used.
  [[nodiscard]] Result<> load(Tx& tx, const Batch& batch, std::span<HashedRow> hashed);

 private:
  Relation relation_;
  Batch ids_;
};

}  // namespace pawl::detail
