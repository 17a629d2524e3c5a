#include "jobs/steward.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "jobs/scheduler.hpp"
#include "jobs/stage_judge.hpp"
#include "log/embedded/keeper.hpp"
#include "state/migrations.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration idle_interval = 1s;
constexpr Duration stage_interval = 100ms;
constexpr Duration pause_per_member = 20us;  // Keeps the counting of a large stage to a small share of the time.

class StoreSteward final : public Steward {
 public:
  StoreSteward(const Settings& settings, World world, Connection& connection, StewardMode mode)
      : world_{std::move(world)},
        connection_{connection},
        mode_{std::move(mode)},
        scheduler_{settings.schedules, world_},
        judge_{world_},
        backoff_{world_.seed} {
    if (mode_.lull != nullptr) mode_.lull->join(this);
    if (settings.kafka.empty()) keeper_.emplace(world_, connection_);
  }

  Instant step(Instant now) override {
    if (ended_) return closing_round(now);
    const Instant wake = attend(now);
    if (!keeper_ || !migrated_ || stop_requested_) return wake;
    if (!ended_) return std::min(wake, keeper_->step(now));
    // At its end rather than at its start, so that nothing expires that the drain was about to read.
    closing_ = mode_.drain.has_value();
    if (closing_) keeper_->begin_round(now);
    return closing_round(now);
  }

  void request_stop() override { stop_requested_ = true; }
  void wind_down() override { winding_down_ = true; }
  void nudge() override { nudged_ = true; }

  [[nodiscard]] std::string trouble() const override {
    const std::scoped_lock lock{mutex_};
    return trouble_;
  }

 private:
  Instant attend(Instant now) {
    if (stop_requested_ || winding_down_) return conclude(now);
    const Lull::Epoch epoch = mode_.lull != nullptr ? mode_.lull->epoch() : 0;
    if (nudged_.exchange(false) || now >= next_look_ || (epoch != seen_ && now >= not_before_)) {
      if (mode_.lull != nullptr) mode_.lull->rise(this);
      seen_ = epoch;
      if (const Result<> looked = look(now); !looked) return suffer(looked.error(), now);
      recover();
    }
    if (epoch != seen_) return std::min(next_look_, not_before_);
    if (!mode_.drain || busy_ || (mode_.lull != nullptr && !mode_.lull->rest(this, seen_))) return next_look_;
    return conclude(now);
  }

  Instant closing_round(Instant now) {
    closing_ = closing_ && !stop_requested_ && keeper_->in_round();
    return closing_ ? std::min(now, keeper_->step(now)) : never;
  }

  Result<> look(Instant now) {
    if (!migrated_) PAWL_TRY(migrate(connection_));
    migrated_ = true;
    Instant store_now{};
    bool processes = false;
    const auto finding = PAWL_TRY(transact(connection_, Access::read, [&](Tx& tx) -> Result<StageJudge::Finding> {
      store_now = tx.now();
      processes = mode_.on_processes && !PAWL_TRY(tx.value("SELECT 1 FROM pawl_definitions LIMIT 1")).is_null();
      return judge_.look(tx);
    }));
    if (processes) std::exchange(mode_.on_processes, nullptr)();
    const bool fired = firing_ && PAWL_TRY(scheduler_.fire(connection_, store_now));
    firing_ = !mode_.drain;  // A drain that kept firing might never end.
    if (finding.change_due) PAWL_TRY(judge_.act(connection_));
    const bool changed = fired || finding.change_due;
    if (changed && mode_.lull != nullptr) mode_.lull->stir();

    const Duration breather = finding.members * pause_per_member;
    const Instant deadline = std::min(finding.deadline, firing_ ? scheduler_.next_slot() : never);
    const Duration interval =
        finding.members > 0 ? std::clamp(breather, stage_interval, 5 * idle_interval) : idle_interval;
    staging_ = finding.running;
    busy_ = changed || (deadline != never && deadline - store_now <= mode_.drain.value_or(Duration{}));
    not_before_ = now + breather;
    next_look_ = changed ? now : now + std::clamp(deadline - store_now, Duration{}, interval);
    return {};
  }

  Instant suffer(const Error& error, Instant now) {
    if (++failures_ == 1) failing_since_ = now;
    const bool hopeless = error.outcome == Outcome::fatal;
    const bool giving_up = mode_.drain && (hopeless || now - failing_since_ > *mode_.drain);
    if (hopeless || giving_up) set_trouble(error.message);
    migrated_ = false;
    // The runners tell of the store's outages; this one matters only to schedules and to retries under way.
    if (failures_ == 1 && (staging_ || scheduler_.next_slot() != never))
      world_.warn({.message = "schedules and staged retries are waiting", .reason = error.message});
    if (giving_up) return end();
    busy_ = true;
    next_look_ = now + backoff_.after(failures_, 50ms, 2s);
    if (mode_.drain) next_look_ = std::min(next_look_, after(failing_since_ + 1ms, *mode_.drain));
    return not_before_ = next_look_;
  }

  void recover() {
    if (std::exchange(failures_, 0) > 0) set_trouble("");
  }

  void set_trouble(const std::string& trouble) {
    const std::scoped_lock lock{mutex_};
    trouble_ = trouble;
  }

  // A runner that fails stirs nobody, and yet decides a stage.
  Instant conclude(Instant now) {
    if (mode_.drain && staging_ && failures_ == 0) static_cast<void>(look(now));
    return end();
  }

  Instant end() {
    if (!std::exchange(ended_, true) && mode_.lull != nullptr) mode_.lull->leave(this);
    return never;
  }

  World world_;
  Connection& connection_;
  StewardMode mode_;
  Scheduler scheduler_;
  StageJudge judge_;
  Backoff backoff_;
  std::optional<LogKeeper> keeper_;

  std::atomic<bool> stop_requested_ = false;
  std::atomic<bool> winding_down_ = false;
  std::atomic<bool> nudged_ = false;
  bool ended_ = false;
  bool closing_ = false;  // It has ended but for the keeper's last round.
  bool migrated_ = false;
  bool firing_ = true;
  bool staging_ = false;  // A staged retry is running.
  bool busy_ = false;     // A drain must wait for it.
  Lull::Epoch seen_ = 0;
  Instant next_look_ = Instant::min();
  Instant not_before_ = Instant::min();  // For the looks that others' commits call for.
  int failures_ = 0;
  Instant failing_since_{};

  mutable std::mutex mutex_;
  std::string trouble_;
};

}  // namespace

std::unique_ptr<Steward> make_steward(const Settings& settings, World world, Connection& connection, StewardMode mode) {
  return std::make_unique<StoreSteward>(settings, std::move(world), connection, std::move(mode));
}

}  // namespace pawl::detail
