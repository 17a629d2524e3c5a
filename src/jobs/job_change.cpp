#include "jobs/job_change.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/units.hpp"
#include "state/persist.hpp"
#include "state/turns.hpp"
#include "state/upkeep.hpp"

namespace pawl::detail {
namespace {

using Ids = std::vector<std::int64_t>;  // In ascending order.

constexpr std::int64_t jobs_at_once = 10'000;

Ids ids_in(const Table& table) {
  Ids ids;
  for (const Values& row : table.rows) ids.push_back(row.back().integer());
  std::ranges::sort(ids);
  return ids;
}

struct Round {
  Ids found{};
  Ids changed{};
};

// A runner locks the rows that it commits and then asks for `lock_turns`, so waiting for such a row with that lock in
// hand would be a deadlock. Those rows are passed over instead, and taken up again once they are free.
class Changer {
 public:
  Changer(const Actor& actor, const JobChange& change, const JobFilter& filter)
      : actor_{actor}, change_{change}, filter_{filter} {}

  // Works on those that were `passed_over`, or else on the page that follows `after_id`.
  Result<Round> round(Tx& tx, std::int64_t after_id, const Ids& passed_over) const {
    PAWL_TRY(lock_turns(tx));
    PAWL_TRY(expire_leases(tx));  // With no runner about, the jobs of a killed one would pass for running.
    const Condition which = passed_over.empty() ? chosen(tx, "id > $1", {after_id})
                                                : chosen(tx, "id {listed}", {id_list(tx.dialect(), passed_over)});
    const std::string sql =
        fmt::format("SELECT id FROM pawl_work WHERE {} ORDER BY id LIMIT {}", which.sql, jobs_at_once);
    Round round{.found = ids_in(PAWL_TRY(tx.query(work_sql(tx.dialect(), sql), which.parameters)))};
    if (!round.found.empty()) round.changed = PAWL_TRY(change_free(tx, round.found));
    return round;
  }

 private:
  [[nodiscard]] Condition chosen(const Tx& tx, std::string_view among, Values parameters) const {
    return matching(filter_, tx,
                    {.sql = fmt::format("{} AND {}", among, change_.guard), .parameters = std::move(parameters)});
  }

  Result<Ids> change_free(Tx& tx, const Ids& ids) const {
    Values parameters = change_.parameters;
    parameters.insert(parameters.begin(), id_list(tx.dialect(), ids));
    const Condition which = chosen(tx, "id {listed}", std::move(parameters));
    const std::string sql =
        fmt::format("{} WHERE id {{among}}SELECT id FROM pawl_work WHERE {}{{}} RETURNING exclusive_key, id",
                    change_.statement, which.sql);
    const Table table = PAWL_TRY(tx.query(work_sql(tx.dialect(), sql), which.parameters));
    Ids changed = ids_in(table);
    if (changed.empty()) return changed;
    PAWL_TRY(put_in_place(tx, changed));
    PAWL_TRY(pass_turns(tx, keys_in(table)));
    PAWL_TRY(tx.announce(""));
    if (change_.action.empty()) return changed;
    PAWL_TRY(audit(tx, actor_,
                   {.action = change_.action,
                    .target = describe(filter_),
                    .detail = fmt::format("{} {}", changed.size(), change_.detail)}));
    return changed;
  }

  const Actor& actor_;
  const JobChange& change_;
  const JobFilter& filter_;
};

Result<> await_row(Connection& connection, std::int64_t id) {
  PAWL_TRY(persist(connection, Access::write, [id](Tx& tx) {
    return tx.query(work_sql(tx.dialect(), "SELECT id FROM pawl_work WHERE id = $1 {locking}"), {id});
  }));
  return {};
}

}  // namespace

Result<std::int64_t> change_jobs(Connection& connection, const Actor& actor, const JobChange& change,
                                 const JobFilter& filter) {
  const Changer changer{actor, change, filter};
  std::int64_t total = 0;
  std::int64_t after_id = 0;
  Ids passed_over;
  for (bool more = true; more || !passed_over.empty();) {
    if (!passed_over.empty()) PAWL_TRY(await_row(connection, passed_over.front()));
    const Round round =
        PAWL_TRY(persist(connection, Access::write, [&](Tx& tx) { return changer.round(tx, after_id, passed_over); }));
    if (passed_over.empty()) {
      more = std::ssize(round.found) == jobs_at_once;
      if (more) after_id = round.found.back();
    }
    total += std::ssize(round.changed);
    passed_over.clear();
    std::ranges::set_difference(round.found, round.changed, std::back_inserter(passed_over));
  }
  return total;
}

Result<> put_in_place(Tx& tx, std::span<const std::int64_t> ids) {
  PAWL_TRY(tx.indexed(work_sql(tx.dialect(), R"(
    UPDATE pawl_work SET head = 0, state = {place} WHERE id {listed} AND state NOT IN ('leased', 'dead', 'done'))"),
                      {id_list(tx.dialect(), ids), microseconds_of(tx.now())}));
  return {};
}

}  // namespace pawl::detail
