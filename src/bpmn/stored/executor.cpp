#include "bpmn/stored/executor.hpp"

#include <algorithm>

#include "bpmn/stored/definitions.hpp"
#include "bpmn/stored/stepper.hpp"
#include "core/text.hpp"
#include "state/leases.hpp"

namespace pawl::detail {
namespace {

// A failure has the rest of the batch stepped again, so no more is read ahead than is cheap to read twice.
constexpr std::size_t families_at_once = 125;

// A result that is no object, such as the "OK" of a service, sets nothing.
Result<Trigger> trigger_of(std::int64_t wait, std::string_view result) {
  if (!trim(result).starts_with('{')) return Resume{.wait = wait};
  Result<JsonTree> tree = JsonTree::parse(result);
  if (!tree) return reject("the handler's result is not valid JSON", tree.error().message);
  const JsonTree code = (*tree)["bpmn_error"];
  const std::string message = (*tree)["bpmn_error_message"].text;
  std::erase_if(tree->children,
                [](const JsonTree& one) { return one.name == "bpmn_error" || one.name == "bpmn_error_message"; });
  Variables variables = PAWL_TRY(variables_from_plain(*tree));
  if (code.kind == JsonTree::Kind::null) return Resume{.wait = wait, .variables = std::move(variables)};
  return ThrowError{.wait = wait, .code = code.text, .message = message, .variables = std::move(variables)};
}

Result<> fire_start_timer(Tx& tx, Stepper& stepper, std::string_view payload) {
  StartTimer timer = PAWL_TRY(StartTimer::parse(payload));
  // A new version may be on its way in, and would not see the job that is added here.
  PAWL_TRY(tx.lock("deployments"));
  const DefinitionPtr definition = PAWL_TRY(load_definition(tx, timer.definition));
  if (PAWL_TRY(find_definition(tx, {.key = definition->key}))->id != definition->id) return {};
  PAWL_TRY(stepper.begin({.definition = definition, .activity = timer.activity}));
  ++timer.fired;
  return stepper.waits().add_start_timer(*definition, timer);
}

Result<> follow_job(Tx& tx, Stepper& stepper, const Batch& batch, Row row) {
  const Claim& claim = batch.claims[row];
  if (claim.wait == start_timer_wait) return fire_start_timer(tx, stepper, batch.entries[row].raw);
  const Wait* wait = PAWL_TRY(stepper.find_wait(std::string{claim.family}, claim.wait));
  if (wait == nullptr) return {};
  const Trigger trigger = PAWL_TRY(trigger_of(claim.wait, batch.results.contains(row) ? batch.results.at(row) : ""));
  PAWL_TRY(stepper.apply(wait->instance, trigger, claim.wait));
  return {};
}

class ProcessSequel final : public Sequel {
 public:
  explicit ProcessSequel(SequelOptions options) : options_{options} {}

  // The variables are read only now, so a retry sees those that have been repaired.
  Result<> brief(Tx& tx, std::span<ClaimedRow> rows) override {
    std::vector<std::string> roots;
    for (const ClaimedRow& row : rows) {
      if (options_.delegates && row.wait != 0) roots.push_back(row.family);
    }
    if (roots.empty()) return {};
    std::map<std::string, StoredFamily> families = PAWL_TRY(read_families(tx, roots, Locking::none));
    for (ClaimedRow& row : rows) {
      if (row.wait == 0) continue;
      const Family& family = families[row.family].family;
      const Wait* wait = family.wait(row.wait);
      row.obsolete = wait == nullptr;
      if (wait != nullptr) row.payload = plain_json(family.visible_at(*wait));
    }
    return {};
  }

  RowResult<> follow(Tx& tx, const Batch& batch, Rows rows) override {
    Stepper stepper{tx};
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (i % families_at_once == 0)
        PAWL_TRY(stepper.preload(roots_of(batch, rows.subspan(i, std::min(families_at_once, rows.size() - i)))));
      if (!batch.resumes_process(rows[i])) continue;
      Result<> followed = follow_job(tx, stepper, batch, rows[i]);
      if (followed) continue;
      // That costs this job an attempt, and holds up no other.
      if (followed.error().outcome != Outcome::unavailable) followed.error().outcome = Outcome::reject;
      return blame(rows[i], std::move(followed).error());
    }
    PAWL_TRY(vacate_turns(tx, batch, rows));
    PAWL_TRY(stepper.save());
    return {};
  }

 private:
  // The runner would complete these jobs only after their successors are added.
  Result<> vacate_turns(Tx& tx, const Batch& batch, Rows rows) const {
    std::vector<std::int64_t> ids;
    for (const Row row : rows) {
      if (batch.resumes_process(row) && !batch.claims[row].turn.is_null()) ids.push_back(batch.claims[row].id);
    }
    if (ids.empty()) return {};
    PAWL_TRY(lock_turns(tx));
    return complete(tx, ids, options_.keeps_jobs);
  }

  static std::vector<std::string> roots_of(const Batch& batch, Rows rows) {
    std::vector<std::string> roots;
    for (const Row row : rows) {
      if (!batch.claims[row].family.empty()) roots.emplace_back(batch.claims[row].family);
    }
    return roots;
  }

  SequelOptions options_;
};

class DeployingSink final : public Sink {
 public:
  DeployingSink(std::filesystem::path directory, std::vector<std::string> patterns)
      : directory_{std::move(directory)}, patterns_{std::move(patterns)} {}

  Result<> setup(Tx& tx) override {
    for (Deployment& deployment : PAWL_TRY(read_deployments(directory_, patterns_)))
      PAWL_TRY(deploy(tx, std::move(deployment)));
    return {};
  }

  RowResult<RowList> write(Tx& /*tx*/, const Batch& batch, Rows rows) override {
    for (const Row row : rows) {
      if (!batch.resumes_process(row)) return blame(row, reject("only processes make jobs of this type").error());
    }
    return RowList{};
  }

 private:
  std::filesystem::path directory_;
  std::vector<std::string> patterns_;
};

class InstancePruner final : public Chore {
 public:
  explicit InstancePruner(Duration keep) : keep_{keep}, next_step_{keep == forever ? never : Instant{}} {}

  void stir() override {}
  [[nodiscard]] Instant next_step() const override { return next_step_; }
  [[nodiscard]] bool idle() const override { return true; }

  Result<bool> step(Connection& connection, Instant now) override {
    const bool more = PAWL_TRY(
        transact(connection, Access::write, [this](Tx& tx) { return expire_instances(tx, tx.now() - keep_); }));
    next_step_ = more ? now : now + std::chrono::minutes{1};
    return false;
  }

 private:
  Duration keep_;
  Instant next_step_;
};

}  // namespace

std::unique_ptr<Sequel> make_sequel(SequelOptions options) { return std::make_unique<ProcessSequel>(options); }

std::unique_ptr<Sink> make_deploying_sink(std::filesystem::path directory, std::vector<std::string> patterns) {
  return std::make_unique<DeployingSink>(std::move(directory), std::move(patterns));
}

std::unique_ptr<Chore> make_instance_pruner(Duration keep) { return std::make_unique<InstancePruner>(keep); }

}  // namespace pawl::detail
