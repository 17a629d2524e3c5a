#include "state/setbacks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <pawl/report.hpp>

#include "core/cause.hpp"
#include "core/nullable.hpp"
#include "core/secrets.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "state/turns.hpp"
#include "state/work.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t history_reason_max = 400;
constexpr std::size_t setbacks_at_once = 1000;
constexpr std::size_t bytes_at_once = std::size_t{4} << 20U;

// "00-<trace id>-<span id>-01", as W3C Trace Context has it.
std::string trace_id_of(const Batch& batch, Row row) {
  const std::string parent = batch.header(row, "traceparent").value_or("");
  return parent.size() >= 55 ? printable(parent.substr(3, 32)) : "";
}

Value bytes_or_null(Cell cell) { return cell.is_null() ? Value{} : Value{Bytes{std::string{cell.text()}}}; }

const char* state_of(const Setback& setback, const Value& key) {
  if (!setback.wait) return "dead";
  if (!setback.forward_to.empty()) return "forwarding";
  return key.is_null() ? "timer" : "blocked";
}

class Writer {
 public:
  Writer(Tx& tx, const std::string& queue, const Batch& batch) : tx_{tx}, queue_{queue}, batch_{batch} {}

  // A dead letter gives up its key, and gets one again if its replay has to wait. A job keeps its own.
  [[nodiscard]] Value key_for(const Setback& setback) const {
    if ((!setback.wait && !batch_.jobs) || !setback.forward_to.empty()) return {};
    if (batch_.claimed && !batch_.claims[setback.row].turn.is_null()) return batch_.claims[setback.row].turn.text();
    const Cell lane = batch_.lane(setback.row);
    return lane.is_null() ? Value{} : turn_of(queue_, lane.text());
  }

  Result<> insert(std::span<const Setback> setbacks) {
    for (const Setback& setback : setbacks) PAWL_TRY(add(setback, key_for(setback), 0, {}));
    return flush();
  }

  Result<> insert_parts(Rows rows, Keys& keys) {
    for (const Row row : rows) {
      for (std::int64_t number = 0; const Part& part : batch_.parts_of(row)) {
        const Value key = part.key.is_null() ? Value{} : *keys.insert(turn_of(queue_, part.key.text())).first;
        PAWL_TRY(add({.row = row, .wait = Duration{}}, key, ++number, part));
      }
    }
    return flush();
  }

