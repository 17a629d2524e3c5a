#pragma once

// An external task is a job whose lease a worker holds. Its id is the job's, and in a fetch's answer also has the
// lease's token, as "ID.TOKEN": workers may share a name, so only that tells a stale one from its successor.

#include <optional>
#include <string>
#include <vector>

#include "bpmn/step.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

struct TopicWish {
  std::string topic{};
  Duration lock{};
  std::string business_key{};  // What is empty matches all.
  std::vector<std::string> definitions{};
  std::vector<std::string> definition_keys{};
  std::string version_tag{};
  Variables required{};
  std::optional<std::vector<std::string>> variables{};  // By default all.
  bool only_local = false;
  bool deserialised = false;
  bool with_properties = false;
};

struct TaskFetch {
  std::string worker{};
  std::int64_t limit = 0;
  std::vector<TopicWish> topics{};
};

struct LockedTask {
  std::int64_t job = 0;
  std::int64_t token = 0;
  const TopicWish* wish = nullptr;
  DefinitionPtr definition{};
  std::string activity{};
  Variables variables{};
};

// It only reads. False means that a fetch of this topic would find nothing.
[[nodiscard]] Result<bool> may_have_tasks(Tx& tx, const std::string& topic);
// The highest priorities first, and then the oldest.
[[nodiscard]] Result<std::vector<LockedTask>> fetch_tasks(Tx& tx, const TaskFetch& fetch);

// A task that its worker, or anybody if none is given, is about to act on. It stays as it is until `tx` ends.
class HeldTask {
 public:
  // Another worker's is a `reject`.
  [[nodiscard]] static Result<HeldTask> take(Tx& tx, const std::string& id, const std::optional<std::string>& worker);

  [[nodiscard]] Result<> complete(Variables variables, Variables local);
  [[nodiscard]] Result<> throw_error(std::string code, std::string message, Variables variables);

  struct Setback {
    std::string message{};
    std::string details{};
    std::int64_t retries = 0;  // With none it is an incident.
    Duration wait{};
    Variables variables{};
  };
  [[nodiscard]] Result<> fail(const Setback& setback);

  [[nodiscard]] Result<> lock(const std::string& worker, Duration length);
  [[nodiscard]] Result<> extend(Duration length);
  [[nodiscard]] Result<> unlock();

 private:
  HeldTask(Tx& tx, const Values& row);

  [[nodiscard]] Result<> go_on(const Trigger& trigger);
  [[nodiscard]] bool is_locked() const { return state_ == "leased" && lease_end_ > tx_.now(); }
  [[nodiscard]] Failure refusal(std::string_view why) const;

  Tx& tx_;
  std::int64_t id_;
  std::string queue_;
  std::string state_;
  Value token_;
  Value worker_;
  Instant lease_end_;
  std::string instance_;
  std::int64_t wait_;
  bool suspended_;
};

}  // namespace pawl::detail
