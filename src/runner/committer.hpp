#pragma once

// The one transaction: lock, fence, halve{inbox, write}, set aside, advance, commit, acknowledge.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runner/flights.hpp"
#include "runner/pace.hpp"
#include "runner/rejection_window.hpp"
#include "runner/sparing_log.hpp"
#include "runner/writing.hpp"
#include "state/pipelines.hpp"

namespace pawl::detail {

class Committer {
 public:
  Committer(const Plan& plan, const World& world, Connection& connection, Inbox& inbox);

  // How many records to offer.
  [[nodiscard]] std::size_t limit(const Batch* batch = nullptr) const;
  // Commits the prefix or a beginning of it, and closes those records. It may also commit none, and instead leave a
  // verdict or a smaller limit that lets the next call get further.
  [[nodiscard]] Progress<Hold> commit(Prefix prefix);

  // The transaction that batches which must commit together are in, between calls.
  [[nodiscard]] Tx* open_transaction() { return tx_ ? &*tx_ : nullptr; }
  // After a failure: whether the records in flight may no longer be what follows the store's checkpoints.
  [[nodiscard]] bool out_of_step() const { return out_of_step_; }
  void abandon();
  // Learns from the pipeline's row whether a commit whose answer was lost went through.
  void resume(const PipelineRow& row);

  // Whether a commit has parked a record since the last call.
  [[nodiscard]] bool take_parked() { return std::exchange(parked_, false); }
  // The same for one that has to go to a retry or dead-letter topic.
  [[nodiscard]] bool take_forwarded() { return std::exchange(forwarded_, false); }
  // All that has committed.
  [[nodiscard]] const Counts& counts() const { return counts_; }
  [[nodiscard]] Writing& writing() { return writing_; }

 private:
  [[nodiscard]] RowResult<Hold> transact(Prefix& prefix);
  [[nodiscard]] Result<> enforce_max_rejected(Tx& tx, const Batch& batch, const Written& written) const;
  void note(const Batch& batch, const Written& written);
  void measure(const Batch& batch, const Written& written, Instant begun, Instant store_now) const;
  void close(Flight& flight, Written& written);
  void confirm();

  const Policy& policy_;
  Sink& sink_;
  const World& world_;
  Connection& connection_;
  Writing writing_;
  Pace pace_;
  RejectionWindow window_;
  RejectionWindow parked_window_;
  Counts counts_;

  std::optional<Tx> tx_;
  bool out_of_step_ = false;
  CommitNote pending_;          // Of the transaction at hand, or of one in doubt.
  std::vector<Event> letters_;  // Its first dead letters, for the log.
  std::int64_t commits_ = 0;
  SparingLog log_;
  bool parked_ = false;
  bool forwarded_ = false;
};

}  // namespace pawl::detail
