#pragma once

// What the runner is written against. Calls are per batch.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <pawl/clock.hpp>
#include <pawl/result.hpp>

#include "core/batch.hpp"
#include "core/units.hpp"

namespace pawl::detail {

class Connection;
class Tx;

struct Budget {
  std::size_t records = 0;  // None pauses the source, which may still send heartbeats.
  std::size_t bytes = 0;    // Soft: one record is always allowed.
  // Set in a run that ends with its input: how long it may wait for input that is not ready yet.
  std::optional<Duration> drain{};
  bool probing = false;  // The handler is down, or the first jobs are bad: go on to others.
  bool closing = false;  // The run is stopping: give only what could not be read again, and then `end`.
  Duration patience{};   // How long a source that `waits` may do so.
};

enum class Flow : std::uint8_t {
  batch,   // The batch was filled. It may hold no record, and only move a checkpoint.
  idle,    // Nothing now, but the input has not ended.
  end,     // All that there is has been given.
  closed,  // And there will never be more.
};

enum class Hold : std::uint8_t {
  held,
  lost,  // The store has moved on: all that is in flight is void, and the source must be rewound.
};

struct SourceStatus {
  std::optional<std::int64_t> bytes_read{};
  std::optional<std::int64_t> bytes_left{};
  std::vector<std::string> unfinished{};
};

// What happens when several nodes run one pipeline. The fences make each way safe.
enum class Sharing : std::uint8_t {
  race,     // Each reads all, unless the sink is a handler.
  standby,  // One reads, and the others stand by.
  divided,  // Each has shards of its own.
};

struct SourceTraits {
  bool one_sequence = false;  // Its shards follow one another, so a record that waits holds up the later ones too.
  bool rereadable = true;     // Otherwise what was polled and not committed is lost with the process.
  bool refills = false;       // Others of this run may add to it after it has come to its end.
  bool waits = false;         // A poll that finds nothing has waited for `patience`, and may be followed at once.
  Sharing sharing = Sharing::race;
};

// `poll` may run on a thread of its own, beside every call but `rewind`.
class Source {
 public:
  virtual ~Source() = default;

  // Runs at each start, outside any transaction. It may wait for a server.
  [[nodiscard]] virtual Result<> prepare() { return {}; }
  // Forgets all that is in flight and resumes from the store, fencing out earlier holders if `take_over`.
  // It comes before the first `poll`, and again whenever a commit's fate is in doubt.
  [[nodiscard]] virtual Result<> rewind(Tx& tx, bool take_over) = 0;
  // Adds the next records to an empty batch. Never waits for them, unless its traits say so. After a failure it has
  // moved past nothing.
  [[nodiscard]] virtual Result<Flow> poll(Batch& batch, const Budget& budget) = 0;
  // Removes from `rows` those that are no longer ours, and keeps the others ours until `tx` ends.
  [[nodiscard]] virtual Result<Hold> fence(Tx& tx, const Batch& batch, RowList& rows) = 0;
  // Moves checkpoints past `rows`, which are the next of each shard, or deletes their claims.
  [[nodiscard]] virtual Result<> advance(Tx& tx, const Batch& batch, Rows rows) = 0;
  // The transaction of the last `advance` has committed.
  virtual void acknowledge(const Batch& batch, Rows rows) = 0;
  // Rises whenever a shard is taken from us. The runner then lets go of the records that are `revoked`.
  [[nodiscard]] virtual std::uint64_t revocations() const { return 0; }
  [[nodiscard]] virtual bool revoked(const Batch& /*batch*/, Row /*row*/) const { return false; }
  // After each step: why nothing can commit for now, in words for a sender that would otherwise wait. Null if it can.
  virtual void hinder(const char* /*reason*/) {}
  // The run has ended, or failed: leave the shards to other nodes. A `rewind` may follow.
  virtual void close() {}
  [[nodiscard]] virtual SourceStatus status() const { return {}; }
  [[nodiscard]] virtual SourceTraits traits() const { return {}; }
};

// Work of a pipeline's that goes on between its commits, on its runner's thread.
class Chore {
 public:
  virtual ~Chore() = default;
  // A commit may have left something to do.
  virtual void stir() = 0;
  // Never waits. Returns whether it has done something that may give others work.
  [[nodiscard]] virtual Result<bool> step(Connection& connection, Instant now) = 0;
  [[nodiscard]] virtual Instant next_step() const = 0;
  [[nodiscard]] virtual bool idle() const = 0;
};

// What a pipeline does for being a version of a view, which only the store can say that it is. All calls come from the
// runner's thread.
class Duty {
 public:
  virtual ~Duty() = default;
  // At each start: first after the sink's `setup`, and then outside any transaction, before the source is prepared.
  [[nodiscard]] virtual Result<> set_up(Tx& tx) = 0;
  [[nodiscard]] virtual Result<> prepare(Connection& connection) = 0;
  // In the transaction of each `rewind`.
  [[nodiscard]] virtual Result<> resume(Tx& tx) = 0;
  // A few times a second. It only reads.
  [[nodiscard]] virtual Result<> heed(Tx& tx) = 0;
  // Says which records are `live`.
  virtual void mark(Batch& batch, Instant now) = 0;
  // Before a commit of at most `limit` of `rows`, outside any transaction: may keep back the last rows of some shards,
  // unless `limit` is SIZE_MAX. If all have to wait, it returns when to ask again.
  [[nodiscard]] virtual Result<std::optional<Instant>> admit(Connection& connection, const Batch& batch, RowList& rows,
                                                             std::size_t limit, Instant now) = 0;
};

class Decoder {
 public:
  virtual ~Decoder() = default;
  // Fills in the cells, and rejects the records that do not fit. It may wait for a registry, and leave the batch
  // `undecoded`.
  virtual void decode(Batch& batch) = 0;
};

// A sink's dependency is down, and the sink itself pauses and probes.
struct Outage {
  Instant since{};
  Error error{};
  std::string position{};  // Of the first record that met it.
  std::string origin{};
};

class Sink {
 public:
  virtual ~Sink() = default;

