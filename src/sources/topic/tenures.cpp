#include "sources/topic/tenures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "state/migrations.hpp"
#include "state/pipelines.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration settling_time = 15s;
// After a lost fence: time to hear from the group, before taking the partition back from what may be its new owner.
constexpr Duration reclaim_wait = 1s;
constexpr std::int64_t seq_block = std::int64_t{1} << 32;

}  // namespace

Tenures::Tenures(const TopicOptions& options, const World& world, Connection& connection, TopicLog& log)
    : options_{options}, world_{world}, connection_{connection}, log_{log} {}

Result<> Tenures::prepare() {
  keeper_ = PAWL_TRY(transact(connection_, Access::read, store_id)) + "/" + options_.pipeline;
  PAWL_TRY(join());
  PAWL_TRY(begin({}));
  return warn_of_stranded();
}

// The checkpoints tell which retry topics it once had.
Result<> Tenures::warn_of_stranded() {
  const auto load = [this](Tx& tx) { return checkpoints_of(tx, options_.pipeline); };
  for (const auto& [shard, checkpoint] : PAWL_TRY(transact(connection_, Access::read, load))) {
    const PartitionId partition{.topic = std::string{topic_in(shard)},
                                .number = static_cast<int>(checkpoint.partition)};
    if (!partition.topic.contains(".retry.") || std::ranges::binary_search(all_, partition)) continue;
    if (!PAWL_TRY(log_.count_partitions(partition.topic))) continue;
    const OffsetRange range = PAWL_TRY(log_.ranges({&partition, 1})).front();
    const std::int64_t waiting = range.end - std::max(range.first, checkpoint.next);
    if (waiting <= 0) continue;
    world_.warn({.message = fmt::format("up to {} in {} will not be retried; put its wait back into `retry.topics` "
                                        "until it is empty",
                                        counted(waiting, "record"), shard)});
  }
  return {};
}

Result<> Tenures::join() {
  if (membership_ || !options_.join) return {};
  membership_ = PAWL_TRY(options_.join({.group = options_.group,
                                        .topics = options_.all_topics(),
                                        .store = keeper_,
                                        .reader = keeper_ + options_.place}));
  evictions_ = 0;
  settled_at_ = world_.clock.now();
  return {};
}

Result<> Tenures::rewind(Tx& tx) {
  const PipelineRow row = PAWL_TRY(read_pipeline(tx, options_.pipeline)).value_or(PipelineRow{});
  generation_ = row.generation;
  owner_ = row.owner;
  mirror();
  held_.clear();
  seq_ = 0;
  next_claim_ = {};
  settled_at_ = world_.clock.now();
  return {};
}

void Tenures::leave() {
  mirror();
  held_.clear();
  membership_.reset();
  established_ = false;
}

void Tenures::revoke(Tenure& tenure) {
  if (!tenure.revoked.exchange(true)) ++revocations_;
}

void Tenures::mirror() {
  for (const auto& [partition, tenure] : held_) {
    const std::int64_t next = tenure->committed;
    if (membership_ && !tenure->revoked && std::exchange(tenure->mirrored, next) != next)
      membership_->mirror(partition, next);
  }
}

void Tenures::show(const Partitions& assigned) {
  Meter& meter = *world_.meter;
  std::set<std::string> names;
  for (const PartitionId& partition : assigned) names.insert(partition.name());
  meter.holdings.set(std::move(names));
  meter.idle_since = never;
  if (options_.join) meter.rebalances.add();
  shown_ = assigned;
}

Result<Assignment> Tenures::assignment(Instant now) {
  if (!options_.join) return Assignment{.partitions = all_, .settled = true};
  PAWL_TRY(join());
  Assignment found = membership_->assignment();
  if (found.broken) membership_.reset();
  if (found.broken || std::exchange(evictions_, found.evictions) != found.evictions) {
    found.partitions.clear();
    found.settled = false;
  }
  if (found.settled) settled_at_ = now;
  if (found.settled && !found.shared_wrongly) established_ = true;
  if (found.shared_wrongly && (!established_ || !warned_)) {
    const std::string mistake = fmt::format(
        "the group \"{}\" has a member that keeps its checkpoints in another store or pipeline, so each would get only "
        "some of the partitions. Nodes share a pipeline through one PostgreSQL store, never separate SQLite files; "
        "otherwise give each its own `group`",
        printable(options_.group));
    if (!established_) return fatal(mistake);
    world_.warn({.message = mistake});
  }
  warned_ = found.shared_wrongly;
  return found;
}

Result<> Tenures::follow(Instant now, LogReader& reader) {
  mirror();
  const Assignment assigned = PAWL_TRY(assignment(now));
  std::erase_if(held_, [&](const auto& entry) {
    const auto& [partition, tenure] = entry;
    if (tenure->revoked) next_claim_ = now + reclaim_wait;
    if (!std::ranges::binary_search(assigned.partitions, partition) || seq_ >= seq_renewal_) revoke(*tenure);
    if (tenure->revoked) reader.stop(partition);
    return tenure->revoked.load();
  });
  if (assigned.settled && held_.size() < assigned.partitions.size() && now >= next_claim_) {
    Partitions fresh = assigned.partitions;
    std::erase_if(fresh, [this](const PartitionId& partition) { return held_.contains(partition); });
    PAWL_TRY(begin(fresh));
    PAWL_TRY(claim(fresh));
    next_claim_ = held_.size() < assigned.partitions.size() ? now + reclaim_wait : now;
  }
  complete_ = assigned.settled && held_.size() == assigned.partitions.size();
  if (assigned.settled && shown_ != assigned.partitions) show(assigned.partitions);
  if (assigned.settled || now - settled_at_ < settling_time) return {};
  PAWL_TRY(log_.count_partitions(options_.topics.front()));  // A broker that is down is the better reason.
  return assigned.error
             ? Failure{*assigned.error}
             : unavailable(fmt::format("Kafka has yet to share out the group \"{}\"", printable(options_.group)));
}

