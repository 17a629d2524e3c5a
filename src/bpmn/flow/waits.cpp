// Opening and closing waits.

#include <algorithm>
#include <utility>

#include "bpmn/flow/interpreter.hpp"
#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

constexpr std::int64_t user_task_priority = 50;

// A list, or names with commas between them.
std::vector<std::string> candidate_names(const JuelValue& value) {
  std::vector<std::string> names;
  if (value.is_list()) {
    for (const JsonTree& name : value.tree->children) names.push_back(name.text);
    return names;
  }
  const std::string text = value.unwrapped().to_text();
  for (std::size_t from = 0; from < text.size();) {
    const std::size_t to = std::min(text.find(',', from), text.size());
    if (const std::string_view name = trim(std::string_view{text}.substr(from, to - from)); !name.empty())
      names.emplace_back(name);
    from = to + 1;
  }
  return names;
}

}  // namespace

Wait Interpreter::draft_wait(const Execution& owner, const FlowNode& node, Wait::Kind kind) {
  return {.kind = kind,
          .instance = owner.instance,
          .activity = node.id,
          .due = surroundings_.now,
          .exclusive = node.exclusive,
          .execution = owner.id};
}

Result<Wait> Interpreter::draft_job(Execution& owner, const FlowNode& node, Wait::Kind kind) {
  Wait wait = draft_wait(owner, node, kind);
  wait.priority =
      PAWL_TRY(priority(owner, node.job_priority, definition_of(owner).model->graph->nodes.front().job_priority));
  // Camunda too falls back on the default when it cannot evaluate the cycle.
  wait.retry = node.retry.text(view(owner)).value_or("");
  return wait;
}

void Interpreter::open(Wait wait) {
  const std::int64_t id = wait.id = ++family_.last_id;
  execution(wait.execution).waits.push_back(id);
  family_.open_waits.emplace(id, std::move(wait));
}

void Interpreter::close(std::int64_t wait) {
  Wait closed = std::move(family_.open_waits.extract(wait).mapped());
  std::erase(execution(closed.execution).waits, wait);
  if (wait <= last_old_id_) stepped_.closed.push_back(std::move(closed));
}

void Interpreter::close_waits(Execution& owner) {
  for (const std::int64_t wait : std::exchange(owner.waits, {})) close(wait);
}

Result<std::int64_t> Interpreter::priority(Execution& owner, const Expression& own, const Expression& fallback) {
  const Expression& chosen = own.given() ? own : fallback;
  if (!chosen.given()) return 0;
  const JuelValue value = PAWL_TRY(chosen.value(view(owner))).unwrapped();
  const Result<std::int64_t> number = value.to_whole();
  if (!number || value.is_null()) return retry("its priority is not a whole number");
  return *number;
}

Result<> Interpreter::await_continuation(Execution& token, std::string configuration) {
  Wait wait = PAWL_TRY(draft_job(token, node_of(token), Wait::Kind::async));
  wait.job_type = continuation_job_type;
  wait.job_configuration = std::move(configuration);
  open(std::move(wait));
  return {};
}

Result<> Interpreter::await_work(Execution& token) {
  const FlowNode& node = node_of(token);
  if (node.kind == FlowNode::Kind::delegate) {
    Wait wait = PAWL_TRY(draft_job(token, node, Wait::Kind::delegate));
    wait.name = node.delegate;
    if (node.async_before) {
      wait.job_type = continuation_job_type;
      wait.job_configuration = "async-before";
    }
    open(std::move(wait));
    return {};
  }
  Wait wait = draft_wait(token, node, Wait::Kind::external);
  wait.name = PAWL_TRY(node.work.text(view(token)));
  if (wait.name.empty()) return retry("its topic is empty");
  wait.priority =
      PAWL_TRY(priority(token, node.task_priority, definition_of(token).model->graph->nodes.front().task_priority));
  open(std::move(wait));
  return {};
}

Result<> Interpreter::await_user(Execution& token) {
  const FlowNode& node = node_of(token);
  Wait wait = draft_wait(token, node, Wait::Kind::user);
  wait.name = PAWL_TRY(node.work.text(view(token)));
  wait.priority = node.task_priority.given() ? PAWL_TRY(priority(token, node.task_priority, {})) : user_task_priority;
  wait.assignee = PAWL_TRY(node.assignment.assignee.text(view(token)));
  wait.form_key = PAWL_TRY(node.assignment.form_key.text(view(token)));
  wait.candidate_groups = candidate_names(PAWL_TRY(node.assignment.groups.value(view(token))));
  wait.candidate_users = candidate_names(PAWL_TRY(node.assignment.users.value(view(token))));
  open(std::move(wait));
  return {};
}

Result<> Interpreter::await_event(Execution& owner, const FlowNode& event) {
  if (event.event.kind == EventDefinition::Kind::error) return {};
  std::string text = PAWL_TRY(event.event.expression.text(view(owner)));
  if (event.event.kind == EventDefinition::Kind::message) {
    if (text.empty()) return retry("the name of its message is empty");
    Wait wait = draft_wait(owner, event, Wait::Kind::message);
    wait.name = std::move(text);
    open(std::move(wait));
    return {};
  }
  const std::optional<Instant> due = PAWL_TRY(timer_due(event.event.timer, text, 0, std::nullopt, surroundings_.now));
  if (!due) return event.kind == FlowNode::Kind::catching ? retry("its timer has no time left to fire at") : Result<>{};
  Wait wait = PAWL_TRY(draft_job(owner, event, Wait::Kind::timer));
  wait.job_type = event.timer_job_type();
  wait.job_configuration = event.timer_job_configuration();
  wait.due = *due;
  if (event.event.timer == TimerKind::cycle && !event.event.interrupting) wait.cycle = std::move(text);
  open(std::move(wait));
  return {};
}

Result<> Interpreter::await_again(Wait fired) {
  if (fired.kind == Wait::Kind::timer) {
    if (fired.cycle.empty()) return {};
    const std::optional<Instant> due =
        PAWL_TRY(timer_due(TimerKind::cycle, fired.cycle, ++fired.fired, fired.due, surroundings_.now));
    if (!due) return {};
    fired.due = *due;
  }
  open(std::move(fired));
  return {};
}

}  // namespace pawl::detail
