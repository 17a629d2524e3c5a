#include "server/engine_rest/task_polls.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "server/engine_rest/listing.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t tasks_at_once_max = 1000;
constexpr std::size_t topics_max = 1000;
constexpr Duration poll_max = 30min;
constexpr Duration look_again = 250ms;  // Nothing announces that a lock or a retry's wait has ended.

Result<TopicWish> wish_in(const RestBody& topic) {
  PAWL_TRY(topic.refuse({"tenantIdIn"}));
  TopicWish wish{
      .business_key = topic.text("businessKey"),
      .definitions = topic.texts(topic.has("processDefinitionId") ? "processDefinitionId" : "processDefinitionIdIn"),
      .definition_keys =
          topic.texts(topic.has("processDefinitionKey") ? "processDefinitionKey" : "processDefinitionKeyIn"),
      .version_tag = topic.text("processDefinitionVersionTag"),
      .only_local = topic.flag("localVariables"),
      .deserialised = topic.flag("deserializeValues"),
      .with_properties = topic.flag("includeExtensionProperties")};
  wish.topic = PAWL_TRY(topic.required("topicName"));
  wish.lock = PAWL_TRY(topic.milliseconds("lockDuration", 1));
  if (topic.has("variables")) wish.variables = topic.texts("variables");
  return wish;
}

Result<TaskPoll> poll_in(const HttpRequest& request) {
  const JsonTree tree = PAWL_TRY(rest_body(request));
  const RestBody body{tree};
  TaskPoll poll;
  poll.fetch.worker = PAWL_TRY(body.required("workerId"));
  poll.fetch.limit = std::min(PAWL_TRY(body.number("maxTasks", 0)), tasks_at_once_max);
  poll.deadline = steady_clock().now() + std::min(PAWL_TRY(body.milliseconds("asyncResponseTimeout", 0, 0)), poll_max);
  if (tree["topics"].children.size() > topics_max) return fatal(fmt::format("a fetch may name {} topics", topics_max));
  for (const JsonTree& sorting : tree["sorting"].children) {
    if (sorting["sortBy"].text != "createTime" || lower(sorting["sortOrder"].text) != "asc")
      return fatal(R"(Pawl does not support that "sorting"; tasks go by priority, and then oldest first)");
  }
  for (const JsonTree& topic : tree["topics"].children) {
    TopicWish& wish = poll.fetch.topics.emplace_back(PAWL_TRY(wish_in(RestBody{topic})));
    for (const JsonTree& wanted : topic["processVariables"].children)
      wish.required[wanted.name] = variable_from_plain(wanted);
  }
  return poll;
}

// The listing's own id lacks the lock.
Result<std::string> task_json(const Desk& desk, Tx& tx, const LockedTask& task) {
  JsonTree tree =
      PAWL_TRY(JsonTree::parse(PAWL_TRY(read_one(desk, tx, external_task_listing, std::to_string(task.job))).text()));
  JsonObject object;
  for (const JsonTree& member : tree.children) {
    object.add_json(member.name,
                    member.name == "id" ? json_string(fmt::format("{}.{}", task.job, task.token)) : member.json());
  }
  const auto& properties = task.definition->model->properties;
  const bool has_properties = task.wish->with_properties && properties.contains(task.activity);
  object.add_json("extensionProperties", has_properties ? headers_to_json(properties.at(task.activity)) : "{}");
  const bool has_failed = tree["retries"].kind != JsonTree::Kind::null;
  object.add("errorDetails",
             has_failed ? PAWL_TRY(tx.value("SELECT details FROM pawl_work WHERE id = $1", {task.job})) : Value{});
  return object
      .add_json("variables", rest_json(task.wish->deserialised ? deserialised(task.variables) : task.variables))
      .text();
}

Result<bool> any_has_tasks(Tx& tx, const TaskFetch& fetch, std::map<std::string, bool>& known) {
  for (const TopicWish& wish : fetch.topics) {
    if (!known.contains(wish.topic)) known[wish.topic] = PAWL_TRY(may_have_tasks(tx, wish.topic));
    if (known[wish.topic]) return true;
  }
  return false;
}

