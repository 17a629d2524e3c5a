#include "support/stores.hpp"

namespace pawl::test {
namespace {

// The job type "mail", whose handler notes each payload and then gives `answer`.
class JobMethods : public EveryStore {
 protected:
  Engine mailer() {
    Settings given = settings({});
    given.pipelines.clear();
    const Function send = [this](Call& call) {
      sent.push_back(call.payload.value_or(""));
      return answer;
    };
    given.jobs = {{.name = "mail", .handler = HandlerSink{.call = send}, .retry = Retry{.attempts = 2, .gaps = {1h}}}};
    return must(Engine::create(given));
  }

  static std::int64_t add(Engine& engine, const Job& job) { return must(engine.enqueue(job)).value_or(0); }

  static Lines states(Engine& engine) {
    Lines found;
    for (const StoredJob& job : must(engine.jobs())) found.push_back(job.state);
    return found;
  }

  Lines sent;
  Result<> answer;
};

RUN_ON_EVERY_STORE(JobMethods);

TEST_P(JobMethods, AReminderGoesOutWhenItIsDueUnlessItWasCancelled) {
  Engine engine = mailer();
  for (const char* user : {"1", "2"}) {
    const Job reminder{.type = "mail", .payload = user, .run_at = db->clock->now() + 24h, .unique_key = user};
    EXPECT_TRUE(must(engine.enqueue(reminder)).has_value());
    EXPECT_FALSE(must(engine.enqueue(reminder)).has_value());
  }
  EXPECT_TRUE(must(engine.cancel("mail", "1")));
  EXPECT_FALSE(must(engine.cancel("mail", "1")));
  EXPECT_FALSE(engine.cancel("mail", "").has_value());
  db->clock->advance(23h);
  engine.drain();
  EXPECT_THAT(sent, IsEmpty());
  db->clock->advance(1h);
  EXPECT_EQ(engine.drain().jobs["mail"].done, 1);
  EXPECT_THAT(sent, ElementsAre("2"));
}

TEST_P(JobMethods, RunningOneJobLeavesTheOthersAndTheClockAlone) {
  Engine engine = mailer();
  const Instant start = db->clock->now();
  add(engine, {.type = "mail", .payload = "1"});
  const std::int64_t id = add(engine, {.type = "mail", .payload = "2", .run_at = start + 24h});
  answer = retry("busy");
  EXPECT_EQ(must(engine.run_job(id)).retried, 1);
  EXPECT_THAT(states(engine), ElementsAre("ready", "retrying"));
  answer = {};
  EXPECT_EQ(must(engine.run_job(id)).done, 1);
  EXPECT_THAT(sent, ElementsAre("2", "2"));
  EXPECT_THAT(engine.run_job(id).error().message, HasSubstr("there is no job"));
  EXPECT_EQ(db->clock->now(), start);
}

TEST_P(JobMethods, AJobThatIsRunByHandDuringAnOutageSpendsNoAttempt) {
  Engine engine = mailer();
  const std::int64_t id = add(engine, {.type = "mail"});
  answer = unavailable("down");
  EXPECT_THAT(engine.run_job(id).error().message, HasSubstr("down"));
  EXPECT_THAT(sent, ElementsAre("{}"));
  EXPECT_THAT(states(engine), ElementsAre("ready"));
  EXPECT_EQ(must(engine.jobs()).at(0).attempts, 0);
}

TEST_P(JobMethods, AnIncidentTellsOfEachAttemptAndCanBeRetried) {
  Engine engine = mailer();
  const Instant start = db->clock->now();
  add(engine, {.type = "mail", .business_key = "case-17"});
  answer = retry("first");
  engine.drain();
  db->clock->advance(1h);
  answer = retry("second");
  EXPECT_TRUE(engine.drain().set_aside());

  const StoredJob incident = must(engine.jobs("mail")).at(0);
  EXPECT_EQ(incident.state, "incident");
  EXPECT_EQ(incident.job.business_key, "case-17");
  ASSERT_EQ(incident.history.size(), 2U);
  EXPECT_EQ(incident.history[0].reason, "first");
  EXPECT_EQ(incident.history[1].reason, "second");
  EXPECT_GE(incident.history[1].time, start + 1h);

  EXPECT_EQ(must(engine.retry_incidents("other")), 0);
  EXPECT_EQ(must(engine.retry_incidents("mail")), 1);
  answer = {};
  engine.drain();
  EXPECT_THAT(states(engine), IsEmpty());
}

}  // namespace
}  // namespace pawl::test
