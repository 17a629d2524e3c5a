#include "ops/work/process_queries.hpp"

#include <fmt/core.h>

#include <sstream>

#include "bpmn/stored/definitions.hpp"
#include "bpmn/stored/families.hpp"
#include "core/nullable.hpp"
#include "core/text.hpp"
#include "ops/forms.hpp"

namespace pawl::detail {
namespace {

void spell_time(Value& value) {
  if (!value.is_null()) value = timestamp_text(instant_of(value.integer()));
}

// A table of one column, `value`.
std::string each_activity(const Tx& tx) {
  return tx.dialect() == Dialect::sqlite ? "json_each(i.activities)"
                                         : "json_array_elements_text(CAST(i.activities AS json))";
}

Result<InstancePage> read_instances(Tx& tx, const InstanceFilter& filter) {
  Condition condition;
  condition.add("i.number < {}", filter.below);
  const auto add = [&condition](std::string_view test, const std::string& value) {
    if (!value.empty()) condition.add(test, printable(value));
  };
  add("i.id = {}", filter.id);
  add("d.key = {}", filter.key);
  add("i.definition = {}", filter.definition);
  add("i.business_key = {}", filter.business_key);
  add("i.state = {}", filter.state);
  if (filter.incident) {
    condition.add(
        "i.id IN (SELECT instance FROM pawl_work WHERE class <> '' AND state = 'dead' AND {} IN ('', activity))",
        printable(filter.activity));
  } else {
    add("{} IN (SELECT value FROM " + each_activity(tx) + ")", filter.activity);
  }
  if (!filter.activity.empty() || filter.state == "active" || filter.state == "suspended")
    condition.sql += " AND i.ended_at IS NULL";
  condition.parameters.emplace_back(std::min(filter.limit, INT64_MAX - 1) + 1);
  InstancePage page{PAWL_TRY(tx.query(fmt::format(R"(
    SELECT i.id, d.key, d.version, i.definition, i.business_key, i.state, i.parent, i.started_at AS started,
           i.ended_at AS ended, i.number
    FROM pawl_instances AS i JOIN pawl_definitions AS d ON d.id = i.definition WHERE {} ORDER BY i.number DESC LIMIT ${})",
                                                  condition.sql, condition.parameters.size()),
                                      condition.parameters))};
  if (std::ssize(page.table.rows) > filter.limit) {
    page.table.rows.pop_back();
    page.next = page.table.rows.back().back().integer();
  }
  page.table.columns.pop_back();
  for (Values& row : page.table.rows) {
    row.pop_back();
    spell_time(row[7]);
    spell_time(row[8]);
  }
  return page;
}

// A long history has lost its beginning, so its first line may be a fragment.
std::vector<PassageAt> passages_in(const std::string& history) {
  constexpr std::size_t time_digits = 16;
  std::vector<PassageAt> passages;
  std::istringstream lines{history};
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words{line};
    std::string time;
    Passage passage;
    if (words >> time >> passage.event >> passage.type >> passage.activity &&
        (history.size() < 100'000 || time.size() >= time_digits))
      passages.push_back({instant_of(Value{time}.integer()), std::move(passage)});
  }
  return passages;
}

Result<Table> waits_of(Tx& tx, const Family& family, const std::string& instance) {
  constexpr std::array kinds{"async", "timer", "delegate", "external", "user", "message", "incident"};
  const Table jobs =
      PAWL_TRY(tx.query(fmt::format("SELECT wait, id, {}, cause FROM pawl_work WHERE family = $1", job_state_sql("$2")),
                        {family.root, microseconds_of(tx.now())}));
  std::map<std::int64_t, Values> by_wait;
  for (const Values& job : jobs.rows) by_wait[job[0].integer()] = job;
  Table table{.columns = {"id", "kind", "activity", "name", "job", "state", "cause"}};
  for (const Wait* wait : family.waits()) {
    if (wait->instance != instance) continue;
    const Values& job = by_wait.try_emplace(wait->id, 4).first->second;
    table.rows.push_back(
        {wait->id, kinds.at(std::to_underlying(wait->kind)), wait->activity, wait->name, job[1], job[2], job[3]});
  }
  return table;
}

}  // namespace

Result<Table> list_definitions(Desk& desk, const std::string& id, const std::string& deployment) {
  Table table = PAWL_TRY(desk.transact(Access::read, [&](Tx& tx) {
    return tx.query(R"(
      SELECT d.id, d.key, d.version, d.name, d.suspended, p.deployed_at AS deployed,
             (SELECT count(*) FROM pawl_instances WHERE definition = d.id AND ended_at IS NULL) AS active,
             coalesce(failed.incidents, 0) AS incidents
      FROM pawl_definitions AS d JOIN pawl_deployments AS p ON p.id = d.deployment
      LEFT JOIN (SELECT definition, count(*) AS incidents FROM pawl_work WHERE class <> '' AND state = 'dead' GROUP BY 1)
        AS failed ON failed.definition = d.id
      WHERE $1 IN ('', d.id) AND $2 IN ('', d.deployment) ORDER BY d.key, d.version DESC)",
                    {printable(id), deployment});
  }));
  for (Values& row : table.rows) {
    row[4] = row[4].integer() != 0;
    spell_time(row[5]);
  }
  return table;
}

