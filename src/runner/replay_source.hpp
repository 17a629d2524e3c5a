#pragma once

#include <algorithm>
#include <chrono>
#include <string>

#include "state/dead_letters.hpp"
#include "state/pipelines.hpp"

namespace pawl::detail {

// A pipeline's dead letters that are queued for replay, as a leased source. It polls on the runner's own connection.
class ReplaySource final : public Source {
 public:
  static constexpr Duration lease = std::chrono::seconds{30};

  ReplaySource(std::string pipeline, Connection& connection)
      : pipeline_{std::move(pipeline)}, connection_{connection} {}

  Result<> rewind(Tx& tx, bool /*take_over*/) override { return release_replays(tx, pipeline_); }

  Result<Flow> poll(Batch& batch, const Budget& budget) override {
    batch.replay = true;
    PAWL_TRY(transact(connection_, Access::write, [&](Tx& tx) -> Result<> {
      PAWL_TRY(lock_pipeline(tx, pipeline_));
      if (PAWL_TRY(read_pipeline(tx, pipeline_)).value_or(PipelineRow{}).paused) return {};
      return claim_replays(tx, pipeline_, budget, lease, batch);
    }));
    return batch.size() > 0 ? Flow::batch : Flow::end;
  }

  Result<Hold> fence(Tx& tx, const Batch& batch, RowList& rows) override {
    PAWL_TRY(keep_leased(tx, pipeline_, batch, rows));
    return Hold::held;
  }

  Result<> advance(Tx& tx, const Batch& batch, Rows rows) override { return complete_replays(tx, batch, rows); }
  void acknowledge(const Batch& /*batch*/, Rows /*rows*/) override {}
  [[nodiscard]] SourceTraits traits() const override { return {.one_sequence = true}; }

 private:
  std::string pipeline_;
  Connection& connection_;
};

}  // namespace pawl::detail
