#include "state/leases.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/retry_cycle.hpp"
#include "core/units.hpp"
#include "state/turns.hpp"
#include "state/work.hpp"

namespace pawl::detail {
namespace {

// `state || ''` is a test of the state that no planner takes for a reason to read that state's whole index.

// Leases the rows that `which` selects. Its own parameters start at $3.
Result<std::vector<ClaimedRow>> lease_rows(Tx& tx, const ClaimRequest& request, std::string_view which,
                                           const Values& parameters) {
  Values values{request.token, microseconds_of(tx.now() + request.lease)};
  values.insert(values.end(), parameters.begin(), parameters.end());
  const Table table = PAWL_TRY(
      tx.indexed(fmt::format("UPDATE pawl_work SET state = 'leased', token = $1, lease_end = $2 WHERE {} RETURNING {}",
                             work_sql(tx.dialect(), which), claimed_columns(request.jobs)),
                 values));
  std::vector<ClaimedRow> rows;
  rows.reserve(table.rows.size());
  for (const Values& row : table.rows) rows.push_back(claimed_row(row, request.jobs));
  return rows;
}

std::vector<Lease> leases_in(const Table& table) {
  std::vector<Lease> leases;
  for (const Values& row : table.rows) leases.push_back({.id = row[0].integer(), .token = row[1].integer()});
  std::ranges::sort(leases);
  return leases;
}

Result<> put_back(Tx& tx, std::string_view which, const Value& parameter) {
  PAWL_TRY(lock_turns(tx));
  const Table released = PAWL_TRY(tx.indexed(
      work_sql(tx.dialect(),
               fmt::format("UPDATE pawl_work SET head = 0, state = {{place}} WHERE {} RETURNING exclusive_key", which)),
      {parameter, microseconds_of(tx.now())}));
  return pass_turns(tx, keys_in(released));
}

}  // namespace

std::string claimed_columns(bool jobs) {
  return std::string{R"(id, precedence, spent, exclusive_key, unique_key IS NOT NULL, reason, length(payload),
                        CASE WHEN length(payload) <= 8192 THEN payload END, headers)"} +
         (jobs ? ", run_at, family, wait, own_attempts, own_cycle"
               : R"(, class <> '', call_number, call_key, length(call_payload),
                        CASE WHEN length(call_payload) <= 8192 THEN call_payload END,
                        shard, part, file, csv_header, record_offset, line, seq, record_key, record_time)");
}

ClaimedRow claimed_row(const Values& row, bool jobs) {
  ClaimedRow claimed{.id = row[0].integer(),
                     .precedence = row[1].integer(),
                     .spent = static_cast<int>(row[2].integer()),
                     .unique = row[4].integer() != 0,
                     .reason = row[5].text(),
                     .headers = row[8].text()};
  if (!row[3].is_null()) claimed.turn = row[3].text();
  if (!row[6].is_null()) claimed.size = row[6].integer();
  if (!row[7].is_null()) claimed.payload = row[7].text();
  if (jobs) {
    claimed.run_at = instant_of(row[9].integer());
    if (row[11].is_null()) return claimed;
    claimed.family = row[10].text();
    claimed.wait = row[11].integer();
    claimed.retry.attempts = static_cast<int>(row[12].integer());
    if (!row[13].is_null()) claimed.retry.gaps = parse_retry_cycle(row[13].text()).value_or(Retry{}).gaps;
    return claimed;
  }
  claimed.replay = row[9].integer() != 0;
  claimed.call_number = row[10].integer();
  claimed.call_key = row[11];
  claimed.call_size = row[12].integer();
  claimed.call_payload = row[13];
  claimed.record.assign(row.begin() + 14, row.end());
  return claimed;
}

Result<> read_payloads(Tx& tx, ClaimedRow& row) {
  if (row.size && !row.payload)
    row.payload = PAWL_TRY(tx.value("SELECT payload FROM pawl_work WHERE id = $1", {row.id})).text();
  if (row.call_size > 0 && row.call_payload.is_null())
    row.call_payload = PAWL_TRY(tx.value("SELECT call_payload FROM pawl_work WHERE id = $1", {row.id}));
  return {};
}

void put_in_order(std::vector<ClaimedRow>& rows) {
  std::ranges::sort(rows, [](const ClaimedRow& a, const ClaimedRow& b) {
    return a.precedence != b.precedence ? a.precedence > b.precedence : a.id < b.id;
  });
}

Result<std::vector<ClaimedRow>> claim_ready(Tx& tx, const ClaimRequest& request, PriorityRange precedence) {
  return lease_rows(tx, request, R"(id {among}
    SELECT id FROM pawl_work
    WHERE state = 'ready' AND pipeline = $3 AND precedence BETWEEN $4 AND $5 AND priority BETWEEN $6 AND $7
      AND (+precedence < $9 OR (+precedence = $9 AND +id > $10))
    ORDER BY precedence DESC, id LIMIT $8{})",
                    {request.queue, precedence.min, precedence.max, request.priorities.min, request.priorities.max,
                     request.limit, request.after.precedence, request.after.id});
}