  // Runs at each start.
  [[nodiscard]] virtual Result<> setup(Tx& /*tx*/) { return {}; }

  // These two come only in a real run: after the setup, outside any transaction, and then in that of each `rewind`.
  [[nodiscard]] virtual Result<> prepare() { return {}; }
  [[nodiscard]] virtual Result<> resume(Tx& /*tx*/) { return {}; }
  // How many of `rows`, and at least one, may go into one transaction.
  [[nodiscard]] virtual std::size_t fitting(const Batch& /*batch*/, Rows rows) { return rows.size(); }

  // Whether records go through `start` and `progress` before they are written.
  [[nodiscard]] virtual bool asynchronous() const { return false; }
  // Takes on records, for the first time or again, outside any transaction. Never waits. The sink may use
  // a row until it gives it a verdict, or `give_up` or `abandon` is called.
  virtual void start(Batch& /*batch*/, Rows /*rows*/) {}
  // Gives verdicts through `Batch::finish` and `Batch::fail`. Returns when to be called next, which is `never` just
  // if no record is under way.
  virtual Instant progress(Instant /*now*/) { return never; }
  // This row, started or waiting to start again, is no longer wanted.
  virtual void give_up(const Batch& /*batch*/, Row /*row*/) {}
  // Nor is any other.
  virtual void abandon() {}
  // The run is stopping: finish the records that are under way, and begin no other.
  virtual void wind_down() {}

  // The run has ended: let go of connections and children.
  virtual void close() {}

  // Lets go of a row that is waiting to start again, and of the rows that wait behind it. It returns the latter.
  [[nodiscard]] virtual std::vector<Place> withdraw(const Batch& /*batch*/, Row /*row*/) { return {}; }

  // How many more jobs it could soon begin.
  [[nodiscard]] virtual std::size_t appetite() { return 0; }

  // The claimed rows are ours until then, and none may begin later.
  virtual void leased_until(Instant /*end*/) {}

  [[nodiscard]] virtual std::optional<Outage> outage() { return std::nullopt; }

  // Applies `rows` inside `tx`, and returns those that it ignored as stale. After a failure the runner undoes
  // what it wrote and calls it again with any subset, so it must leave no trace outside the transaction.
  // With no rows it must fail just if it is wrong whatever the data.
  [[nodiscard]] virtual RowResult<RowList> write(Tx& tx, const Batch& batch, Rows rows) = 0;
  // Removes what was written for some files, given that the pipeline has applied `applied` records in all.
  [[nodiscard]] virtual Result<> retract(Tx& /*tx*/, const Retraction& /*files*/, std::int64_t /*applied*/) {
    return fatal("only a `table` sink can replace a file's rows");
  }
};

}  // namespace pawl::detail
