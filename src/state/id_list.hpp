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

// The rows with a hash of some of their fields, in the order of the hashes, which keeps index writes together.
// Parts are left out: their id is their record's, which is in the inbox already.
[[nodiscard]] std::vector<HashedRow> hash_rows(const Batch& batch, Rows rows, const Columns& fields);

// Hashed rows as the relation pawl_ids (n, id, content, part, seq), where `n` is the row.
class IdList {
 public:
  IdList();
  // `hashed` is borrowed as long as the relation is used.
  [[nodiscard]] Result<> load(Tx& tx, const Batch& batch, std::span<const HashedRow> hashed);

 private:
  Relation relation_;
  Batch ids_;
};

}  // namespace pawl::detail
