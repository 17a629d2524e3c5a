#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <pawl/clock.hpp>
#include <pawl/pipeline.hpp>
#include <pawl/result.hpp>

#include "core/arena.hpp"
#include "core/cell.hpp"

namespace pawl::detail {

using Row = std::uint32_t;  // A record's index in its batch.
using RowList = std::vector<Row>;
using Rows = std::span<const Row>;  // In rising order, unless said otherwise.

// What commits in order: a file, a partition, one lease.
struct Shard {
  std::string name{};  // Stable, and unique in its pipeline.
  std::int64_t partition = 0;
  std::string file{};
  std::string header{};      // The CSV header that its records need, separator first; empty for JSON.
  std::string first_name{};  // If its records come by a retry topic: the shard that they were first read from,
  std::string ticket{};      // and what the copies of its one record have in common.

  // The shard that the offsets of its records refer to.
  [[nodiscard]] const std::string& home() const { return first_name.empty() ? name : first_name; }
};

// The topic in the name of a shard such as "orders[3]" or "orders[outbox]"; otherwise nothing.
[[nodiscard]] constexpr std::string_view topic_in(std::string_view shard) {
  return shard.ends_with(']') ? shard.substr(0, shard.rfind('[')) : std::string_view{};
}

// One row that `transform` made of a record. For a handler, a record that has several fans out: it commits by parking a
// copy of itself for each, which then has its own key, attempts and fate.
struct Part {
  Cell key{};
  Cell payload{};
  Cell topic{};    // These two are for a topic sink.
  Cell headers{};  // A JSON object.
};

// A lease on a row of the work table: a job, a parked record, or a dead letter being replayed.
struct Claim {
  std::int64_t id = 0;
  std::int64_t token = 0;
  int failures = 0;              // The attempts that it had spent.
  std::string_view reason{};     // Of the last of them.
  Cell turn{};                   // The key whose turn it has.
  bool unique = false;           // It has a unique key.
  bool replay = false;           // It is a dead letter.
  std::int64_t part_number = 0;  // From 1, if it is a part of a record that has fanned out:
  Part part{};                   // this one.
  std::string_view family{};     // Of a job that a process waits for: its root instance,
  std::int64_t wait = 0;         // and which wait it is.
  Retry retry{.attempts = 0};    // Its own.
};

// A job's own `retry` stands in for its type's if it has attempts.
[[nodiscard]] inline const Retry& own_or(const Retry& own, const Retry& usual) {
  return *(own.attempts > 0 ? &own : &usual);
}

// A record as its source gave it. The views point into the batch's arena.
struct Entry {
  std::string_view raw{};
  std::string_view text{};  // `raw` in UTF-8, where that differs.
  Cell key{};
  std::string_view headers{};  // As `pack_pairs` makes them.
  Cell time{};
  std::int64_t offset = 0;
  std::int64_t next = 0;  // The checkpoint once this record has committed.
  std::int64_t line = 0;
  std::int64_t seq = 0;
  std::uint64_t content = 0;  // A hash of what it says, however that is spelled; set only for `dedupe`.
  std::uint32_t shard = 0;
  bool deleted = false;
  bool cut_short = false;  // `raw` is only its beginning.
  bool unpacked = false;   // `raw` has a schema, and `text` is its JSON.
  bool live = true;        // Of a view's versions, this one has the record's effects.
};

enum class Stage : std::uint8_t {
  fresh,     // Decoded.
  started,   // With an asynchronous sink.
  waiting,   // For its next attempt.
  finished,  // It has its outcome, yet to be written: `done` applies it, and `snooze` parks it.
  closed,    // Committed, or no longer ours.
};

struct Verdict {
  Stage stage = Stage::fresh;
  Outcome outcome = Outcome::done;
  // Not started, because a record with its id is ahead of it. The inbox decides when it commits.
  bool twin = false;
  bool processed = false;  // It has reached `write`, so a retry starts there.
  bool skipped = false;    // An operator has set it aside.
  bool overtaken = false;  // It is being replayed, and a later record has written its key.
  bool forwarded = false;  // It waits in a retry topic.
  int failures = 0;
};

constexpr bool is_dead(Outcome outcome) {
  return outcome == Outcome::reject || outcome == Outcome::conflict || outcome == Outcome::retry;
}

// Whether the record is to be tried again, as far as the outcome says.
constexpr bool is_open(Outcome outcome) {
  return outcome == Outcome::retry || outcome == Outcome::snooze || outcome == Outcome::unavailable ||
         outcome == Outcome::fatal;
}

struct Fault {
  Error error{};
  std::optional<Instant> first_at{};
  std::optional<Instant> last_at{};  // If the sink held the failure back before reporting it.
  Instant due{};                     // Of its next attempt.
};

// Files whose rows a corrected file takes the place of.
struct Retraction {
  std::vector<Shard> shards{};
  bool unmarked = false;  // Also the rows loaded before `rewritten: replace` was set, which name no file.
};

// Records, their typed columns and their verdicts. Batches are pooled: `clear` keeps the memory.
struct Batch {
  Arena arena{};
  std::vector<Shard> shards{};
  std::vector<Entry> entries{};
  std::size_t width = 0;
  std::vector<Cell> cells{};  // `width` for each record.
  std::vector<Verdict> verdicts{};
  std::map<Row, Fault> faults{};
  RowList undecided{};               // Failures that the runner has yet to judge.
  std::vector<bool> seen{};          // For each field, whether a record had it.
  std::optional<Error> undecoded{};  // Why decoding broke off, through no record's fault. It can be done again.
  std::any position{};               // The source's own notes.
  Retraction retraction{};           // Applied in the transaction of this batch, before its records.
  bool continues = false;            // It must commit together with the next batch.
  bool claimed = false;              // It comes from the work table, with one of `claims` for each record.
  bool jobs = false;
  bool of_processes = false;                // A process waits for some of them.
  bool whole_parts = false;                 // The sink takes a record with all its parts, so none fans out.
  std::optional<std::int64_t> first_seq{};  // Where `_seq` goes on, if several nodes number the records.
  std::vector<Claim> claims{};
  std::vector<Part> parts{};
  std::vector<std::uint32_t> first_parts{};  // For each record and one more; empty with no `transform`.
  std::map<Row, std::string> results{};      // A handler's answers, until they are written.
  std::uint64_t serial = 0;                  // Rises with each batch that a runner takes on.
  std::size_t charge = 0;                    // What it counts for in its queue.
  Instant read_at{};

