#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/hash.hpp"
#include "core/json_text.hpp"
#include "log/headers.hpp"
#include "sources/sources.hpp"
#include "sources/topic/recreation_watch.hpp"
#include "sources/topic/tenures.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration probe_interval = 5s;  // A reader that has lost its brokers is only silent.
constexpr Duration gap_interval = 1s;

// What a batch knows of each of its shards.
struct Slice {
  TenurePtr tenure{};
  std::int64_t next = 0;  // In a batch with no records: where the checkpoint goes.
  std::optional<RecordMark> last{};
};

using Slices = std::vector<Slice>;

const Slices& slices_of(const Batch& batch) { return std::any_cast<const Slices&>(batch.position); }

std::uint32_t add_shard(Batch& batch, Shard shard, Slice slice) {
  if (!batch.position.has_value()) batch.position = Slices{};
  std::any_cast<Slices&>(batch.position).push_back(std::move(slice));
  batch.shards.push_back(std::move(shard));
  return static_cast<std::uint32_t>(batch.shards.size() - 1);
}

Shard shard_for(const PartitionId& partition) { return {.name = partition.name(), .partition = partition.number}; }

Entry entry_of(const LogRecord& record, std::uint32_t shard) {
  return {.raw = record.value.text(),
          .key = record.key,
          .headers = record.headers,
          .time = record.time,
          .offset = record.offset,
          .next = record.offset + 1,
          .shard = shard,
          .deleted = record.value.is_null()};
}

class PartitionSource final : public Source {
 public:
  PartitionSource(TopicOptions options, World world, Store& store)
      : options_{std::move(options)},
        world_{std::move(world)},
        connection_{store.connect()},
        log_{options_.open_log()},
        tenures_{options_, world_, *connection_, *log_} {}

  Result<> prepare() override { return tenures_.prepare(); }

  Result<> rewind(Tx& tx, bool /*take_over*/) override {
    stale_reader_ = true;
    watch_.forget();
    return tenures_.rewind(tx);
  }

  Result<Flow> poll(Batch& batch, const Budget& budget) override {
    if (budget.closing) return Flow::end;
    Result<Flow> flow = read(batch, budget, world_.clock.now());
    stale_reader_ |= !flow;
    return flow;
  }

  Result<Hold> fence(Tx& tx, const Batch& batch, RowList& rows) override {
    const Slices& slices = slices_of(batch);
    std::vector<bool> used(slices.size(), batch.size() == 0);
    for (const Row row : rows) used[batch.entries[row].shard] = true;
    fenced_.clear();
    for (std::size_t shard = 0; shard < slices.size(); ++shard) {
      const TenurePtr& tenure = slices[shard].tenure;
      if (!used[shard] || tenure->revoked) continue;
      if (PAWL_TRY(tenure->fence.hold(tx)) == Hold::held) {
        fenced_[tenure] = {};
      } else {
        tenures_.revoke(*tenure);
      }
    }
    for (std::size_t shard = 0; shard < slices.size(); ++shard) used[shard] = fenced_.contains(slices[shard].tenure);
    std::erase_if(rows, [&](Row row) { return !used[batch.entries[row].shard]; });
    return Hold::held;
  }

  Result<> advance(Tx& tx, const Batch& batch, Rows rows) override {
    const Slices& slices = slices_of(batch);
    std::vector<const Entry*> lasts(slices.size());
    for (const Row row : rows) lasts[batch.entries[row].shard] = &batch.entries[row];
    for (std::size_t shard = 0; shard < slices.size(); ++shard) {
      const auto step = fenced_.find(slices[shard].tenure);
      if (step == fenced_.end()) continue;
      if (batch.size() == 0) step->second = slices[shard];
      const Entry* entry = lasts[shard];
      if (entry == nullptr) continue;
      step->second.next = entry->next;
      if (step->first->wait) continue;
      step->second.last = RecordMark::of({.offset = entry->offset, .value = Cell{entry->raw}, .time = entry->time});
    }
    for (const auto& [tenure, step] : fenced_) {
      // A batch with no records may have been overtaken.
      if (step.next > tenure->committed)
        PAWL_TRY(save_checkpoint(tx, options_.pipeline, checkpoint_at(tenure->partition, step.next, step.last)));
    }
    return {};
  }

  void acknowledge(const Batch& /*batch*/, Rows /*rows*/) override {
    for (const auto& [tenure, step] : std::exchange(fenced_, {})) {
      tenure->fence.committed();
      tenure->committed = std::max(tenure->committed.load(), step.next);
    }
  }

  [[nodiscard]] std::uint64_t revocations() const override { return tenures_.revocations(); }
  [[nodiscard]] bool revoked(const Batch& batch, Row row) const override {
    return slices_of(batch)[batch.entries[row].shard].tenure->revoked;
  }

