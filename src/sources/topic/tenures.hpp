#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>

#include "sources/topic/topic_position.hpp"

namespace pawl::detail {

// One spell of owning a partition. A batch keeps alive those that its records were read in.
struct Tenure {
  Tenure(const std::string& pipeline, const PartitionId& id) : partition{id}, fence{pipeline, id.name()} {}

  const PartitionId partition;
  Fence fence;  // The committing thread's.
  std::atomic<bool> revoked = false;
  std::atomic<std::int64_t> committed = 0;

  // The rest is the polling thread's.
  std::optional<Duration> wait{};  // Of a retry topic.
  std::int64_t next = 0;           // To read.
  std::int64_t told = 0;           // Where the batches so far lead.
  std::int64_t mirrored = -1;
  std::optional<RecordMark> last{};
  bool reading = false;
  bool verifying = false;  // Reading began at `last`, which has yet to come.
  Instant due{};           // Of the record at `next`.
};

using TenurePtr = std::shared_ptr<Tenure>;

// The partitions that this node reads. Kafka's group says which those are, and each is then claimed in the store, which
// fences out its last owner. Of the store's log they are all.
class Tenures {
 public:
  Tenures(const TopicOptions& options, const World& world, Connection& connection, TopicLog& log);

  // Joins the group, and fixes where a new pipeline begins.
  [[nodiscard]] Result<> prepare();
  // Gives up all. They are claimed anew for as long as the pipeline's generation and owner stay those in `tx`.
  [[nodiscard]] Result<> rewind(Tx& tx);
  // Catches up with the group and with lost fences. Those that it gives up are marked as revoked.
  [[nodiscard]] Result<> follow(Instant now, LogReader& reader);
  void leave();

  [[nodiscard]] const std::map<PartitionId, TenurePtr>& held() const { return held_; }
  // Whether it holds all that it should.
  [[nodiscard]] bool complete() const { return complete_; }
  // The first of so many values of `_seq`, which rise within a partition whoever reads it.
  [[nodiscard]] std::int64_t take_seqs(std::int64_t count) { return std::exchange(seq_, seq_ + count); }

  // Any thread may call these.
  void revoke(Tenure& tenure);
  [[nodiscard]] std::uint64_t revocations() const { return revocations_; }

 private:
  [[nodiscard]] Result<> join();
  [[nodiscard]] Result<> warn_of_stranded();
  [[nodiscard]] Result<Assignment> assignment(Instant now);
  // Gives a checkpoint to each partition that lacks one. The offset of the group's former consumer, which may still be
  // at work, is adopted only for those that are `assigned`.
  [[nodiscard]] Result<> begin(const Partitions& assigned);
  [[nodiscard]] Result<> claim(const Partitions& partitions);
  void mirror();
  void show(const Partitions& assigned);

  const TopicOptions& options_;
  const World& world_;
  Connection& connection_;
  TopicLog& log_;
  std::unique_ptr<Membership> membership_;
  std::string keeper_;  // Of the checkpoints: the store and the pipeline.
  Partitions all_;
  std::map<PartitionId, TenurePtr> held_;
  std::atomic<std::uint64_t> revocations_ = 0;

  std::int64_t generation_ = 0;
  std::string owner_;
  std::int64_t seq_ = 0;
  std::int64_t seq_renewal_ = INT64_MAX;
  std::uint64_t evictions_ = 0;
  std::optional<Partitions> shown_;
  Instant settled_at_{};
  Instant next_claim_{};
  bool complete_ = false;
  bool established_ = false;  // It has been in the group with no stranger there.
  bool warned_ = false;
};

}  // namespace pawl::detail
