#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "store/tx.hpp"

// A pipeline's parked records, seen from outside their runner's commits.
namespace pawl::detail {

// Whether any is parked or on its way back, and how many are.
[[nodiscard]] Result<bool> has_parked(Tx& tx, const std::string& pipeline);
[[nodiscard]] Result<std::int64_t> count_parked(Tx& tx, const std::string& pipeline);

struct ParkedRecord {
  std::int64_t id = 0;
  std::string shard{};
  std::string origin{};
  std::int64_t attempts = 0;
  std::string reason{};
  std::string cause{};
  Instant due{};
};

// The earliest in its source of those that are not due yet.
[[nodiscard]] Result<std::optional<ParkedRecord>> first_waiting(Tx& tx, const std::string& pipeline);
// Makes it a dead letter, to be copied to the topic `mirror` if there is one, and lets its key go on.
[[nodiscard]] Result<> set_aside(Tx& tx, const std::string& pipeline, const ParkedRecord& record,
                                 const std::string& mirror);

}  // namespace pawl::detail
