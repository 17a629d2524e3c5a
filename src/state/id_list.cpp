#include "state/id_list.hpp"

#include <algorithm>

namespace pawl::detail {

std::vector<HashedRow> hash_rows(const Batch& batch, Rows rows, const Columns& fields) {
  std::vector<HashedRow> hashed;
  hashed.reserve(rows.size());
  std::string identity;
  for (const Row row : rows) {
    if (batch.part_number(row) > 0) continue;
    identify(batch, row, fields, identity);
    hashed.push_back({.id = hash128(identity), .row = row});
  }
  return hashed;
}

IdList::IdList()
    : relation_{.name = "pawl_ids",
                .columns = {{.name = "n", .type = Type::integer, .field = 0},
                            {.name = "id", .field = 1, .binary = true},
                            {.name = "seq", .type = Type::integer, .field = 2}}} {
  ids_.width = relation_.columns.size();
}

Result<> IdList::load(Tx& tx, const Batch& batch, std::span<HashedRow> hashed) {
  std::ranges::sort(hashed, {}, [](const HashedRow& one) { return view(one.id); });
  ids_.cells.clear();
  RowList all;
  all.reserve(hashed.size());
  for (const auto& [id, row] : hashed) {
    all.push_back(static_cast<Row>(all.size()));
    ids_.cells.insert(ids_.cells.end(), {Cell{std::int64_t{row}}, Cell{view(id)}, Cell{batch.entries[row].seq}});
  }
  const RowResult<> loaded = tx.connection().load(relation_, ids_, all);
  return loaded ? Result<>{} : Failure{loaded.error().error};
}

}  // namespace pawl::detail
