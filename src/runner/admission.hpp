#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runner/halving.hpp"
#include "runner/plan.hpp"
#include "runner/transform.hpp"
#include "state/inbox.hpp"
#include "state/pipelines.hpp"

namespace pawl::detail {

// What happens to decoded records before the sink sees them: their `_seq`, an operator's skip, `where`, for an
// asynchronous sink a first look at the inbox, `transform`, and for a handler a look at what is parked.
class Admission {
 public:
  Admission(const Plan& plan, const std::string& pipeline, Inbox& inbox);

  void resume(const PipelineRow& row);
  // Needs no store, and comes once for each batch.
  void number(Batch& batch);
  [[nodiscard]] bool needs_store() const {
    return !filter_.text.empty() || looks_up_ || follows_parked_ || transform_.enabled();
  }
  // It only reads, and may be repeated after a failure.
  [[nodiscard]] Result<> screen(Tx& tx, Batch& batch);
  // Fails if `where` or `transform` is wrong whatever the data.
  [[nodiscard]] Result<> check(Tx& tx);
  // The fields that no record has had, if there were records.
  [[nodiscard]] std::vector<std::string> never_seen() const;

 private:
  [[nodiscard]] RowResult<Exceptions> filter(Tx& tx, const Batch& batch, Rows rows) const;

  [[nodiscard]] Result<> park_followers(Tx& tx, Batch& batch) const;

  const Policy& policy_;
  std::string pipeline_;
  Relation relation_;
  Sql filter_;
  Inbox& inbox_;
  Transform transform_;
  bool looks_up_;
  bool follows_parked_;
  std::int64_t next_seq_ = 0;
  std::string skip_at_;
  std::string skip_reason_;
  std::vector<bool> seen_;
};

}  // namespace pawl::detail
