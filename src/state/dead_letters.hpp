#pragma once

// Dead letters: the rows of the work table that wait for an operator, or are on their way back.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <pawl/report.hpp>

#include "core/ports.hpp"
#include "state/page.hpp"
#include "state/work.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

[[nodiscard]] Result<> forget_dead_letters(Tx& tx, const std::string& pipeline, const std::string& shard);

// What is empty matches all.
struct DeadLetterFilter {
  std::vector<std::int64_t> ids{};
  std::string pipeline{};
  std::string failure_class{};
  std::string reason{};  // Any part of it.
  std::string cause{};

  bool operator==(const DeadLetterFilter&) const = default;
};

// For the audit trail.
[[nodiscard]] std::string describe(const DeadLetterFilter& filter);
[[nodiscard]] Condition matching(const DeadLetterFilter& filter, Dialect dialect);

[[nodiscard]] Result<std::vector<DeadLetter>> read_dead_letters(Tx& tx, const DeadLetterFilter& filter,
                                                                const Page& page);
[[nodiscard]] Result<std::int64_t> count_dead_letters(Tx& tx, const DeadLetterFilter& filter);
// That of the CSV file which its record is a row of; empty if it is none.
[[nodiscard]] Result<std::string> csv_header_of(Tx& tx, std::int64_t id);
// Returns how many are now queued. Those that cannot be replayed are left.
[[nodiscard]] Result<std::int64_t> queue_replay(Tx& tx, const DeadLetterFilter& filter);
[[nodiscard]] Result<std::int64_t> discard_dead_letters(Tx& tx, const DeadLetterFilter& filter);

}  // namespace pawl::detail
