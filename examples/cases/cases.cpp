// The pipeline of pawl.yaml, with its rules in C++. Usage: cases EVENTS STORE

#include <iostream>

#include <pawl/pawl.hpp>

namespace {

pawl::Result<> validate(pawl::Record& event) {
  if (event.text("case_id").find_first_not_of(' ') == std::string::npos) return pawl::reject("the case id is blank");
  return {};
}

// This commits together with the checkpoint, so each event counts exactly once.
pawl::Result<> apply(pawl::Transaction& tx, const pawl::Record& event) {
  return tx.execute(R"(
    INSERT INTO cases VALUES ($1, $2, $3, 1)
    ON CONFLICT (case_id) DO UPDATE
    SET status = excluded.status, assignee = coalesce(excluded.assignee, cases.assignee), events = cases.events + 1)",
                    {event["case_id"], event["type"], event["assignee"]});
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 3) {
    std::cerr << "Usage: cases EVENTS STORE\n";
    return 2;
  }
  const pawl::Pipeline cases{
      .name = "cases",
      .source = pawl::FileSource{.file = arguments[1]},
      .fields = {{.name = "event_id", .required = true},
                 {.name = "case_id", .required = true},
                 {.name = "type", .required = true},
                 {.name = "assignee"}},
      .dedupe = {"event_id"},
      .processor = validate,
      .setup = "CREATE TABLE IF NOT EXISTS cases (case_id TEXT PRIMARY KEY, status TEXT, assignee TEXT, events BIGINT)",
      .sink = pawl::make_sink(apply),
  };
  pawl::Result<pawl::Engine> engine = pawl::Engine::create({.store = arguments[2], .pipelines = {cases}});
  if (!engine) {
    std::cerr << engine.error().message << '\n';
    return 2;
  }
  const pawl::Summary summary = engine->drain();
  const pawl::Counts& counts = summary.pipelines.at("cases").counts;
  std::cout << counts.done << " done, " << counts.duplicate << " duplicate, " << counts.dead << " dead\n";
  return summary.failed() ? 1 : 0;
}