  [[nodiscard]] Row size() const { return static_cast<Row>(entries.size()); }
  // Once it is decoded into so many fields.
  [[nodiscard]] std::size_t bytes(std::size_t fields) const;
  [[nodiscard]] static std::size_t bytes_per_record(std::size_t width);
  [[nodiscard]] const Shard& shard_of(Row row) const { return shards[entries[row].shard]; }
  [[nodiscard]] Cell cell(Row row, std::size_t field) const { return cells[(row * width) + field]; }
  [[nodiscard]] std::span<Cell> cells_of(Row row) { return std::span{cells}.subspan(row * width, width); }

  [[nodiscard]] bool is_replay(Row row) const { return claimed && claims[row].replay; }
  // Whether `on_failure: stop` goes for it.
  [[nodiscard]] bool may_stop_at(Row row) const { return !is_replay(row) && !verdicts[row].skipped; }
  [[nodiscard]] bool resumes_process(Row row) const { return of_processes && claims[row].wait != 0; }
  [[nodiscard]] const Retry& retry_of(Row row, const Retry& usual) const {
    return claimed ? own_or(claims[row].retry, usual) : usual;
  }
  void retry_of(Row row, Retry&& usual) const = delete;
  [[nodiscard]] std::int64_t part_number(Row row) const { return claimed ? claims[row].part_number : 0; }
  [[nodiscard]] bool fans_out(Row row) const { return !whole_parts && parts_of(row).size() > 1; }
  [[nodiscard]] std::span<const Part> parts_of(Row row) const {
    if (part_number(row) > 0) return {&claims[row].part, 1};
    if (first_parts.empty()) return {};
    return std::span{parts}.subspan(first_parts[row], first_parts[row + 1] - first_parts[row]);
  }
  // The key among whose records this one keeps its order; NULL if there is none.
  [[nodiscard]] Cell lane(Row row) const { return parts_of(row).empty() ? entries[row].key : parts_of(row)[0].key; }

  // For a loop that has got to `rows[at]`: asks the processor for the values of rows a little further on. Another core
  // wrote them, so each would be a long wait. GCC drops a call that only prefetches, unless it is inlined.
  [[gnu::always_inline]] void prefetch(Rows rows, std::size_t at) const {
    constexpr std::size_t lead = 6;
    if (at + (2 * lead) >= rows.size() || width == 0) return;
    const Cell* far = &cells[rows[at + (2 * lead)] * width];
    __builtin_prefetch(far);
    __builtin_prefetch(far + width - 1);
    for (const Cell& cell : std::span{cells}.subspan(rows[at + lead] * width, width))
      __builtin_prefetch(cell.text().data());
  }

  Row add(const Entry& entry) {
    entries.push_back(entry);
    verdicts.emplace_back();
    return size() - 1;
  }
  void finish(Row row, Outcome outcome) {
    verdicts[row].stage = Stage::finished;
    verdicts[row].outcome = outcome;
  }
  // Gives a record any outcome but `done`. Those that are not final are left to the runner.
  void fail(Row row, Error error);
  [[nodiscard]] RowList rows_in(Stage stage) const;
  // Without the parts, whose record has been through `where`, `dedupe` and `transform`.
  [[nodiscard]] RowList fresh_records() const;

  void clear();

  // For people: "sales.csv:212", "source@17" or "job 17".
  [[nodiscard]] std::string origin(Row row) const;
  // For machines: it stays the same when a file is renamed.
  [[nodiscard]] std::string position_of(Row row) const;
  [[nodiscard]] std::optional<std::string> header(Row row, std::string_view name) const;
};

using BatchPtr = std::unique_ptr<Batch>;

struct Place {
  Batch* batch = nullptr;
  Row row = 0;
  bool operator==(const Place&) const = default;
};

// Why rows could not be written, and the row at fault if that is known.
struct RowError {
  RowError(Error cause, std::optional<Row> culprit = std::nullopt) : error{std::move(cause)}, row{culprit} {}

  Error error;
  std::optional<Row> row;
};

template <class T = void>
using RowResult = std::expected<T, RowError>;

[[nodiscard]] inline std::unexpected<RowError> blame(Row row, Error error) {
  return std::unexpected{RowError{std::move(error), row}};
}

// A cell with a copy of the value's text, or NULL.
[[nodiscard]] inline Cell kept_in(Arena& arena, const Value& value) {
  return value.is_null() ? Cell{} : Cell{arena.copy(value.text())};
}
[[nodiscard]] inline Cell kept_in(Arena& arena, Cell text) {
  return text.is_null() ? text : Cell{arena.copy(text.text())};
}

// What follows the id, the position and the origin of a record in those of its part: "#2", or nothing for 0.
[[nodiscard]] std::string part_suffix(std::int64_t number);

// The rows of `all` that are not in `some`.
[[nodiscard]] RowList without(Rows all, Rows some);

}  // namespace pawl::detail
