#pragma once

// For sources that have no checkpoint, and that several nodes commit side by side.

#include <algorithm>
#include <string>

#include "core/ports.hpp"
#include "state/pipelines.hpp"

namespace pawl::detail {

// Only an operator's action breaks it.
class SharedFence {
 public:
  explicit SharedFence(std::string pipeline) : pipeline_{std::move(pipeline)} {}

  [[nodiscard]] Result<> take(Tx& tx) {
    generation_ = PAWL_TRY(generation_in(tx));
    return {};
  }
  [[nodiscard]] Result<Hold> hold(Tx& tx) const {
    return PAWL_TRY(generation_in(tx)) == generation_ ? Hold::held : Hold::lost;
  }

 private:
  [[nodiscard]] Result<Value> generation_in(Tx& tx) const {
    const Table found = PAWL_TRY(tx.indexed("SELECT generation FROM pawl_pipelines WHERE name = $1", {pipeline_}));
    return found.rows.empty() ? Value{} : found.rows[0][0];
  }

  std::string pipeline_;
  Value generation_;
};

// Values of `_seq` that rise on each node, and across nodes as far as their clocks agree.
class ClockedSeqs {
 public:
  // The first of so many.
  [[nodiscard]] std::int64_t take(std::int64_t count, Instant now) {
    next_ = std::max(next_, microseconds_of(now)) + count;
    return next_ - count;
  }

 private:
  std::int64_t next_ = 0;
};

}  // namespace pawl::detail
