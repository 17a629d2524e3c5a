#pragma once

#include <map>
#include <optional>
#include <string>

#include "bpmn/step.hpp"
#include "bpmn/stored/families.hpp"
#include "bpmn/stored/wait_rows.hpp"

namespace pawl::detail {

// Where a step has left the instance that it was for.
struct StepResult {
  std::string id{};
  std::string definition{};
  std::string business_key{};
  Variables variables{};
  bool ended = false;
};

// Steps any number of families inside one transaction, and writes them all at once. After a failure it is of no more
// use, and the caller rolls back.
class Stepper {
 public:
  explicit Stepper(Tx& tx) : tx_{tx}, waits_{tx} {}

  // Locks them. It only saves the round trips of doing that one by one.
  [[nodiscard]] Result<> preload(std::vector<std::string> roots);
  // Null unless it is live.
  [[nodiscard]] Result<const StoredFamily*> find(const std::string& root);
  // Null unless it is open.
  [[nodiscard]] Result<const Wait*> find_wait(const std::string& root, std::int64_t wait);

  // It gives the instance its id, and refuses a definition that is suspended.
  [[nodiscard]] Result<StepResult> begin(Begin begin);
  // The job of the wait `held` is left to the caller, which has it and gets no variables back.
  [[nodiscard]] Result<StepResult> apply(std::string instance, const Trigger& trigger, std::int64_t held = 0);

  [[nodiscard]] WaitRows& waits() { return waits_; }
  [[nodiscard]] Result<> save();

 private:
  struct InstanceRow {
    Instance instance{};
    std::string ending{};  // Its state, if it has ended.
    std::string reason{};
    std::string history{};  // What is new.
  };

  [[nodiscard]] Result<> require_active(const DefinitionPtr& definition);
  [[nodiscard]] Result<DefinitionPtr> callee(const CallTarget& target);
  [[nodiscard]] Result<> note(const Stepped& stepped, const StoredFamily& stored, std::int64_t held);
  [[nodiscard]] Values values_of(const InstanceRow& row) const;

  Tx& tx_;
  WaitRows waits_;
  std::map<std::string, StoredFamily> families_;  // One that is not live is empty.
  std::map<std::string, InstanceRow> rows_;
  std::map<std::string, DefinitionPtr> callees_;
};

}  // namespace pawl::detail
