#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <pawl/job.hpp>

#include "store/tx.hpp"

// Claiming rows of the work table, keeping them, and letting them go. Each claim has a token that no other has.
namespace pawl::detail {

// A place in the order of a queue; by default the one before all rows.
struct Rank {
  std::int64_t precedence = INT64_MAX;
  std::int64_t id = 0;
};

struct ClaimRequest {
  std::string queue{};
  bool jobs = false;
  std::size_t limit = 0;
  std::int64_t token = 0;
  Duration lease{};
  PriorityRange priorities{};
  Rank after{};
};

struct ClaimedRow {
  std::int64_t id = 0;
  std::int64_t precedence = 0;
  int spent = 0;
  std::optional<std::string> turn{};
  bool unique = false;
  std::string reason{};
  std::optional<std::size_t> size{};  // Of its payload; none for a tombstone.
  std::optional<std::string>
      payload{};  // A large one is left for `read_payloads`, so that a claim is bounded in bytes.
  std::string headers{};
  Instant run_at{};  // Of a job, as are the next three, which `Claim` explains.
  std::string family{};
  std::int64_t wait = 0;
  Retry retry{.attempts = 0};  // With no `gaps`, only its attempts count.
  bool obsolete = false;       // Its process no longer waits for it.
  bool replay = false;
  std::int64_t call_number = 0;
  Value call_key{};
  std::size_t call_size = 0;
  Value call_payload{};  // Likewise.
  Values record{};       // Unless it is a job: shard, part, file, csv_header, record_offset, line, seq, record_key,
                         // record_time.
};

[[nodiscard]] std::string claimed_columns(bool jobs);
[[nodiscard]] ClaimedRow claimed_row(const Values& row, bool jobs);
[[nodiscard]] Result<> read_payloads(Tx& tx, ClaimedRow& row);
void put_in_order(std::vector<ClaimedRow>& rows);

// Leases the first ready rows whose precedence is in the range given. They come in no order.
[[nodiscard]] Result<std::vector<ClaimedRow>> claim_ready(Tx& tx, const ClaimRequest& request,
                                                          PriorityRange precedence);

// Leases the next parked records behind one that was just claimed, in order.
[[nodiscard]] Result<std::vector<ClaimedRow>> claim_behind(Tx& tx, const ClaimRequest& request,
                                                           const std::string& turn);
// Gives the turn to the last of such a run, so that it passes on only when all of them are through.
[[nodiscard]] Result<> move_head(Tx& tx, std::int64_t from, std::int64_t to);

// Leases one job whatever its state, unless it or another of its key is running.
[[nodiscard]] Result<ClaimedRow> claim_job(Tx& tx, const ClaimRequest& request, std::int64_t id);

struct Lease {
  std::int64_t id = 0;
  std::int64_t token = 0;
  auto operator<=>(const Lease&) const = default;
};

// Those of the rows that are leased, sorted. They stay so until `tx` ends.
[[nodiscard]] Result<std::vector<Lease>> hold_leases(Tx& tx, std::span<const std::int64_t> ids);
// Removes those of the rows that are leased with this token, and returns them, sorted.
[[nodiscard]] Result<std::vector<Lease>> remove_leased(Tx& tx, std::span<const std::int64_t> ids, std::int64_t token);
// Extends the leases whose tokens are in a range, and returns them, sorted.
[[nodiscard]] Result<std::vector<Lease>> renew_leases(Tx& tx, std::int64_t first_token, std::int64_t last_token,
                                                      Duration lease);

// Puts leased rows back in line, at no cost to them. They must be ours, and held.
[[nodiscard]] Result<> release(Tx& tx, std::span<const std::int64_t> ids);
[[nodiscard]] Result<> release_all(Tx& tx, const std::string& queue);

// Removes the rows that are still leased, or marks them as done if they are to be kept. It passes no turn.
[[nodiscard]] Result<> complete(Tx& tx, std::span<const std::int64_t> ids, bool keep);

}  // namespace pawl::detail
