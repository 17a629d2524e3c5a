#pragma once

#include <cstdint>
#include <span>
#include <string>

#include <pawl/job.hpp>

#include "state/leases.hpp"
#include "store/tx.hpp"

// pawl_enqueue, and the admission of its rows to the work table. Admission goes in the order of arrival, and needs
// `lock_turns`.
namespace pawl::detail {

// Rows that can overtake others, or be dropped for them. Until they are admitted, nobody knows what is next.
inline constexpr std::string_view affects_order =
    "(priority IS NOT NULL OR exclusive_key IS NOT NULL OR unique_key IS NOT NULL)";

// Makes a type's priority known to whichever process admits its jobs, and gives it to those that wait and have none of
// their own.
[[nodiscard]] Result<> declare_job_types(Tx& tx, std::span<const std::pair<std::string, std::int64_t>> priorities);

struct Enqueuing {
  std::string_view sql;
  Values parameters;
};
// The INSERT that adds a job, on either store.
[[nodiscard]] Enqueuing enqueuing(const Job& job);

// Admits a bounded number of rows, and returns whether that may have left some.
[[nodiscard]] Result<bool> admit(Tx& tx, std::string_view own_queue = {});

struct Admitted {
  std::vector<ClaimedRow> claimed{};
  std::size_t count = 0;  // Those too that were not claimed.
};
// Admits up to `request.limit` rows that do not affect the order, and leases those that the request covers as it does
// so. That spares each a second version of its row, which is most of what a claim costs. `try_share_turns` will do
// for this and the next.
[[nodiscard]] Result<Admitted> admit_and_claim(Tx& tx, const ClaimRequest& request);

// Admits a bounded number of such rows, and leases none.
[[nodiscard]] Result<> admit_plain(Tx& tx);

// Drops the rows whose unique key is that of one of these jobs, which they came in the lifetime of.
[[nodiscard]] Result<> drop_repeats_of(Tx& tx, std::span<const std::int64_t> ids);

}  // namespace pawl::detail
