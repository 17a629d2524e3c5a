#pragma once

// A runner's part in a meeting: it commits only what takes it to the other version's position.
//
// It never skips a record to get there. If the one that it needs is in a later batch, it commits all before that, and
// the other version has to follow. The batch that either has in hand was read later than all that the other has
// committed, so this soon ends.

#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "core/ports.hpp"
#include "views/positions.hpp"

namespace pawl::detail {

class Approach {
 public:
  Approach(SourceTraits source, std::filesystem::path directory) : source_{source}, directory_{std::move(directory)} {}

  // Of each batch that is read.
  void note(const Batch& batch, Instant now);
  // Those of `rows` that the first version should commit; none if it is to wait for the second.
  [[nodiscard]] Result<RowList> rows_to_reach(Tx& tx, const std::pair<std::string, std::string>& versions,
                                              const Batch& batch, const RowList& rows, Instant now);

 private:
  SourceTraits source_;
  std::filesystem::path directory_;
  std::map<std::string, Instant>
      read_at_;  // Where nodes divide the shards: this one has those that it has lately read.
};

}  // namespace pawl::detail
