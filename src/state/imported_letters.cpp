#include "state/imported_letters.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/cause.hpp"
#include "core/json_text.hpp"
#include "core/units.hpp"
#include "state/dead_letters.hpp"
#include "state/pipelines.hpp"

namespace pawl::detail {
namespace {

// Their `_seq` rises with the time of the import but stays negative, so that a replay yields to whatever the pipeline
// has written to a keyed table since.
constexpr std::int64_t seq_at_1970 = -(std::int64_t{1} << 53U);

// The value is part of it since a topic that was made anew gives out the same offsets again.
Hash128 identity_of(const DeadLetter& letter) {
  const std::optional<std::string>& value = letter.message.value;
  return hash128(fmt::format("{} {} {} {} {}", letter.pipeline, letter.topic, letter.partition, letter.message.offset,
                             value ? hash64(*value) : 0));
}

Value bytes_or_null(const std::optional<std::string>& bytes) { return bytes ? Value{Bytes{*bytes}} : Value{}; }

Values row_of(const DeadLetter& letter, std::int64_t seq) {
  const Message& message = letter.message;
  return {0,
          "dead",
          1,
          "",
          0,
          Bytes{},
          letter.pipeline,
          letter.failure_class,
          -seq,
          seq,
          letter.attempts,
          letter.reason,
          cause_of({.message = "imported", .detail = letter.reason}, message.value.value_or("")),
          microseconds_of(letter.first_failure),
          microseconds_of(letter.last_failure),
          version(),
          letter.trace_id,
          letter.group.empty() ? Value{} : letter.group,
          fmt::format("{}[{}]", letter.topic, letter.partition),
          letter.partition,
          message.offset,
          bytes_or_null(message.value),
          bytes_or_null(message.key),
          Bytes{pack_pairs(message.headers)},
          message.time ? microseconds_of(*message.time) : Value{}};
}

}  // namespace

Result<> LetterImporter::catch_up(Tx& tx, const std::string& pipeline, std::int64_t& last_id) {
  while (true) {
    const auto letters = PAWL_TRY(read_dead_letters(tx, {.pipeline = pipeline}, {.after_id = last_id, .size = 200}));
    if (letters.empty()) return {};
    for (const DeadLetter& letter : letters) held_.insert(identity_of(letter));
    last_id = letters.back().id;
  }
}

Result<std::map<std::string, std::int64_t>> LetterImporter::add(Tx& tx, std::span<const DeadLetter> letters) {
  std::map<std::string, std::int64_t> added;
  for (const DeadLetter& letter : letters) added.try_emplace(letter.pipeline);
  for (const auto& [pipeline, count] : added) {
    PAWL_TRY(lock_pipeline(tx, pipeline));
    PAWL_TRY(catch_up(tx, pipeline, last_ids_[pipeline]));
  }
  next_seq_ = std::max(next_seq_, seq_at_1970 + microseconds_of(tx.now()));
  std::set<Hash128> fresh;  // Not held until this commits.
  std::vector<Values> rows;
  for (const DeadLetter& letter : letters) {
    const Hash128 identity = identity_of(letter);
    if (held_.contains(identity) || !fresh.insert(identity).second) continue;
    rows.push_back(row_of(letter, next_seq_++));
    ++added[letter.pipeline];
  }
  PAWL_TRY(tx.insert(R"(
    pawl_work (job, state, replayable, file, line, csv_header, pipeline, class, precedence, seq, attempts, reason,
               cause, first_failed_at, last_failed_at, version, trace_id, consumer_group, shard, part, record_offset,
               payload, record_key, headers, record_time))",
                     rows));
  return added;
}

}  // namespace pawl::detail
