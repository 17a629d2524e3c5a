#include "views/approach.hpp"

#include <algorithm>

namespace pawl::detail {
namespace {

constexpr Duration lately = std::chrono::seconds{10};

}  // namespace

void Approach::note(const Batch& batch, Instant now) {
  if (source_.sharing != Sharing::divided || batch.claimed) return;
  for (const Shard& shard : batch.shards) read_at_[shard.name] = now;
}

Result<RowList> Approach::rows_to_reach(Tx& tx, const std::pair<std::string, std::string>& versions, const Batch& batch,
                                        const RowList& rows, Instant now) {
  note(batch, now);
  Positions own = PAWL_TRY(load_positions(tx, versions.first));
  for (const Shard& shard : batch.shards) {
    if (std::ranges::count(own, shard.name, &Position::shard) == 0) own.push_back(start_of(batch, shard));
  }
  std::map<std::string, std::int64_t> targets;
  for (const Shortfall& shortfall : shortfalls(own, PAWL_TRY(load_positions(tx, versions.second)))) {
    const bool ours = source_.sharing != Sharing::divided || read_at_[shortfall.shard] + lately > now;
    if (ours && !shortfall.target.is_gone(directory_)) targets[shortfall.shard] = shortfall.target.next;
  }
  RowList needed;
  for (const Row row : rows) {
    if (targets.empty()) return needed;
    const Entry& entry = batch.entries[row];
    const auto target = targets.find(batch.shard_of(row).name);
    if (target != targets.end() || source_.one_sequence) needed.push_back(row);
    if (target != targets.end() && entry.next >= target->second) targets.erase(target);
  }
  return targets.empty() ? needed : rows;
}

}  // namespace pawl::detail
