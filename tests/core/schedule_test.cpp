#include <set>

#include "core/json_text.hpp"
#include "jobs/scheduler.hpp"
#include "state/migrations.hpp"
#include "support/quiet_log.hpp"
#include "support/stores.hpp"

namespace pawl::test {
namespace {

using std::chrono::days;
using std::chrono::sys_days;
using ::testing::SizeIs;

ON_EVERY_STORE(Schedules);

// One process that runs one schedule. It looks as soon as it starts.
class Node {
 public:
  Node(TestStore& db, Schedule schedule) : db_{db}, schedule_{std::move(schedule)} {
    must(migrate(*db.connection));
    look();
  }

  void look() { must(scheduler_.fire(*db_.connection, db_.clock->now())); }

  void watch(Duration length, Duration step) {
    for (Duration passed{}; passed < length; passed += step) {
      db_.clock->advance(step);
      look();
    }
  }

 private:
  TestStore& db_;
  Schedule schedule_;
  QuietLog log_;
  World world_{.clock = *db_.clock, .log = log_, .pipeline = "", .run = "node"};
  Scheduler scheduler_{{&schedule_, 1}, world_};
};

// The slots of the jobs that were added since the last call, as "01-31 23:59:00". The clock starts on 1 January 2030.
Lines fired(TestStore& db) {
  Lines slots;
  for (const std::string& headers : db.query("SELECT headers FROM pawl_enqueue ORDER BY id")) {
    slots.push_back(headers_from_json(headers).back().second.substr(5, 14).replace(5, 1, " "));
  }
  db.execute("DELETE FROM pawl_enqueue");
  return slots;
}

Schedule cycle(std::string text, int catch_up = 1) {
  return {.name = "s", .job = "j", .cycle = std::move(text), .catch_up = catch_up};
}

Schedule cron(std::string text, std::string zone = "") {
  return {.name = "s", .job = "j", .cron = std::move(text), .zone = std::move(zone)};
}

TEST_P(Schedules, AWeeklyCycleFiresOnceAWeekThoughItsProcessRestartsEveryHour) {
  for (int hour = 0; hour < 15 * 24; ++hour, db->clock->advance(1h)) Node{*db, cycle("R/P7D")}.look();
  EXPECT_THAT(fired(*db), ElementsAre("01-08 00:00:00", "01-15 00:00:00"));
}

TEST_P(Schedules, NoSlotFiresAgainAfterTheClockStepsBack) {
  Node node{*db, cron("* * * * *")};
  node.watch(2min, 5s);
  db->clock->advance(-10min);
  Node restarted{*db, cron("* * * * *")};
  for (int second = 0; second < 11 * 60; second += 5) {
    node.watch(5s, 5s);
    restarted.look();
  }
  EXPECT_THAT(fired(*db), ElementsAre("01-01 00:01:00", "01-01 00:02:00", "01-01 00:03:00"));
}

TEST_P(Schedules, TwoWeeksOfDowntimeFireOnceOrAsOftenAsAsked) {
  const auto after_downtime = [this](int catch_up) {
    Node{*db, cycle("R/PT5S", catch_up)}.look();
    db->clock->advance(days{14} + 2s);
    Node{*db, cycle("R/PT5S", catch_up)}.watch(3s, 3s);
    return fired(*db);
  };
  EXPECT_THAT(after_downtime(1), ElementsAre("01-15 00:00:00", "01-15 00:00:05"));
  EXPECT_THAT(after_downtime(3), ElementsAre("01-28 23:59:55", "01-29 00:00:00", "01-29 00:00:05", "01-29 00:00:10"));
  EXPECT_THAT(after_downtime(0), ElementsAre("02-12 00:00:15"));
}

TEST_P(Schedules, AProcessThatIsOnlyLateMissesNoSlot) {
  Node{*db, cycle("R/PT1S", 0)}.watch(3s, 3s);
  EXPECT_THAT(fired(*db), ElementsAre("01-01 00:00:01", "01-01 00:00:02", "01-01 00:00:03"));
}

TEST_P(Schedules, ANodeThatStartsBesideAnotherDropsNoSlot) {
  Node first{*db, cycle("R/PT0.1S", 0)};
  db->clock->advance(300ms);
  Node{*db, cycle("R/PT0.1S", 0)}.look();
  first.look();
  EXPECT_THAT(fired(*db), SizeIs(3));
}

TEST_P(Schedules, HalfPastTwoInBerlinFiresOnceOnTheDaysThatTheClocksChange) {
  Schedule nightly = cron("30 2 * * *", "Europe/Berlin");
  db->clock->sleep_until(sys_days{2030y / 3 / 30});
  Node{*db, nightly}.watch(days{3}, 10min);
  EXPECT_THAT(fired(*db), ElementsAre("03-30 01:30:00", ::testing::StartsWith("03-31 01:"), "04-01 00:30:00"));
  nightly.name = "autumn";
  db->clock->sleep_until(sys_days{2030y / 10 / 26});
  Node{*db, nightly}.watch(days{3}, 10min);
  EXPECT_THAT(fired(*db), ElementsAre("10-26 00:30:00", "10-27 00:30:00", "10-28 01:30:00"));
}

TEST_P(Schedules, AnEveryMinuteScheduleNeverPausesWhenTheClocksChange) {
  Schedule minutely = cron("* * * * *", "Europe/Berlin");
  for (const sys_days day : {sys_days{2030y / 3 / 31}, sys_days{2030y / 10 / 27}}) {
    minutely.name += "s";
    db->clock->sleep_until(day);
    Node{*db, minutely}.watch(150min, 1min);
    const Lines slots = fired(*db);
    EXPECT_THAT(slots, SizeIs(150));
    EXPECT_THAT((std::set<std::string>{slots.begin(), slots.end()}), SizeIs(150));
  }
}

TEST_P(Schedules, AScheduleThatWasChangedHasNoPastToCatchUpWith) {
  Node{*db, cron("0 0 1 1 *")}.look();
  db->clock->advance(days{2} + 30min);
  Node{*db, cron("0 * * * *")}.watch(30min, 30min);
  EXPECT_THAT(fired(*db), ElementsAre("01-03 01:00:00"));
}

TEST_P(Schedules, JitterSpreadsTheJobsWithinItsBound) {
  Settings settings = this->settings({});
  settings.pipelines.clear();
  settings.schedules = {{.name = "s", .job = "j", .cron = "* * * * *", .payload = "[7]", .jitter = 30s}};
  Engine engine = must(Engine::create(settings));
  const Instant start = db->clock->now();
  for (int minute = 0; minute <= 20; ++minute, db->clock->advance(1min)) engine.step();

  std::set<Duration> delays;
  for (Instant slot = start; const StoredJob& stored : must(engine.jobs("j"))) {
    delays.insert(stored.job.run_at.value_or(Instant{}) - (slot += 1min));
    EXPECT_EQ(stored.job.payload, "[7]");
  }
  ASSERT_GT(delays.size(), 15U);
  EXPECT_GE(*delays.begin(), 0s);
  EXPECT_LE(*delays.rbegin(), 30s);
}

}  // namespace
}  // namespace pawl::test