Result<std::vector<ClaimedRow>> claim_behind(Tx& tx, const ClaimRequest& request, const std::string& turn) {
  // The run ends before a record that has a wait of its own.
  const Table next = PAWL_TRY(tx.indexed(R"(
    SELECT id, run_at FROM pawl_work WHERE state = 'blocked' AND exclusive_key BETWEEN $1 AND $1
    ORDER BY exclusive_key, precedence DESC, id LIMIT $2)",
                                         {turn, request.limit}));
  std::vector<std::int64_t> ids;
  for (const Values& row : next.rows) {
    if (instant_of(row[1].integer()) > tx.now()) break;
    ids.push_back(row[0].integer());
  }
  if (ids.empty()) return {};
  const char* which =
      tx.dialect() == Dialect::sqlite ? "id IN (SELECT value FROM json_each($3))" : "id = ANY (CAST($3 AS bigint[]))";
  std::vector<ClaimedRow> rows = PAWL_TRY(lease_rows(tx, request, which, {id_list(tx.dialect(), ids)}));
  put_in_order(rows);
  return rows;
}

Result<> move_head(Tx& tx, std::int64_t from, std::int64_t to) {
  for (const auto& [id, head] : {std::pair{from, 0}, std::pair{to, 1}}) {
    PAWL_TRY(tx.indexed("UPDATE pawl_work SET head = $2 WHERE id = $1", {id, head}));
  }
  return {};
}

Result<ClaimedRow> claim_job(Tx& tx, const ClaimRequest& request, std::int64_t id) {
  PAWL_TRY(lock_turns(tx));
  Table rivals;
  // It looks before it locks, since whoever has a leased row locked may be waiting for the turns.
  for (const std::string_view locking : {"", "{locking}"}) {
    rivals = PAWL_TRY(tx.query(work_sql(tx.dialect(), fmt::format(R"(
      SELECT id, state FROM pawl_work
      WHERE id = $1 OR (head = 1 AND exclusive_key = (SELECT exclusive_key FROM pawl_work WHERE id = $1)) {})",
                                                                  locking)),
                               {id}));
    for (const Values& row : rivals.rows) {
      if (row[1].text() != "leased") continue;
      return fatal(
          fmt::format("job {} {}is running", row[0].integer(), row[0] == id ? "" : "has the same exclusive key and "));
    }
  }
  for (const Values& row : rivals.rows) {
    if (row[0] != id) PAWL_TRY(tx.execute("UPDATE pawl_work SET state = 'blocked', head = 0 WHERE id = $1", {row[0]}));
  }
  PAWL_TRY(tx.execute("UPDATE pawl_work SET head = 1 WHERE id = $1 AND exclusive_key IS NOT NULL AND state <> 'done'",
                      {id}));
  std::vector<ClaimedRow> rows = PAWL_TRY(lease_rows(tx, request, "id = $3 AND state <> 'done'", {id}));
  if (rows.empty()) return fatal(fmt::format("job {} is done or gone", id));
  return std::move(rows.front());
}

Result<std::vector<Lease>> hold_leases(Tx& tx, std::span<const std::int64_t> ids) {
  return leases_in(PAWL_TRY(tx.indexed(
      work_sql(tx.dialect(), "SELECT id, token FROM pawl_work WHERE id {listed} AND state || '' = 'leased' {locking}"),
      {id_list(tx.dialect(), ids)})));
}

Result<std::vector<Lease>> remove_leased(Tx& tx, std::span<const std::int64_t> ids, std::int64_t token) {
  return leases_in(PAWL_TRY(tx.indexed(
      work_sql(tx.dialect(),
               "DELETE FROM pawl_work WHERE id {listed} AND state || '' = 'leased' AND token = $2 RETURNING id, token"),
      {id_list(tx.dialect(), ids), token})));
}

Result<std::vector<Lease>> renew_leases(Tx& tx, std::int64_t first_token, std::int64_t last_token, Duration lease) {
  return leases_in(PAWL_TRY(tx.indexed(
      "UPDATE pawl_work SET lease_end = $3 WHERE state = 'leased' AND token BETWEEN $1 AND $2 RETURNING id, token",
      {first_token, last_token, microseconds_of(tx.now() + lease)})));
}

Result<> release(Tx& tx, std::span<const std::int64_t> ids) {
  if (ids.empty()) return {};
  return put_back(tx, "id {listed} AND state || '' = 'leased'", id_list(tx.dialect(), ids));
}

Result<> release_all(Tx& tx, const std::string& queue) {
  const Table leased =
      PAWL_TRY(tx.indexed("SELECT 1 FROM pawl_work WHERE state = 'leased' AND pipeline || '' = $1 LIMIT 1", {queue}));
  return leased.rows.empty() ? Result<>{} : put_back(tx, "state = 'leased' AND pipeline || '' = $1", queue);
}

Result<> complete(Tx& tx, std::span<const std::int64_t> ids, bool keep) {
  Values values{id_list(tx.dialect(), ids)};
  if (keep) values.emplace_back(microseconds_of(tx.now()));
  PAWL_TRY(
      tx.indexed(work_sql(tx.dialect(), keep ? R"(
    UPDATE pawl_work SET state = 'done', head = 0, class = '', lease_end = $2 WHERE id {listed} AND state || '' = 'leased')"
                                             : "DELETE FROM pawl_work WHERE id {listed} AND state || '' = 'leased'"),
                 values));
  return {};
}

}  // namespace pawl::detail