Result<> Tenures::begin(const Partitions& assigned) {
  Result<Partitions> all = partitions_of(log_, options_.all_topics());
  // Somebody may be about to create it.
  if (!all) return failure(options_.join ? Outcome::unavailable : all.error().outcome, all.error().message);
  std::ranges::sort(all_ = *std::move(all));
  const auto load = [this](Tx& tx) { return checkpoints_of(tx, options_.pipeline); };
  const CheckpointMap stored = PAWL_TRY(transact(connection_, Access::read, load));
  Partitions lacking = all_;
  std::erase_if(lacking, [&](const PartitionId& partition) { return stored.contains(partition.name()); });
  if (lacking.empty()) return {};

  std::set<std::string_view> begun;
  for (const auto& [shard, checkpoint] : stored) begun.insert(topic_in(shard));
  std::vector<std::optional<GroupOffset>> offsets(lacking.size());
  if (membership_ && options_.adopts) offsets = PAWL_TRY(membership_->offsets(lacking));
  std::vector<Checkpoint> first;
  for (std::size_t i = 0; i < lacking.size(); ++i) {
    const PartitionId& partition = lacking[i];
    // A copy of our own checkpoint is what a reset has left behind.
    if (const std::optional<GroupOffset>& offset = offsets[i]; offset && offset->store != keeper_) {
      if (std::ranges::count(assigned, partition) == 0) continue;
      first.push_back(checkpoint_at(partition, offset->next));
      world_.log.write(
          offset->store.empty() ? LogLevel::info : LogLevel::warning, world_.pipeline,
          {.message = fmt::format("going on from the offset of the group \"{}\"", printable(options_.group)),
           .position = fmt::format("{}@{}", partition.name(), offset->next),
           .reason = offset->store.empty() ? ""
                                           : "another Pawl store or pipeline left it; to read what came before, use "
                                             "`pawl pipeline reset` or a new `group`"});
      continue;
    }
    const Start start = begun.contains(partition.topic)                   ? Edge::earliest
                        : options_.retry_topics.contains(partition.topic) ? Edge::latest
                                                                          : options_.start;
    const std::int64_t next = PAWL_TRY(offsets_for(log_, {&partition, 1}, start)).front();
    first.push_back(checkpoint_at(partition, next));
    if (next == 0 || start != Start{Edge::earliest}) continue;
    world_.warn({.message = fmt::format("offsets 0 to {} of {} were deleted before this pipeline began", next - 1,
                                        partition.name())});
  }
  return transact(connection_, Access::write, [&](Tx& tx) -> Result<> {
    PAWL_TRY(lock_pipeline(tx, options_.pipeline));
    const CheckpointMap current = PAWL_TRY(load(tx));
    if (current.size() < stored.size() || !PAWL_TRY(read_pipeline(tx, options_.pipeline))) return {};  // It was wiped.
    for (const Checkpoint& checkpoint : first) {
      if (!current.contains(checkpoint.shard)) PAWL_TRY(save_checkpoint(tx, options_.pipeline, checkpoint));
    }
    return {};
  });
}

Result<> Tenures::claim(const Partitions& partitions) {
  std::vector<TenurePtr> claimed;
  std::int64_t seq = seq_;
  PAWL_TRY(transact(connection_, Access::write, [&](Tx& tx) -> Result<> {
    PAWL_TRY(lock_pipeline(tx, options_.pipeline));
    const std::optional<PipelineRow> row = PAWL_TRY(read_pipeline(tx, options_.pipeline));
    if (!row || row->generation != generation_ || row->owner != owner_) return {};  // The runner is about to notice.
    const CheckpointMap stored = PAWL_TRY(checkpoints_of(tx, options_.pipeline));
    for (const PartitionId& partition : partitions) {
      const auto checkpoint = stored.find(partition.name());
      if (checkpoint == stored.end()) continue;
      Tenure& tenure = *claimed.emplace_back(std::make_shared<Tenure>(options_.pipeline, partition));
      PAWL_TRY(tenure.fence.take(tx, true));
      tenure.committed = tenure.told = tenure.next = checkpoint->second.next;
      tenure.last = RecordMark::in(checkpoint->second);
      if (options_.retry_topics.contains(partition.topic)) tenure.wait = options_.retry_topics.at(partition.topic);
    }
    seq = std::max(seq, row->next_seq);
    if (!options_.join) return {};
    // Nodes number their records side by side, each from a block of its own.
    PAWL_TRY(
        tx.execute("UPDATE pawl_pipelines SET next_seq = $2 WHERE name = $1", {options_.pipeline, seq + seq_block}));
    return {};
  }));
  if (claimed.empty()) return {};
  seq_ = seq;
  if (options_.join) seq_renewal_ = seq + (seq_block / 2);
  std::vector<std::string> names;
  for (const TenurePtr& tenure : claimed) held_[tenure->partition] = tenure;
  for (const auto& [partition, tenure] : held_) names.push_back(partition.name());
  if (options_.join) world_.info({.message = "reading " + printable(pawl::detail::join(names), 400)});
  return {};
}

}  // namespace pawl::detail