  Result<> update(std::span<const Setback> setbacks) {
    std::vector<std::int64_t> waiting;
    for (const Setback& setback : setbacks) {
      const Claim& claim = batch_.claims[setback.row];
      if (setback.failures > claim.failures) PAWL_TRY(note_failure(claim, setback));
      if (setback.wait) waiting.push_back(claim.id);
      if (setback.wait) {
        PAWL_TRY(tx_.indexed(R"(
          UPDATE pawl_work SET exclusive_key = $2, run_at = CASE WHEN $4 THEN $3 ELSE run_at END,
                               precedence = CASE WHEN $4 AND job = 1 THEN priority ELSE precedence END
          WHERE id = $1)",
                             {claim.id, key_for(setback), due(setback), *setback.wait > Duration{}}));
      } else {
        // A job that is run by hand stays out of attempts; a replay starts afresh.
        PAWL_TRY(tx_.indexed(
            R"(
          UPDATE pawl_work SET state = 'dead', head = 0, exclusive_key = $2, class = $3, version = $4, spent = spent * job,
                               forward_to = coalesce($5, forward_to)
          WHERE id = $1)",
            {claim.id, key_for(setback), to_string(setback.error.outcome), version(), or_null(setback.forward_to)}));
      }
    }
    if (waiting.empty()) return {};
    PAWL_TRY(tx_.indexed(work_sql(tx_.dialect(), "UPDATE pawl_work SET head = 0, state = {place} WHERE id {listed}"),
                         {id_list(tx_.dialect(), waiting), microseconds_of(tx_.now())}));
    return {};
  }

 private:
  // A record from a retry topic brings that time along, and already by the store's clock.
  [[nodiscard]] Instant first_failure(const Setback& setback) const {
    const Instant here = tx_.now() - setback.failing_for;
    const auto fault = batch_.faults.find(setback.row);
    if (batch_.shard_of(setback.row).first_name.empty() || fault == batch_.faults.end()) return here;
    return fault->second.first_at.value_or(here);
  }

  Result<> add(const Setback& setback, const Value& key, std::int64_t part_number, const Part& part) {
    const Shard& shard = batch_.shard_of(setback.row);
    const Entry& entry = batch_.entries[setback.row];
    const bool failed = setback.failures > 0;
    rows_.push_back({0,
                     queue_,
                     state_of(setback, key),
                     setback.wait ? "" : to_string(setback.error.outcome),
                     key,
                     -entry.seq,
                     due(setback),
                     setback.failures,
                     setback.wait ? setback.failures : 0,
                     failed ? printable(without_secrets(setback.error.text())) : Value{},
                     failed ? cause_for(setback) : Value{},
                     failed ? microseconds_of(first_failure(setback)) : Value{},
                     failed ? microseconds_of(tx_.now()) : Value{},
                     version(),
                     entry.cut_short ? 0 : 1,
                     trace_id_of(batch_, setback.row),
                     shard.home(),
                     shard.partition,
                     entry.offset,
                     shard.file,
                     entry.line,
                     entry.seq,
                     Bytes{shard.header},
                     bytes_or_null(entry.deleted ? Cell{} : Cell{entry.raw}),
                     bytes_or_null(entry.key),
                     Bytes{std::string{entry.headers}},
                     to_value(entry.time, Type::integer),
                     part_number > 0 ? part_number : Value{},
                     bytes_or_null(part.key),
                     bytes_or_null(part.payload),
                     or_null(setback.group),
                     or_null(setback.forward_to)});
    bytes_ += entry.raw.size() + part.payload.text().size();
    return rows_.size() < setbacks_at_once && bytes_ < bytes_at_once ? Result<>{} : flush();
  }

  Result<> flush() {
    bytes_ = 0;
    return tx_.insert(R"(
      pawl_work (job, pipeline, state, class, exclusive_key, precedence, run_at, attempts, spent, reason, cause,
                 first_failed_at, last_failed_at, version, replayable, trace_id, shard, part, record_offset, file, line,
                 seq, csv_header, payload, record_key, headers, record_time, call_number, call_key, call_payload,
                 consumer_group, forward_to))",
                      std::exchange(rows_, {}));
  }

  [[nodiscard]] std::string cause_for(const Setback& setback) const {
    if (setback.error.detail.empty()) return cause_of(setback.error, {});
    const Entry& entry = batch_.entries[setback.row];
    return cause_of(setback.error, fmt::format("{} {} {}", entry.text.empty() ? entry.raw : entry.text,
                                               entry.key.text(), entry.headers));
  }

  [[nodiscard]] std::int64_t due(const Setback& setback) const {
    return microseconds_of(tx_.now() + setback.wait.value_or(Duration{}));
  }

  Result<> note_failure(const Claim& claim, const Setback& setback) {
    const std::int64_t now = microseconds_of(tx_.now());
    const std::string text = without_secrets(setback.error.text());
    PAWL_TRY(tx_.indexed(work_sql(tx_.dialect(), R"(
      UPDATE pawl_work
      SET attempts = attempts + $2, spent = spent + $2, reason = $3, first_failed_at = coalesce(first_failed_at, $4),
          last_failed_at = $4, cause = $6, history = CASE job WHEN 1 THEN {history} || (attempts + $2) || $5 END
      WHERE id = $1)"),
                         {claim.id, setback.failures - claim.failures, printable(text), now,
                          fmt::format(" {} {}\n", now, printable(text, history_reason_max)), cause_for(setback)}));
    return {};
  }

  Tx& tx_;
  const std::string& queue_;
  const Batch& batch_;
  std::vector<Values> rows_;
  std::size_t bytes_ = 0;
};

}  // namespace

Result<> store_setbacks(Tx& tx, const std::string& queue, const Batch& batch, std::span<const Setback> setbacks,
                        Rows fanned_out) {
  if (setbacks.empty() && fanned_out.empty()) return {};
  Writer writer{tx, queue, batch};
  Keys keys;
  for (const Setback& setback : setbacks) {
    if (const Value key = writer.key_for(setback); !key.is_null()) keys.insert(key.text());
  }
  if (batch.claimed || !keys.empty() || !fanned_out.empty()) PAWL_TRY(lock_turns(tx));
  PAWL_TRY(batch.claimed ? writer.update(setbacks) : writer.insert(setbacks));
  PAWL_TRY(writer.insert_parts(fanned_out, keys));
  return pass_turns(tx, keys, queue);
}

}  // namespace pawl::detail
