#include "core/batch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "core/json_text.hpp"
#include "core/origin.hpp"
#include "core/text.hpp"

namespace pawl::detail {

std::size_t Batch::bytes_per_record(std::size_t width) {
  return sizeof(Entry) + sizeof(Verdict) + (width * sizeof(Cell));
}

std::size_t Batch::bytes(std::size_t fields) const {
  return sizeof(Batch) + arena.size() + (size() * bytes_per_record(fields));
}

void Batch::fail(Row row, Error error) {
  const Outcome outcome = error.outcome;
  if (is_open(outcome)) {
    verdicts[row].stage = Stage::waiting;
    undecided.push_back(row);
  } else {
    finish(row, outcome);
    if (!is_dead(outcome)) return;
    ++verdicts[row].failures;
  }
  faults[row].error = std::move(error);
}

RowList Batch::rows_in(Stage stage) const {
  RowList rows;
  rows.reserve(size());
  for (Row row = 0; row < size(); ++row) {
    if (verdicts[row].stage == stage) rows.push_back(row);
  }
  return rows;
}

RowList Batch::fresh_records() const {
  RowList rows = rows_in(Stage::fresh);
  if (claimed) std::erase_if(rows, [this](Row row) { return part_number(row) > 0; });
  return rows;
}

void Batch::clear() {
  charge = 0;
  arena.clear();
  shards.clear();
  entries.clear();
  cells.clear();
  verdicts.clear();
  faults.clear();
  undecided.clear();
  seen.clear();
  undecoded.reset();
  position.reset();
  retraction = {};
  claims.clear();
  parts.clear();
  first_parts.clear();
  results.clear();
  first_seq.reset();
  continues = claimed = jobs = of_processes = whole_parts = false;
}

std::string Batch::origin(Row row) const {
  const Shard& shard = shard_of(row);
  if (jobs) return "job " + position_of(row);
  return origin_text(shard.home(), entries[row].offset, shard.file, entries[row].line, part_number(row));
}

std::string Batch::position_of(Row row) const {
  return jobs ? std::to_string(entries[row].offset)
              : position_text(shard_of(row).home(), entries[row].offset, part_number(row));
}

std::optional<std::string> Batch::header(Row row, std::string_view name) const {
  std::optional<std::string> last;
  for (std::string_view packed = entries[row].headers; !packed.empty();) {
    if (const auto [key, value] = take_pair(packed); same_letters(key, name)) last = value;
  }
  return last;
}

std::string part_suffix(std::int64_t number) { return number > 0 ? fmt::format("#{}", number) : ""; }

RowList without(Rows all, Rows some) {
  RowList rest;
  rest.reserve(all.size());
  std::ranges::set_difference(all, some, std::back_inserter(rest));
  return rest;
}

}  // namespace pawl::detail