Result<JsonObject> describe_definition(Desk& desk, const std::string& id) {
  const Table found = PAWL_TRY(list_definitions(desk, id));
  return desk.transact(Access::read, [&](Tx& tx) -> Result<JsonObject> {
    const Resource resource = PAWL_TRY(resource_of(tx, id));
    const Table counts = PAWL_TRY(tx.query(fmt::format(R"(
      SELECT activity, count(*) FILTER (WHERE token = 1), count(*) FILTER (WHERE token = 0) FROM (
        SELECT value AS activity, 1 AS token FROM pawl_instances AS i, {} WHERE i.definition = $1 AND i.ended_at IS NULL
        UNION ALL SELECT activity, 0 FROM pawl_work WHERE class <> '' AND state = 'dead' AND definition = $1
      ) AS marks GROUP BY activity)",
                                                       each_activity(tx)),
                                           {id}));
    JsonObject activities;
    for (const Values& row : counts.rows)
      activities.add_json(row[0].text(), JsonObject{}.add("tokens", row[1]).add("incidents", row[2]).text());
    JsonObject object = row_json(found, found.rows.at(0));
    object.add_json("diagram", diagram_json(resource.content, found.rows[0][1].text()));
    return object.add_json("activities", activities.text());
  });
}

Result<InstancePage> list_instances(Desk& desk, const InstanceFilter& filter) {
  return desk.transact(Access::read, [&filter](Tx& tx) { return read_instances(tx, filter); });
}

Result<InstanceDetail> describe_instance(Desk& desk, const std::string& id) {
  return desk.transact(Access::snapshot, [&id](Tx& tx) -> Result<InstanceDetail> {
    const Table own =
        PAWL_TRY(tx.query("SELECT variables, history FROM pawl_instances WHERE id = $1", {printable(id)}));
    if (own.rows.empty()) return missing("process instance " + printable(id, 100));
    InstanceDetail detail{.history = passages_in(own.rows[0][1].text())};
    detail.summary = PAWL_TRY(read_instances(tx, {.id = id})).table;
    detail.called =
        PAWL_TRY(tx.query("SELECT id, definition FROM pawl_instances WHERE parent = $1 ORDER BY number", {id}));
    if (!own.rows[0][0].is_null()) {
      detail.variables = PAWL_TRY(variables_from_rest(PAWL_TRY(JsonTree::parse(own.rows[0][0].text()))));
      return detail;
    }
    const Family family = PAWL_TRY(read_family_of(tx, id)).family;
    detail.variables = family.instance(id)->variables;
    detail.activities = family.active_activities(id);
    detail.waits = PAWL_TRY(waits_of(tx, family, id));
    return detail;
  });
}

JsonObject InstanceDetail::json() const {
  Table passages{.columns = {"time", "activity", "type", "event"}};
  for (const auto& [time, passage] : history)
    passages.rows.push_back({timestamp_text(time), passage.activity, passage.type, passage.event});
  JsonObject object = row_json(summary, summary.rows.at(0));
  object.add_json("activities", json_strings(activities)).add_json("waits", json_array(rows_json(waits)));
  return object.add_json("history", json_array(rows_json(passages))).add_json("called", json_array(rows_json(called)));
}

}  // namespace pawl::detail
