#include <fmt/core.h>

#include <algorithm>

#include "bpmn/stored/definitions.hpp"
#include "bpmn/stored/external_tasks.hpp"
#include "bpmn/stored/families.hpp"
#include "core/text.hpp"
#include "io/system.hpp"
#include "state/turns.hpp"
#include "state/upkeep.hpp"
#include "state/work.hpp"

namespace pawl::detail {
namespace {

constexpr std::int64_t tasks_searched_max = 10'000;  // For those that have the `required` variables.

struct ReadyTask {
  std::int64_t id = 0;
  std::int64_t precedence = 0;
  std::string family{};
  std::int64_t wait = 0;
  const TopicWish* wish = nullptr;
};

std::string topic_queue(const std::string& topic) { return queue_of(std::string{external_prefix} + printable(topic)); }

// No runner serves these queues, so whoever fetches does their chores.
Result<> do_topic_chores(Tx& tx, const std::string& queue) {
  const Outlook outlook = PAWL_TRY(read_outlook(tx, queue, {}, false));
  if (std::min(outlook.first_lease_end, outlook.next_timer) > tx.now()) return {};
  PAWL_TRY(lock_turns(tx));
  PAWL_TRY(expire_leases(tx));
  PAWL_TRY(fire_timers(tx, queue));
  return {};
}

Result<> add_ready_tasks(Tx& tx, const TopicWish& wish, std::int64_t limit, std::vector<ReadyTask>& tasks) {
  Condition condition{.sql = "state = 'ready' AND pipeline = $1 AND wait > 0",
                      .parameters = {topic_queue(wish.topic), wish.required.empty() ? limit : tasks_searched_max}};
  if (!wish.business_key.empty()) condition.add("business_key = {}", printable(wish.business_key));
  if (!wish.version_tag.empty()) {
    condition.add("definition IN (SELECT id FROM pawl_definitions WHERE version_tag = {})",
                  printable(wish.version_tag));
  }
  condition.add_any("definition IN ({})", wish.definitions);
  condition.add_any("definition IN (SELECT id FROM pawl_definitions WHERE key IN ({}))", wish.definition_keys);
  const Table table = PAWL_TRY(tx.indexed(
      fmt::format(
          "SELECT id, precedence, family, wait FROM pawl_work WHERE {} ORDER BY precedence DESC, id LIMIT $2 {}",
          condition.sql, tx.dialect() == Dialect::sqlite ? "" : "FOR UPDATE SKIP LOCKED"),
      condition.parameters));
  for (const Values& row : table.rows)
    tasks.push_back({row[0].integer(), row[1].integer(), row[2].text(), row[3].integer(), &wish});
  return {};
}

}  // namespace

Result<bool> may_have_tasks(Tx& tx, const std::string& topic) {
  const Outlook outlook = PAWL_TRY(read_outlook(tx, topic_queue(topic), {}, true));
  return outlook.ready || std::min(outlook.next_timer, outlook.own_lease_end) <= tx.now();
}

Result<std::vector<LockedTask>> fetch_tasks(Tx& tx, const TaskFetch& fetch) {
  std::vector<ReadyTask> ready;
  for (const TopicWish& wish : fetch.topics) PAWL_TRY(do_topic_chores(tx, topic_queue(wish.topic)));
  for (const TopicWish& wish : fetch.topics) PAWL_TRY(add_ready_tasks(tx, wish, fetch.limit, ready));
  std::ranges::stable_sort(ready, [](const ReadyTask& a, const ReadyTask& b) {
    return std::tie(b.precedence, a.id) < std::tie(a.precedence, b.id);
  });
  std::vector<std::string> roots;
  for (const ReadyTask& task : ready) roots.push_back(task.family);
  std::map<std::string, StoredFamily> families = PAWL_TRY(read_families(tx, roots, Locking::none));

  const auto token = static_cast<std::int64_t>(random_seed() >> 2U);
  std::vector<LockedTask> locked;
  for (const ReadyTask& task : ready) {
    if (std::ssize(locked) == fetch.limit) break;
    const Family& family = families[task.family].family;
    const Wait* wait = family.wait(task.wait);
    if (wait == nullptr) PAWL_TRY(tx.indexed("DELETE FROM pawl_work WHERE id = $1", {task.id}));
    if (wait == nullptr || (!locked.empty() && locked.back().job == task.id)) continue;
    const Instance& instance = *family.instance(wait->instance);
    if (!has_all(instance.variables, task.wish->required)) continue;
    Variables variables = task.wish->only_local ? family.local_to(*wait) : family.visible_at(*wait);
    if (const auto& names = task.wish->variables)
      std::erase_if(variables, [&names](const auto& one) { return std::ranges::count(*names, one.first) == 0; });
    PAWL_TRY(tx.indexed("UPDATE pawl_work SET state = 'leased', token = $2, lease_end = $3, worker = $4 WHERE id = $1",
                        {task.id, token, microseconds_of(tx.now() + task.wish->lock), printable(fetch.worker)}));
    const DefinitionPtr definition = PAWL_TRY(load_definition(tx, instance.definition));
    locked.push_back({task.id, token, task.wish, definition, wait->activity, std::move(variables)});
  }
  return locked;
}

}  // namespace pawl::detail
