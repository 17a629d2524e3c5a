#pragma once

// Where versions stand, in terms that they have in common.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "store/tx.hpp"

namespace pawl::detail {

// A partition or a file, as every version knows it. A shard's name would not do for files, since one version may first
// see a file under a name that it only got after another had read it. So two files are the same if they begin with the
// same record, and have had the same inode or the same path.
struct Site {
  std::string name{};
  std::set<std::string> aliases{};
};

// Finds sites among some that are known. Each of those is given out once.
class SiteIndex {
 public:
  // They are numbered from 0.
  void add(const Site& site);
  [[nodiscard]] std::optional<std::size_t> claim(const Site& site);
  // The same for several, with every name going before any alias.
  [[nodiscard]] std::vector<std::optional<std::size_t>> claim(const std::vector<const Site*>& sites);

 private:
  [[nodiscard]] std::optional<std::size_t> claim_by(const std::string& name);

  std::multimap<std::string, std::size_t> by_name_;
  std::vector<bool> claimed_;
};

struct Position {
  std::string shard{};
  Site site{};
  std::int64_t next = 0;
  std::optional<std::string> path{};  // Of a file; empty if it is no longer followed.
  std::string identity{};

  // Whether it is in a file that is not where it was last seen.
  [[nodiscard]] bool is_gone(const std::filesystem::path& directory) const;
};

using Positions = std::vector<Position>;

[[nodiscard]] Result<Positions> load_positions(Tx& tx, const std::string& pipeline);
// The beginning of one of the shards of a batch.
[[nodiscard]] Position start_of(const Batch& batch, const Shard& shard);
[[nodiscard]] std::vector<const Site*> sites_of(const Positions& positions);

// A place that another version has got further in.
struct Shortfall {
  Position target{};
  std::string shard{};  // One's own name for it, if any.
  std::int64_t next = 0;
};

using Shortfalls = std::vector<Shortfall>;

[[nodiscard]] Shortfalls shortfalls(const Positions& own, const Positions& other);
// "1,200 records behind (orders[0] is at 4, not 904; orders[1] is at 0, not 300)"
[[nodiscard]] std::string describe(const Shortfalls& shortfalls, const std::filesystem::path& directory);

}  // namespace pawl::detail