// None if there are no tasks. `known` spares asking twice about a topic that has none.
Result<std::optional<HttpResponse>> try_fetch(Desk& desk, const TaskFetch& fetch, std::map<std::string, bool>& known) {
  const auto is_empty = [&known](const TopicWish& wish) { return known.contains(wish.topic) && !known[wish.topic]; };
  if (std::ranges::all_of(fetch.topics, is_empty)) return std::nullopt;
  std::erase_if(known, [](const auto& one) { return one.second; });
  if (!PAWL_TRY(desk.transact(Access::read, [&](Tx& tx) { return any_has_tasks(tx, fetch, known); })))
    return std::nullopt;
  return persist(desk.connection(), Access::write, [&](Tx& tx) -> Result<std::optional<HttpResponse>> {
    std::vector<std::string> tasks;
    for (const LockedTask& task : PAWL_TRY(fetch_tasks(tx, fetch)))
      tasks.push_back(PAWL_TRY(task_json(desk, tx, task)));
    return tasks.empty() ? std::nullopt : std::optional{json_reply(json_array(tasks))};
  });
}

}  // namespace

void TaskPolls::fetch(HttpRequest request, Desk& desk, Respond respond) {
  Result<TaskPoll> poll = poll_in(request);
  if (!poll) return respond(rest_error(request, poll.error()));
  for (int tries = 1;; ++tries) {
    std::unique_lock lock{mutex_};
    const std::uint64_t round = rounds_;
    lock.unlock();
    std::map<std::string, bool> known;
    Result<std::optional<HttpResponse>> found = try_fetch(desk, poll->fetch, known);
    if (!found) return respond(rest_error(request, found.error()));
    lock.lock();
    if (*found || dismissed_ || poll->deadline <= steady_clock().now())
      return respond(found->value_or(json_reply("[]")));
    if (round != rounds_ && tries < 3) continue;  // The news of a task may have come and gone meanwhile.
    request.body.clear();
    poll->head = std::move(request);
    poll->respond = std::move(respond);
    waiting_.push_back(*std::move(poll));
    if (!thread_.joinable()) thread_ = std::thread{[this] { serve(); }};
    return changed_.notify_one();
  }
}

void TaskPolls::offer(std::list<TaskPoll>& polls) {
  std::map<std::string, bool> known;
  bool down = false;
  std::erase_if(polls, [&](const TaskPoll& poll) {
    const bool over = poll.deadline <= steady_clock().now() || poll.head.is_abandoned();
    if (down && !over) return false;
    const auto found =
        over ? Result<std::optional<HttpResponse>>{json_reply("[]")} : try_fetch(desk_, poll.fetch, known);
    down |= !found;
    const std::optional<HttpResponse> answer = found.value_or(std::nullopt);
    if (answer) poll.respond(*answer);
    return answer.has_value();
  });
}

void TaskPolls::serve() {
  std::unique_lock lock{mutex_};
  for (Instant next_look{}; !dismissed_;) {
    changed_.wait(lock, [this] { return dismissed_ || !waiting_.empty(); });
    lock.unlock();
    const Result<std::vector<std::string>> news = news_->await_news();
    lock.lock();
    if (!news) changed_.wait_for(lock, look_again, [this] { return dismissed_; });
    if (dismissed_ || (news && news->empty() && steady_clock().now() < next_look)) continue;
    ++rounds_;
    std::list<TaskPoll> polls = std::exchange(waiting_, {});
    lock.unlock();
    offer(polls);
    next_look = steady_clock().now() + look_again;
    lock.lock();
    waiting_.splice(waiting_.begin(), polls);
  }
}

void TaskPolls::expire() {
  const std::scoped_lock lock{mutex_};
  const Instant now = steady_clock().now();
  std::erase_if(waiting_, [&](const TaskPoll& poll) {
    const bool over = dismissed_ || poll.deadline <= now || poll.head.is_abandoned();
    if (over) poll.respond(json_reply("[]"));
    return over;
  });
}

void TaskPolls::dismiss() {
  {
    const std::scoped_lock lock{mutex_};
    dismissed_ = true;
  }
  changed_.notify_all();
  news_->interrupt();
  desk_.connection().interrupt();
  if (thread_.joinable()) thread_.join();
  expire();
}

}  // namespace pawl::detail