  void close() override {
    for (const auto& [partition, tenure] : tenures_.held()) {
      if (tenure->due <= world_.clock.now()) continue;
      world_.info({.message = fmt::format("records are left waiting in {}; the first is due at {}", partition.name(),
                                          timestamp_text(tenure->due))});
    }
    reader_.reset();
    tenures_.leave();
  }

  [[nodiscard]] SourceTraits traits() const override {
    const bool grouped = options_.join != nullptr;
    return {.refills = true, .waits = grouped, .sharing = grouped ? Sharing::divided : Sharing::standby};
  }

 private:
  Result<Flow> read(Batch& batch, const Budget& budget, Instant now) {
    if (!reader_) reader_ = PAWL_TRY(log_->reader());
    if (std::exchange(stale_reader_, false)) stop_reading();
    PAWL_TRY(tenures_.follow(now, *reader_));
    if (budget.records == 0) return Flow::idle;
    PAWL_TRY(start_reading(now));
    if (now >= gaps_due_ && tell_gaps(batch, now)) return Flow::batch;

    const std::vector<LogRun> runs = PAWL_TRY(
        reader_->read(batch.arena, {.records = budget.records, .bytes = budget.bytes, .wait = budget.patience}));
    for (const LogRun& run : runs) PAWL_TRY(verify(run));
    PAWL_TRY(watch_.vouch(runs, world_.clock.now()));
    for (const LogRun& run : runs) take(run, batch, world_.clock.now());
    if (!runs.empty()) next_probe_ = now + probe_interval;
    if (batch.size() > 0) {
      batch.first_seq = tenures_.take_seqs(batch.size());
      return Flow::batch;
    }
    if (tell_gaps(batch, now)) return Flow::batch;
    if (budget.drain && PAWL_TRY(is_drained(now, *budget.drain))) return Flow::end;
    if (now >= next_probe_) PAWL_TRY(probe(now));
    return Flow::idle;
  }

  void stop_reading() {
    for (const PartitionId& partition : std::exchange(started_, {})) reader_->stop(partition);
    for (const auto& [partition, tenure] : tenures_.held()) tenure->reading = false;
  }

  Result<> start_reading(Instant now) {
    Partitions partitions;
    for (const auto& [partition, tenure] : tenures_.held()) {
      if (!tenure->reading && tenure->due <= now) partitions.push_back(partition);
    }
    if (partitions.empty()) return {};
    const std::vector<OffsetRange> ranges = PAWL_TRY(log_->ranges(partitions));
    for (std::size_t i = 0; i < partitions.size(); ++i) {
      Tenure& tenure = *tenures_.held().at(partitions[i]);
      PAWL_TRY(require_in_range(partitions[i], tenure.next, ranges[i]));
      const std::int64_t marked = tenure.last ? tenure.last->offset : -1;
      tenure.verifying = marked >= ranges[i].first;
      PAWL_TRY(reader_->start(partitions[i], tenure.verifying ? marked : tenure.next));
      started_.insert(partitions[i]);
      tenure.reading = true;
    }
    next_probe_ = now + probe_interval;
    return {};
  }

  // Compaction may have removed the marked record, which proves nothing.
  Result<> verify(const LogRun& run) const {
    const Tenure& tenure = *tenures_.held().at(run.partition);
    if (!tenure.verifying || !tenure.last || run.records.empty()) return {};
    const RecordMark found = RecordMark::of(run.records.front());
    return found.offset != tenure.last->offset || found == tenure.last ? Result<>{}
                                                                       : recreated(run.partition, found.offset);
  }

  void take(const LogRun& run, Batch& batch, Instant now) {
    const TenurePtr& tenure = tenures_.held().at(run.partition);
    const std::span<const LogRecord> records{
        std::ranges::lower_bound(run.records, tenure->next, {}, &LogRecord::offset), run.records.end()};
    const Row first = batch.size();
    tenure->verifying = false;
    tenure->reading = !run.out_of_range;  // Starting it again finds out why.
    tenure->next = std::max(tenure->next, run.next);
    if (tenure->wait) {
      take_retries(tenure, records, batch, now - *tenure->wait);
    } else if (!records.empty()) {
      const std::uint32_t shard = add_shard(batch, shard_for(run.partition), {.tenure = tenure});
      for (const LogRecord& record : records) batch.add(entry_of(record, shard));
      tenure->last = RecordMark::of(records.back());
    }
    if (batch.size() > first) batch.entries.back().next = tenure->told = tenure->next;
  }

