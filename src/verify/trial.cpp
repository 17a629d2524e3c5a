#include "verify/trial.hpp"

#include <fmt/core.h>

#include <pawl/testing/manual_clock.hpp>

#include "config/lookups.hpp"
#include "engine/assembly.hpp"
#include "io/system.hpp"
#include "runner/runner.hpp"
#include "state/checkpoints.hpp"
#include "state/dead_letters.hpp"
#include "state/migrations.hpp"
#include "state/work.hpp"
#include "verify/records.hpp"
#include "verify/scratch.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

// Its checkpoint is a place in the trial's order.
class TrialSource final : public Source {
 public:
  // `next_crash` outlasts each runner.
  TrialSource(const Subject& subject, const Trial& trial, Scratch& scratch, Crash& next_crash)
      : subject_{subject}, trial_{trial}, scratch_{scratch}, next_crash_{next_crash} {}

  Result<> rewind(Tx& tx, bool /*take_over*/) override {
    const std::vector<Checkpoint> checkpoints = PAWL_TRY(load_checkpoints(tx, subject_.pipeline.name));
    next_ = checkpoints.empty() ? 0 : static_cast<std::size_t>(checkpoints.front().next);
    return {};
  }

  Result<Flow> poll(Batch& batch, const Budget& budget) override {
    if (budget.records == 0) return Flow::idle;
    if (next_ == trial_.order.size()) return Flow::end;
    batch.shards = subject_.records.shards;
    while (next_ < trial_.order.size() && batch.size() < trial_.batch_size) {
      lend_record(subject_.records, trial_.order[next_], batch);
      batch.entries.back().next = static_cast<std::int64_t>(++next_);
    }
    return Flow::batch;
  }

  Result<Hold> fence(Tx& /*tx*/, const Batch& /*batch*/, RowList& /*rows*/) override { return Hold::held; }
  Result<> advance(Tx& tx, const Batch& batch, Rows rows) override {
    if (trial_.crashes) {
      scratch_.plant(next_crash_);
      next_crash_ = next_crash_ == Crash::before_commit ? Crash::after_commit : Crash::before_commit;
    }
    return save_checkpoint(tx, subject_.pipeline.name, {.shard = "trial", .next = batch.entries[rows.back()].next});
  }
  void acknowledge(const Batch& /*batch*/, Rows /*rows*/) override {}
  [[nodiscard]] SourceTraits traits() const override { return {.one_sequence = true}; }

 private:
  const Subject& subject_;
  const Trial& trial_;
  Scratch& scratch_;
  Crash& next_crash_;
  std::size_t next_ = 0;
};

class TrialRun {
 public:
  TrialRun(const Subject& subject, const Trial& trial, Scratch& scratch)
      : subject_{subject}, trial_{trial}, scratch_{scratch} {}

  Result<TrialResult> run() {
    PAWL_TRY(migrate(scratch_));
    PAWL_TRY(transact(scratch_, Access::write, [this](Tx& tx) { return set_up_others(tx); }));
    std::optional<std::string> failure;
    while (!failure) failure = PAWL_TRY(run_until_crash());
    return transact(scratch_, Access::read, [&](Tx& tx) -> Result<TrialResult> {
      const std::string& name = subject_.pipeline.name;
      TrialResult result{.failure = *failure};
      if (!failure->empty()) return result;
      result.contents = PAWL_TRY(read_contents(tx, tables_of(subject_.pipeline), subject_.ignored));
      result.counts = PAWL_TRY(read_pipeline(tx, name)).value_or(PipelineRow{}).totals;
      for (const DeadLetter& letter : PAWL_TRY(read_dead_letters(tx, {.pipeline = name}, {.size = 1})))
        result.first_dead_letter = letter.origin + ": " + letter.reason;
      return result;
    });
  }

 private:
  World world_of(const std::string& name) {
    return {.clock = clock_, .log = *log_, .pipeline = name, .run = new_run_id()};
  }

  // Another's `setup` that fails is not this pipeline's fault.
  Result<> set_up_others(Tx& tx) {
    if (!subject_.fixture.text.empty()) PAWL_TRY(tx.connection().script(subject_.fixture));
    const auto set_up = [&](const auto& part, const std::string& name) {
      const Plan plan = make_plan(subject_.settings, part, world_of(name), scratch_.store());
      static_cast<void>(tx.savepoint([&] { return plan.sink->setup(tx); }));
    };
    for (const Pipeline& other : subject_.settings.pipelines) {
      if (other.name != subject_.pipeline.name) set_up(other, other.name);
    }
    for (const JobType& type : subject_.settings.jobs) set_up(type, queue_of(type.name));
    return {};
  }

  // Once the runner has ended: why it failed, or an empty text.
  Result<std::optional<std::string>> run_until_crash() {
    const World world = world_of(subject_.pipeline.name);
    Plan real = make_plan(subject_.settings, subject_.pipeline, world, scratch_.store());
    Plan plan{.policy = std::move(real.policy),
              .source = std::make_unique<TrialSource>(subject_, trial_, scratch_, next_crash_),
              .decoder = std::move(real.decoder),
              .spare_decoder = std::move(real.spare_decoder),
              .sink = std::move(real.sink)};
    plan.policy.batch.size = static_cast<int>(trial_.order.size()) + 1;
    plan.policy.max_rejected = 1;
    plan.policy.sharing = Sharing::race;
    plan.policy.forward_to = nullptr;
    Runner runner{std::move(plan), world, scratch_, {.drain = 1s}};
    for (Instant wake; (wake = runner.step(clock_.now())) != never; clock_.sleep_until(wake)) {
      if (scratch_.take_crashed()) return std::nullopt;
    }
    const PipelineReport report = runner.report();
    if (report.state != State::failed) return "";
    if (runner.failed_as() == Outcome::unavailable) return unavailable(report.reason);
    return report.reason;
  }

  const Subject& subject_;
  const Trial& trial_;
  Scratch& scratch_;
  testing::ManualClock clock_;
  std::unique_ptr<Log> log_ = make_log({.level = LogLevel::off}, "");
  Crash next_crash_ = Crash::before_commit;
};

}  // namespace

Result<TrialResult> run_trial(const Subject& subject, const Trial& trial) {
  const std::unique_ptr<Scratch> scratch = PAWL_TRY(Scratch::open(subject.settings.store));
  return TrialRun{subject, trial, *scratch}.run();
}

}  // namespace pawl::detail
