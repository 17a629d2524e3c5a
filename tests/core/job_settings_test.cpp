#include <fmt/core.h>
#include <gmock/gmock.h>

#include <pawl/engine.hpp>

#include "config/validation.hpp"
#include "support/stores.hpp"

namespace pawl::test {
namespace {

using ::testing::Not;
using ::testing::Pair;
using Mistakes = std::vector<std::pair<std::string, std::string>>;

// What follows these is on line 4.
const std::string pipeline = "pipelines:\n  p:\n    source: {file: in.jsonl}\n    ";
const std::string job = "jobs:\n  j:\n    handler: {exec: prog}\n    ";
const std::string schedule = "schedules:\n  s:\n    job: j\n    ";
const std::string next_line = "\n    ";

Result<Settings> load(const std::string& text) {
  const TemporaryFolder folder;
  folder.append("pawl.yaml", text);
  return load_settings(folder.path / "pawl.yaml");
}

std::string error_of(const std::string& text) {
  const Result<Settings> settings = load(text);
  return settings ? "accepted" : settings.error().message;
}

void expect_mistakes(const std::string& head, const Mistakes& mistakes) {
  for (const auto& [text, message] : mistakes) {
    EXPECT_THAT(error_of(head + text), HasSubstr("pawl.yaml:" + message)) << text;
  }
}

TEST(HandlerSettings, AnHttpSinkTakesAllItsKeys) {
  const Pipeline read = must(load(pipeline + R"(concurrency: 64
    rate: 3/10s
    transform: SELECT _seq, _raw AS payload FROM batch
    sink:
      http: https://127.0.0.1:9000/orders
      timeout: 10s
      headers: {Authorization: Bearer x, X-Version: 2}
      outcomes: {404: ignored, 5XX: Retry, timeout: snooze}
      tls: {ca: ca.pem, certificate: me.pem, key: me.key}
      on_result: INSERT INTO t SELECT result FROM batch
      setup: CREATE TABLE t (x)
      owns: t)"))
                            .pipelines.at(0);
  const auto& sink = std::get<HandlerSink>(read.sink);
  const auto& http = std::get<Http>(sink.call);
  EXPECT_EQ(http.url, "https://127.0.0.1:9000/orders");
  EXPECT_THAT(http.headers, ElementsAre(Pair("Authorization", "Bearer x"), Pair("X-Version", "2")));
  EXPECT_THAT(http.outcomes, ElementsAre(Pair("404", Outcome::ignored), Pair("5xx", Outcome::retry),
                                         Pair("timeout", Outcome::snooze)));
  EXPECT_EQ(http.tls.ca + http.tls.certificate + http.tls.key, "ca.pemme.pemme.key");
  EXPECT_EQ(sink.timeout, 10s);
  EXPECT_EQ(sink.on_result.line, 13);
  EXPECT_EQ(read.transform.line, 6);
  EXPECT_EQ(read.setup.line, 14);
  EXPECT_THAT(read.owns, ElementsAre("t"));
  EXPECT_EQ(read.concurrency, 64);
  EXPECT_EQ(read.rate.calls, 3);
  EXPECT_EQ(read.rate.per, 10s);
}

TEST(HandlerSettings, SharedKeysStandInEitherPlace) {
  const Pipeline read =
      must(load(pipeline + "sink: {exec: [a b, 1], transform: x}\n    timeout: 1m\n    on_result: y")).pipelines.at(0);
  const auto& sink = std::get<HandlerSink>(read.sink);
  EXPECT_THAT(std::get<Exec>(sink.call).command, ElementsAre("a b", "1"));
  EXPECT_EQ(sink.timeout, 1min);
  EXPECT_EQ(read.transform.text + sink.on_result.text, "xy");
}

TEST(HandlerSettings, RatesHaveAnyUnit) {
  for (const auto& [text, calls, per] : std::vector<std::tuple<std::string, double, Duration>>{
           {"200/s", 200, 1s}, {"10 / m", 10, 1min}, {"5/h", 5, 1h}, {"100/d", 100, 24h}, {"0.5/s", 0.5, 1s}}) {
    const Rate rate = must(load((job + "rate: ").append(text))).jobs.at(0).rate;
    EXPECT_EQ(std::pair(rate.calls, rate.per), std::pair(calls, per)) << text;
  }
  for (const char* text : {"200", "0/s", "-1/s", "1/0s", "1/", "nan/s", "inf/s", "1/forever", "1/week"}) {
    EXPECT_THAT(error_of(job + "rate: " + text), HasSubstr(":4: `rate` must be a rate above 0")) << text;
  }
}

TEST(HandlerSettings, AMistakeNamesItsLine) {
  const std::string exec = "sink: {exec: prog}" + next_line;
  const std::string sql = "sink: {sql: x}" + next_line;
  const std::string http = "sink:\n      http: http://127.0.0.1/\n      ";
  expect_mistakes(
      pipeline,
      {{"sink: {exec: a, sql: x}",
        "4: `sink` needs exactly one of `table`, `sql`, `each`, `topic`, `file`, `message`, `http` and `exec`"},
       {"sink: {exec: python3 a.py}", "4: no shell reads `exec`, so write a list"},
       {"sink: {exec: [a, [b]]}", "4: `exec` must be a program"},
       {"sink: {exec: []}", "4: pipeline \"p\": `exec` needs a program"},
       {"sink: {exec: a, headers: {b: c}}", "4: `headers` is for an `http` sink, and this one is `exec`"},
       {"sink: {exec: a, key: b}", "4: `key` is for a `table` sink, and this one is `exec`"},
       {"sink: {sql: x, key: b}", "4: `key` is for a `table` sink; with `sql`, write it in the SQL"},
       {"sink: {table: t, on_result: x}", "4: `on_result` is for an `http` or `exec` sink"},
       {"sink: {http: nowhere}", "4: pipeline \"p\": "},
       {"sink: {exec: a, timeout: 1s}\n    timeout: 1s", "5: `timeout` is also set in `sink`; keep one"},
       {sql + "timeout: 1s", "5: `timeout` is for an `http` or `exec` sink"},
       {sql + "transform: x", "5: pipeline \"p\": `transform` is for a sink that calls a handler"},
       {sql + "concurrency: 2", "5: pipeline \"p\": `concurrency` is for a sink that calls"},
       {sql + "rate: 2/s", "5: pipeline \"p\": `rate` is for a sink that calls"},
       {exec + "concurrency: 4097", "5: pipeline \"p\": `concurrency` must be from 1 to 4,096"},
       {exec + "timeout: 0", "5: pipeline \"p\": `timeout` must be above 0"},
       {exec + "fields: {Result: text}\n    on_result: x", "5: pipeline \"p\": with `on_result`"},
       {http + "timeout: 0", "6: pipeline \"p\": `timeout` must be above 0"},
       {http + "outcomes: {404: ignore}", "6: `404` must be one of done, ignored, retry"},
       {http + "outcomes: {missing: done}", "6: pipeline \"p\": "},
       {http + "headers: {a: [b]}", "6: `headers` must be a map of names and text"}});
}

TEST(HandlerSettings, NoMistakeQuotesASecret) {
  for (const char* sink :
       {"{http: 'ftp://me:hush@127.0.0.1/'}", "{http://me:hush@127.0.0.1/}", "http://me:hush@127.0.0.1/",
        R"({http: 'http://127.0.0.1/', headers: {A: "hush\nB: c"}})", "{http: 'http://127.0.0.1/', headers: {A:hush}}",
        "{http: 'http://127.0.0.1/', headers: 'A: hush'}"}) {
    EXPECT_THAT(error_of(pipeline + "sink: " + sink), ::testing::AllOf(HasSubstr(":4: "), Not(HasSubstr("hush"))));
  }
}

TEST(RetrySettings, TakeEveryFormInEveryPlace) {
  for (const auto& [text, attempts, gaps] : std::vector<std::tuple<std::string, int, std::vector<Duration>>>{
           {"{attempts: 7}", 7, {}},
           {"R5/PT5M", 5, {5min}},
           {"r5 / 10S", 5, {10s}},
           {"PT10M, pt17m,PT20M", 4, {10min, 17min, 20min}},
           {"PT5M", 2, {5min}},
           {"[0, 10s, P1D]", 4, {0s, 10s, 24h}}}) {
    const std::string line = "retry: " + text + "\n";
    const Settings read = must(load(fmt::format("{0}{1}{0}{2}{0}    sink: {{sql: x}}", line, job, pipeline)));
    for (const Retry& retry : {read.retry, read.jobs.at(0).retry.value(), read.pipelines.at(0).retry}) {
      EXPECT_EQ(std::pair(retry.attempts, retry.gaps), std::pair(attempts, gaps)) << text;
    }
  }
  const Settings read = must(load("retry: R9/PT1M\n" + job + "retry: {delay: 5s}"));
  EXPECT_EQ(read.jobs.at(0).retry->attempts, 3);
  EXPECT_THAT(read.jobs.at(0).retry->gaps, IsEmpty());
}

TEST(RetrySettings, AMistakeSaysWhatToWrite) {
  expect_mistakes("\nretry: ", {{"5", "2: `retry` needs more than a number; write {attempts: 5}"},
                                {"R0/PT1M", "2: `retry`: R counts the first attempt too"},
                                {"R/PT1M", "2: `retry` needs an end"},
                                {"R5", "2: `retry` must give the attempts and the wait"},
                                {"R5/P5M", "2: `retry`: \"P5M\" is not a wait such as 10s or PT5M; months"},
                                {"PT1M,", "2: `retry`: \"\" is not a wait"},
                                {"\n- 1s\n- forever", "4: `retry`: \"forever\" is not a wait"},
                                {"[[1s]]", "2: `retry` as a list holds waits"},
                                {"{attempts: 0}", "2: `retry.attempts` must be from 1"}});
}

TEST(JobSettings, NeedOnlyAHandler) {
  const Settings read = must(load(job));
  const JobType& type = read.jobs.at(0);
  EXPECT_EQ(type.name, "j");
  EXPECT_EQ(std::get<HandlerSink>(type.handler).timeout, std::nullopt);
  EXPECT_FALSE(type.retry);
  EXPECT_EQ(read.keep.jobs, 0s);
}

TEST(JobSettings, TakeAllTheirKeys) {
  const Settings read = must(load(R"(keep: {jobs: 7d}
jobs:
  mail:send.v-2:
    handler: {sql: x, setup: y}
    fields: {id: int, payload: json}
    concurrency: 8
    rate: 5/h
    priority: -9000000000
    priority_range: {max: 10}
    ageing: 5m
    lease: 100ms
    batch_size: 100_000)"));
  const JobType& type = read.jobs.at(0);
  EXPECT_EQ(read.keep.jobs, 168h);
  EXPECT_EQ(type.name, "mail:send.v-2");
  EXPECT_EQ(std::get<SqlSink>(type.handler).sql.text + type.setup.text, "xy");
  EXPECT_EQ(type.fields.size(), 2);
  EXPECT_EQ(type.concurrency, 8);
  EXPECT_EQ(type.priority, -9'000'000'000);
  EXPECT_EQ(type.priority_range.min, INT64_MIN);
  EXPECT_EQ(type.priority_range.max, 10);
  EXPECT_EQ(type.ageing, 5min);
  EXPECT_EQ(type.lease, 100ms);
  EXPECT_EQ(type.batch_size, 100'000);
}

TEST(JobSettings, AMistakeNamesItsLine) {
  expect_mistakes(job, {{"aging: 1m", R"(4: unknown key "aging" in job type "j"; did you mean "ageing"?)"},
                        {"lease: 99ms", "4: job type \"j\": `lease` must be from 100ms to 1d"},
                        {"batch_size: 0", "4: job type \"j\": `batch_size` must be from 1 to 100,000"},
                        {"priority: 9223372036854775808", "4: `priority` must be a whole number that fits in 64 bits"},
                        {"priority_range: {min: 2, max: 1}", "4: job type \"j\": `priority_range` is empty"},
                        {"ageing: forever", "4: job type \"j\": `ageing` must be a length of time"},
                        {"retry: R2000000/PT1S", "4: job type \"j\": `retry.attempts` must be"},
                        {"fields: {_seq: int}", R"(4: job type "j": field "_seq": `batch` has a column)"},
                        {"fields: {result: int}\n    on_result: x", "4: job type \"j\": with `on_result`"},
                        {"fields: {xmin: int}\nstore: postgresql:///x", "4: job type \"j\": PostgreSQL keeps"}});
  expect_mistakes("jobs:\n  ",
                  {{"j:", "2: job type \"j\": it needs a handler"},
                   {"a b: {handler: {sql: x}}", "2: job type \"a b\": a job type's name must be"},
                   {"j: {handler: {}}", "2: `handler` needs exactly one of `http`, `exec`, `sql` and"},
                   {"j: {handler: {table: t}}", "2: `table` is for a pipeline's sink"},
                   {"j: {handler: {sql: x}, timeout: 1s}", "2: `timeout` is for an `http` or `exec` handler"},
                   {"j: {handler: {sql: x, setup: y}, setup: y}", "2: `setup` is also set in `handler`"}});
}

TEST(ScheduleSettings, TakeAllTheirKeys) {
  const Schedule read = must(load(schedule + R"(cron: "0 2 * * *"
    zone: Europe/Berlin
    jitter: 30s
    catch_up: none)"))
                            .schedules.at(0);
  EXPECT_THAT((Lines{read.name, read.job, read.cron, read.zone, read.payload}),
              ElementsAre("s", "j", "0 2 * * *", "Europe/Berlin", "{}"));
  EXPECT_EQ(read.jitter, 30s);
  EXPECT_EQ(read.catch_up, 0);
  EXPECT_EQ(must(load(schedule + "cycle: R/PT5S\n    catch_up: once")).schedules.at(0).catch_up, 1);
  EXPECT_EQ(must(load(schedule + "cycle: R/PT5S\n    catch_up: 10000")).schedules.at(0).catch_up, 10'000);
}

TEST(ScheduleSettings, APayloadKeepsItsTypes) {
  const auto payload = [](const std::string& text) {
    return must(load(schedule + "cycle: R/PT5S\n    payload: " + text)).schedules.at(0).payload;
  };
  EXPECT_EQ(payload(R"('{"a": 1}')"), R"({"a": 1})");
  EXPECT_EQ(payload(R"([1.50, "1", -2e3, 007, True, 'true', no, null, "null", ~, !!str 5, {}])"),
            R"([1.50,"1",-2e3,"007",true,"true","no",null,"null",null,"5",{}])");
  EXPECT_EQ(payload(R"({b: {1: 'x"y'}, a: []})"), R"({"b":{"1":"x\"y"},"a":[]})");
}

TEST(ScheduleSettings, AMistakeNamesItsLine) {
  const std::string cycle = "cycle: R/PT5S" + next_line;
  expect_mistakes(schedule, {{"", "2: schedule \"s\": it needs exactly one of `cron` and `cycle`"},
                             {cycle + "cron: '@daily'", "4: schedule \"s\": it needs exactly one"},
                             {"cron: 0 25 * * *", "4: schedule \"s\": `cron`: the hour field has \"25\""},
                             {"cycle: PT5S", "4: schedule \"s\": `cycle`: it must be written as R/PT10M"},
                             {cycle + "zone: Berlin", "5: schedule \"s\": there is no time zone"},
                             {cycle + "payload: hello", "5: schedule \"s\": `payload` is not valid JSON"},
                             {cycle + "jitter: forever", "5: schedule \"s\": `jitter` must be"},
                             {cycle + "catch_up: all", "5: `catch_up` must be a whole number, once or none"},
                             {cycle + "catch_up: -1", "5: schedule \"s\": `catch_up` must be from 0 to 10,000"}});
  EXPECT_THAT(error_of("schedules: {s: {cycle: R/PT5S}}"), HasSubstr("`job` must name a job type"));
}

TEST(SettingsFromAProgram, AreCheckedToo) {
  const auto mistake = [](const Settings& settings) { return find_mistake(settings).value_or(Mistake{}).message; };
  const auto with = [&](const AnySink& handler) { return mistake({.jobs = {{.name = "j", .handler = handler}}}); };
  const HandlerSink function{.call = Function{[](Call&) -> Result<> { return {}; }}};
  const JobType type{.name = "j", .handler = function};
  EXPECT_EQ(with(function), "");
  EXPECT_THAT(with(HandlerSink{}), HasSubstr("nothing to call"));
  EXPECT_THAT(with(HandlerSink{.call = Function{}}), HasSubstr("nothing to call"));
  EXPECT_THAT(with(HandlerSink{.call = Exec{}}), HasSubstr("needs a program"));
  EXPECT_THAT(with(TableSink{.table = "t"}), HasSubstr("a table cannot be a handler"));
  EXPECT_THAT(with(std::shared_ptr<pawl::Sink>{}), HasSubstr("it needs a handler"));
  EXPECT_THAT(mistake({.jobs = {type, type}}), HasSubstr("another job type has this name"));
  EXPECT_THAT(mistake({.retry = {.gaps = {-1s}}}), HasSubstr("each wait"));
  EXPECT_THAT(mistake({.pipelines = {{.name = "p",
                                      .source = FileSource{.file = "in.jsonl"},
                                      .processor = [](Record&) -> Result<> { return {}; },
                                      .sink = function}}}),
              HasSubstr("cannot have a `processor`"));
}

}  // namespace
}  // namespace pawl::test
