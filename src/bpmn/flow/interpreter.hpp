#pragma once

// One step at work. Tokens move by an agenda, last in first out, which gives Camunda's order with no recursion.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bpmn/model/graph.hpp"
#include "bpmn/step.hpp"

namespace pawl::detail {

class Interpreter {
 public:
  Interpreter(Family family, const Surroundings& surroundings);

  [[nodiscard]] Result<Stepped> run(const Trigger& trigger) &&;

 private:
  enum class Action : std::uint8_t { arrive, leave, depart };
  struct AgendaItem {
    Action action;
    std::int64_t execution;  // It may have been cancelled since.
  };
  struct ErrorCatcher {
    Execution* owner;
    const FlowNode* event;
  };

  // What expressions see from one execution.
  class View final : public JuelScope {
   public:
    explicit View(Interpreter& interpreter) : JuelScope{interpreter.surroundings_.now}, interpreter_{interpreter} {}

    View& at(Execution& execution, bool only_local = false);
    [[nodiscard]] const Variable* find(const std::string& name, bool local) override;
    [[nodiscard]] Result<> set(const std::string& name, const Variable& variable, bool local) override;
    [[nodiscard]] std::string fact(Fact fact) override;

   private:
    Interpreter& interpreter_;
    Execution* execution_ = nullptr;
    bool only_local_ = false;
  };

  // step.cpp
  Result<> load_definitions();
  Result<> apply(const Begin& begin);
  Result<> apply(const Resume& resume);
  Result<> apply(const ThrowError& error);
  Result<> apply(const Modify& modify);
  Result<> apply(const Cancel& cancel);
  Result<> work_off_agenda();
  Result<> check_variable_bytes() const;
  // Says in a failure of the model's where it happened.
  Result<> blame(const ProcessModel& model, const std::string& activity, Result<> result) const;

  // tree.cpp
  Execution& execution(std::int64_t id) { return family_.executions.at(id); }
  Execution& parent_of(const Execution& child) { return execution(child.parent); }
  Instance& instance_of(const Execution& token) { return family_.instances.at(token.instance); }
  const Definition& definition_of(const Execution& token) { return *definitions_.at(instance_of(token).definition); }
  const FlowNode& node_of(const Execution& token) { return *definition_of(token).model->graph->find(token.activity); }
  Execution& spawn(Execution& parent, const FlowNode& node);
  void erase(Execution& token);
  void cancel(Execution& token, const std::string& reason);
  void empty_scope(Execution& scope, const std::string& reason, std::int64_t spared = 0);
  void end_instance(Execution& top, std::string state, std::string reason);
  void note(const Execution& token, std::string event);
  void plan(Action action, const Execution& token) { agenda_.push_back({action, token.id}); }

  // tokens.cpp
  Result<> arrive(Execution& token);
  Result<> enter(Execution& token);
  Result<> prepare(Execution& token);
  Result<> perform(Execution& token);
  void join_at_gateway(Execution& token);
  Result<std::vector<const SequenceFlow*>> choose_flows(Execution& token);
  Result<> leave(Execution& token);
  Result<> depart(Execution& token);
  Result<> take_flow(Execution& token);
  Result<> finish(Execution& token);

  // waits.cpp
  Wait draft_wait(const Execution& owner, const FlowNode& node, Wait::Kind kind);
  Result<Wait> draft_job(Execution& owner, const FlowNode& node, Wait::Kind kind);
  void open(Wait wait);
  void close(std::int64_t wait);
  void close_waits(Execution& owner);
  Result<std::int64_t> priority(Execution& owner, const Expression& own, const Expression& fallback);
  Result<> await_continuation(Execution& token, std::string configuration);
  Result<> await_work(Execution& token);
  Result<> await_user(Execution& token);
  Result<> await_event(Execution& owner, const FlowNode& event);
  Result<> await_again(Wait fired);

  // occurrences.cpp
  Result<> occur(Execution& owner, const Wait& wait);
  void start_handler(Execution& owner, const FlowNode& event);
  std::optional<ErrorCatcher> find_catcher(Execution& thrower, const std::string& code);
  Result<> throw_error(Execution& thrower, const std::string& code, const std::string& message);

  // calls.cpp
  Result<> begin_instance(const DefinitionPtr& definition, Instance instance, const std::string& activity);
  Result<> call(Execution& token);
  Result<> pass_variables(Execution& from, const PassedVariable& passed, bool only_local, Variables& into);
  Result<> pass_out(Execution& top);
  Result<> complete_instance(Execution& top);

  // loops.cpp
  Result<JuelValue> collection_of(Execution& body);
  Result<> begin_loop(Execution& body);
  Result<> start_iterations(Execution& body, std::int64_t from, std::int64_t to);
  Result<> end_iteration(Execution& inner);
  Result<std::int64_t> add_to_counter(Execution& body, const std::string& name, std::int64_t amount);

  // assignments.cpp
  View& view(Execution& token) { return view_.at(token); }
  Variables& variables_of(Execution& token);
  Execution& local_scope(Execution& token);
  // In the innermost scope that has it, or else in the instance.
  Result<> assign(Execution& from, const std::string& name, Variable variable);
  Result<> assign_all(Execution& from, const Variables& variables);
  Result<> assign_local(Execution& scope, const std::string& name, Variable variable);
  Result<> charge(const std::string& name, const Variable& variable);
  Result<JuelValue> mapped_value(Execution& token, const MappedValue& mapped);
  Result<> map_inputs(Execution& token);
  Result<> map_output(Execution& token, const MappedValue& output);

  Family family_;
  const Surroundings& surroundings_;
  const std::int64_t last_old_id_;
  std::map<std::string, DefinitionPtr> definitions_;
  std::vector<AgendaItem> agenda_;
  View view_{*this};
  Stepped stepped_;
  std::size_t bytes_written_ = 0;
  bool surroundings_failed_ = false;
};

[[nodiscard]] std::size_t variable_bytes(const std::string& name, const Variable& variable);
[[nodiscard]] Failure too_many_tokens();

}  // namespace pawl::detail
