#include "bpmn/stored/families.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/json_text.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "jobs/job_change.hpp"
#include "state/turns.hpp"

namespace pawl::detail {

bool has_all(const Variables& variables, const Variables& wanted) {
  return std::ranges::all_of(wanted, [&variables](const auto& one) {
    const auto found = variables.find(one.first);
    return found != variables.end() && found->second.value.json() == one.second.value.json();
  });
}

Result<std::map<std::string, StoredFamily>> read_families(Tx& tx, std::span<const std::string> roots, Locking locking) {
  std::map<std::string, StoredFamily> families;
  if (roots.empty()) return families;
  std::vector<std::string> ids;
  for (const std::string& root : roots) ids.push_back(printable(root));
  const std::string which =
      tx.dialect() == Dialect::sqlite
          ? "IN (SELECT value FROM json_each($1))"
          : fmt::format("= ANY (ARRAY(SELECT json_array_elements_text(CAST($1 AS json)))) ORDER BY id {}",
                        locking == Locking::none ? "" : "FOR UPDATE");
  const Table table =
      PAWL_TRY(tx.indexed("SELECT id, family, suspensions FROM pawl_instances WHERE id " + which, {json_strings(ids)}));
  for (const Values& row : table.rows) {
    if (!row[1].is_null()) families[row[0].text()] = {PAWL_TRY(Family::parse(row[1].text())), row[2].text()};
  }
  return families;
}

Failure no_live_instance(const std::string& instance) {
  return missing(fmt::format("running process instance {}", printable(instance, 100)));
}

Result<StoredFamily> read_family_of(Tx& tx, const std::string& instance, Locking locking) {
  const std::string root = root_of(instance);
  std::map<std::string, StoredFamily> found = PAWL_TRY(read_families(tx, {&root, 1}, locking));
  if (found[root].family.instance(instance) == nullptr) return no_live_instance(instance);
  return std::move(found[root]);
}

Result<> suspend_instance(Tx& tx, const std::string& instance, bool suspended) {
  const std::string root = PAWL_TRY(read_family_of(tx, instance, Locking::until_commit)).family.root;
  PAWL_TRY(tx.execute(
      "UPDATE pawl_instances SET suspensions = replace(coalesce(suspensions, ''), $2, '') || $3 WHERE id = $1",
      {root, instance + " ", suspended ? instance + " " : ""}));
  PAWL_TRY(
      tx.execute("UPDATE pawl_instances SET state = $2 WHERE id = $1", {instance, suspended ? "suspended" : "active"}));
  PAWL_TRY(lock_turns(tx));
  const Table jobs = PAWL_TRY(tx.query(R"(
    UPDATE pawl_work
    SET suspended = coalesce((SELECT suspended FROM pawl_job_definitions WHERE id = job_definition AND suspended = 1), $3)
    WHERE family = $1 AND instance = $2 AND state <> 'done' RETURNING id)",
                                       {root, instance, suspended ? 1 : 0}));
  std::vector<std::int64_t> ids;
  for (const Values& row : jobs.rows) ids.push_back(row[0].integer());
  PAWL_TRY(put_in_place(tx, ids));
  PAWL_TRY(pass_turns(tx, {root}));
  return tx.announce("");
}

Result<bool> expire_instances(Tx& tx, Instant oldest) {
  constexpr std::int64_t at_once = 5000;
  const Table gone = PAWL_TRY(tx.indexed(work_sql(tx.dialect(), R"(
    DELETE FROM pawl_instances WHERE number {among}SELECT number FROM pawl_instances WHERE ended_at < $1 LIMIT $2{})"),
                                         {microseconds_of(oldest), at_once}));
  return gone.changed == at_once;
}

}  // namespace pawl::detail
