#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/ports.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

struct Checkpoint {
  std::string shard{};
  std::int64_t partition = 0;
  std::int64_t next = 0;  // The next position to read.
  std::string detail{};   // The source's own notes.
  Instant updated_at{};
};

[[nodiscard]] Result<std::vector<Checkpoint>> load_checkpoints(Tx& tx, const std::string& pipeline);
[[nodiscard]] Result<> save_checkpoint(Tx& tx, const std::string& pipeline, const Checkpoint& checkpoint);
[[nodiscard]] Result<> delete_checkpoint(Tx& tx, const std::string& pipeline, const std::string& shard);

// The right to move some checkpoints, until anyone else does. It rests on a revision that rises with every commit,
// takeover and action of an operator: a position would not do, since a commit may leave it and a reset brings it back.
class Fence {
 public:
  // `scope` names the checkpoints that are always held together.
  explicit Fence(std::string pipeline, std::string scope = {})
      : pipeline_{std::move(pipeline)}, scope_{std::move(scope)} {}

  // Adopts the stored revision, first raising it if `take_over`. Checkpoints must be read after this.
  [[nodiscard]] Result<> take(Tx& tx, bool take_over);
  // Raises the revision inside `tx`, if it is still ours.
  [[nodiscard]] Result<Hold> hold(Tx& tx);
  // The transaction of the last `hold` has committed.
  void committed() { ++revision_; }

 private:
  std::string pipeline_;
  std::string scope_;
  std::int64_t revision_ = 0;
  std::uint64_t held_in_ = 0;
};

}  // namespace pawl::detail