  // Takes those of our group that came before `ripe`, each in the place that it was first read from.
  void take_retries(const TenurePtr& tenure, std::span<const LogRecord> records, Batch& batch, Instant ripe) {
    for (const LogRecord& record : records) {
      Headers headers = unpack_pairs(record.headers);
      const Provenance from = provenance_in(headers).value_or(Provenance{.group = options_.group});
      if (from.group != options_.group) continue;
      if (const Instant time = instant_of(record.time.integer()); time > ripe) {
        reader_->stop(tenure->partition);
        tenure->reading = false;
        tenure->next = record.offset;
        tenure->due = world_.clock.now() + (time - ripe);
        return;
      }
      Shard shard = shard_for(tenure->partition);
      Entry entry = entry_of(record, static_cast<std::uint32_t>(batch.shards.size()));
      if (from.partition && from.offset && is_topic_name(from.topic)) {
        shard.first_name = fmt::format("{}[{}]", from.topic, *from.partition);
        shard.partition = *from.partition;
        entry.offset = *from.offset;
        if (from.last_failure) {
          shard.ticket = view(hash128(fmt::format("{}@{}/{}/{}", shard.first_name, entry.offset, from.attempts,
                                                  microseconds_of(*from.last_failure))));
        }
      }
      if (from.time) entry.time = Cell{microseconds_of(*from.time)};
      remove_provenance(headers);
      entry.headers = batch.arena.copy(pack_pairs(headers));
      add_shard(batch, std::move(shard), {.tenure = tenure});
      const Row row = batch.add(entry);
      batch.verdicts[row].failures = static_cast<int>(std::min<std::int64_t>(from.attempts, 1'000'000));
      if (from.first_failure) batch.faults[row].first_at = from.first_failure;
    }
  }

  // Makes a batch with no records, to move checkpoints over offsets that hold none for us.
  bool tell_gaps(Batch& batch, Instant now) {
    gaps_due_ = now + gap_interval;
    for (const auto& [partition, tenure] : tenures_.held()) {
      if (std::exchange(tenure->told, tenure->next) < tenure->next)
        add_shard(batch, shard_for(partition), {.tenure = tenure, .next = tenure->next, .last = tenure->last});
    }
    return !batch.shards.empty();
  }

  Result<> probe(Instant now) {
    Partitions partitions;
    for (const auto& [partition, tenure] : tenures_.held()) partitions.push_back(partition);
    if (partitions.empty()) partitions.push_back({.topic = options_.topics.front()});
    if (options_.join) PAWL_TRY(log_->ranges(partitions));
    next_probe_ = now + probe_interval;
    return {};
  }

  // What is read but not committed could yet be revoked, and another node's partitions could yet fall to this one.
  Result<bool> is_drained(Instant now, Duration wait) {
    const auto is_busy = [](const auto& entry) {
      const Tenure& tenure = *entry.second;
      return tenure.verifying || tenure.revoked || tenure.committed < tenure.next;
    };
    if (!tenures_.complete() || std::ranges::any_of(tenures_.held(), is_busy)) return false;
    const Partitions partitions = PAWL_TRY(partitions_of(*log_, options_.all_topics()));
    const std::vector<OffsetRange> ranges = PAWL_TRY(log_->ranges(partitions));
    const CheckpointMap stored = PAWL_TRY(
        transact(*connection_, Access::read, [this](Tx& tx) { return checkpoints_of(tx, options_.pipeline); }));
    std::int64_t left_to_others = 0;
    for (std::size_t i = 0; i < partitions.size(); ++i) {
      if (const auto held = tenures_.held().find(partitions[i]); held != tenures_.held().end()) {
        if (held->second->next != ranges[i].end && held->second->due <= after(now, wait)) return false;
      } else if (!options_.retry_topics.contains(partitions[i].topic)) {
        const auto found = stored.find(partitions[i].name());
        left_to_others += ranges[i].end - (found == stored.end() ? ranges[i].first : found->second.next);
      }
    }
    if (left_to_others <= 0) return true;
    if (left_to_others < std::exchange(left_to_others_, left_to_others) || others_moved_at_ == never)
      others_moved_at_ = now;
    if (now - others_moved_at_ < wait) return false;
    return unavailable(
        fmt::format("other members of the group \"{}\" have partitions with a lag of {}, and get no further",
                    options_.group, left_to_others));
  }

  const TopicOptions options_;
  const World world_;
  std::unique_ptr<Connection> connection_;
  std::unique_ptr<TopicLog> log_;
  Tenures tenures_;
  RecreationWatch watch_{options_};

  std::unique_ptr<LogReader> reader_;
  std::set<PartitionId> started_;
  bool stale_reader_ = false;
  Instant gaps_due_{};
  Instant next_probe_{};
  std::int64_t left_to_others_ = 0;
  Instant others_moved_at_ = never;

  std::map<TenurePtr, Slice> fenced_;  // In the transaction at hand, each with where it goes.
};

}  // namespace

std::unique_ptr<Source> make_topic_source(TopicOptions options, const World& world, Store& store) {
  return std::make_unique<PartitionSource>(std::move(options), world, store);
}

}  // namespace pawl::detail
