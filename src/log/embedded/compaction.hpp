#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <unordered_map>

#include "core/hash.hpp"
#include "log/embedded/tables.hpp"

namespace pawl::detail {

inline constexpr Duration tombstone_life = std::chrono::hours{24};

// Removes the records of a partition that a later one has the key of, and the old tombstones that every pipeline has
// read. It goes in passes: the keys of new records are noted until memory is used up, and then the batches up to there
// are rewritten, oldest first, so that a tombstone never goes before what it deletes. It may be dropped after any step,
// and run beside any other.
class Compaction {
 public:
  static constexpr std::size_t default_keys_max = 500'000;  // About 30 MB.

  // It ends where `head` does.
  Compaction(PartitionId partition, const Head& head, std::size_t keys_max = default_keys_max);

  [[nodiscard]] bool done() const { return done_; }
  // Works on about a megabyte, and returns how many records it removed.
  [[nodiscard]] Result<std::int64_t> step(Connection& connection);

 private:
  struct Stretch;
  struct Spread {
    std::size_t operator()(const Hash128& hash) const noexcept;
  };

  [[nodiscard]] Result<> load(Tx& tx, Stretch& stretch) const;
  void note_keys(const Stretch& stretch);
  [[nodiscard]] bool is_obsolete(const LogRecord& record, const Stretch& stretch) const;
  [[nodiscard]] Result<std::int64_t> rewrite(Connection& connection, Stretch& stretch);
  [[nodiscard]] Result<> end_pass(Connection& connection);

  PartitionId partition_;
  PartitionKey key_;
  std::int64_t end_;
  std::size_t keys_max_;
  std::int64_t noted_;  // The keys below this offset are in `latest_`, or were in an earlier pass.
  std::int64_t position_;
  bool rewriting_ = false;
  bool done_ = false;
  std::unordered_map<Hash128, std::int64_t, Spread> latest_;
};

// Whether as many records are new as the last compaction left, which keeps the work in proportion to what is appended.
[[nodiscard]] Result<bool> is_worth_compacting(Tx& tx, const Head& head);

}  // namespace pawl::detail
