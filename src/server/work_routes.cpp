// Dead letters, jobs and incidents.

#include "ops/disclosure.hpp"
#include "ops/forms.hpp"
#include "ops/work/dead_letter_actions.hpp"
#include "ops/work/job_actions.hpp"
#include "server/routes.hpp"

namespace pawl::detail {
namespace {

template <class Item>
std::string page_json(const ApiCall& call, std::vector<Item> found) {
  const bool more = std::ssize(found) > call.limit();
  if (more) found.pop_back();
  std::vector<std::string> items;
  for (const Item& item : found) items.push_back(facts_json(facts_of(item, Reasons::left_out)).text());
  return list_json(items, more ? std::optional{found.back().id} : std::nullopt);
}

template <class Filter>
Result<Filter> chosen(const ApiCall& call, const Filter& filter, const Filter& all = {}) {
  if (filter != all || call.arguments.flag("all")) return filter;
  return fatal(R"(say which: by "ids", by a filter, or with "all": true)");
}

template <SetAside what>
Answer get_causes(const ApiCall& call) {
  const std::shared_ptr<const Census> census = PAWL_TRY(call.census.recent());
  std::vector<std::string> items;
  for (const CauseGroup& group : what == SetAside::incidents ? census->incidents : census->dead_letters)
    items.push_back(json_of(group, what).text());
  return list_json(items);
}

Answer get_staged(const ApiCall& call) {
  return json_of(std::optional{PAWL_TRY(find_staged(call.desk, PAWL_TRY(call.id())))}).text();
}

DeadLetterFilter letters_in(const Arguments& given) {
  return {.ids = given.ids(),
          .pipeline = given.text("pipeline"),
          .failure_class = given.text("class"),
          .cause = given.text("cause")};
}

Answer get_letters(const ApiCall& call) {
  return page_json(call, PAWL_TRY(page_of_dead_letters(call.desk, letters_in(call.arguments), call.page())));
}

Answer get_letter(const ApiCall& call) {
  const auto found = PAWL_TRY(page_of_dead_letters(call.desk, {.ids = {PAWL_TRY(call.id())}}, {.payloads = false}));
  if (found.empty()) return missing("such dead letter any more");
  return facts_json(facts_of(found.front(), Reasons::left_out)).text();
}

Answer post_letter_payload(const ApiCall& call) {
  return PAWL_TRY(disclose_dead_letter(call.desk, PAWL_TRY(call.id()))).text();
}

Answer post_replay(const ApiCall& call) {
  const DeadLetterFilter filter = PAWL_TRY(chosen(call, letters_in(call.arguments)));
  if (const std::optional<Staging> staging = call.arguments.staging())
    return json_of(PAWL_TRY(begin_staged(call.desk, filter, *staging))).text();
  const auto [queued, not_replayable] = PAWL_TRY(replay_matching(call.desk, filter));
  return JsonObject{}.add("queued", queued).add("not_replayable", not_replayable).text();
}

Answer post_discard(const ApiCall& call) {
  const DeadLetterFilter filter = PAWL_TRY(chosen(call, letters_in(call.arguments)));
  return JsonObject{}.add("discarded", PAWL_TRY(discard_matching(call.desk, filter))).text();
}

JobFilter jobs_in(const Arguments& given, bool incidents) {
  return {.ids = given.ids(),
          .type = given.text("type"),
          .key = given.text("key"),
          .state = given.text("state"),
          .cause = given.text("cause"),
          .failed = given.flag("failed"),
          .incident = incidents};
}

template <bool incidents>
Answer get_jobs(const ApiCall& call) {
  const JobFilter filter = jobs_in(call.arguments, incidents);
  return page_json(call, PAWL_TRY(PAWL_TRY(open_jobs(call.desk, filter)).page(filter, call.page())));
}

Answer get_job(const ApiCall& call) {
  const JobFilter filter{.ids = {PAWL_TRY(call.id())}};
  const std::vector<StoredJob> found = PAWL_TRY(PAWL_TRY(open_jobs(call.desk, filter)).page(filter, {}));
  if (found.empty()) return missing("such job any more");
  JsonObject object = facts_json(facts_of(found.front(), Reasons::left_out));
  return object.add_json("history", history_json(found.front().history, Reasons::left_out)).text();
}

Answer post_job_payload(const ApiCall& call) { return PAWL_TRY(disclose_job(call.desk, PAWL_TRY(call.id()))).text(); }

Answer post_retry(const ApiCall& call) {
  const JobFilter filter = PAWL_TRY(chosen(call, jobs_in(call.arguments, true), {.incident = true}));
  if (const std::optional<Staging> staging = call.arguments.staging())
    return json_of(PAWL_TRY(begin_staged(call.desk, filter, *staging))).text();
  return JsonObject{}.add("queued", PAWL_TRY(PAWL_TRY(open_jobs(call.desk, filter)).retry(filter))).text();
}

template <bool suspended>
Answer post_suspension(const ApiCall& call) {
  const JobFilter filter = PAWL_TRY(chosen(call, jobs_in(call.arguments, false)));
  JobControl jobs = PAWL_TRY(open_jobs(call.desk, filter));
  const bool whole = is_whole_type(filter) && !call.arguments.flag("all");
  const std::int64_t count =
      PAWL_TRY(whole ? jobs.set_type_suspended(filter.type, suspended) : jobs.set_suspended(filter, suspended));
  return JsonObject{}.add(suspended ? "suspended" : "resumed", count).text();
}

Answer post_cancel(const ApiCall& call) {
  const JobFilter filter = PAWL_TRY(chosen(call, jobs_in(call.arguments, false)));
  return JsonObject{}.add("cancelled", PAWL_TRY(PAWL_TRY(open_jobs(call.desk, filter)).cancel(filter))).text();
}

}  // namespace

std::span<const Route> work_routes() {
  static constexpr std::array routes{
      Route{"GET", "/api/dead-letters", "pipeline class cause limit after", get_letters},
      Route{"GET", "/api/dead-letters/causes", "", get_causes<SetAside::dead_letters>},
      Route{"GET", "/api/dead-letters/{}", "", get_letter},
      Route{"POST", "/api/dead-letters/{}/payload", "", post_letter_payload},
      Route{"POST", "/api/dead-letters/replay", "ids pipeline class cause all staged", post_replay},
      Route{"POST", "/api/dead-letters/discard", "ids pipeline class cause all", post_discard},
      Route{"GET", "/api/jobs", "type state key failed limit after", get_jobs<false>},
      Route{"GET", "/api/jobs/{}", "", get_job},
      Route{"POST", "/api/jobs/{}/payload", "", post_job_payload},
      Route{"POST", "/api/jobs/suspend", "ids type state key all", post_suspension<true>},
      Route{"POST", "/api/jobs/resume", "ids type state key all", post_suspension<false>},
      Route{"POST", "/api/jobs/cancel", "ids type state key all", post_cancel},
      Route{"GET", "/api/incidents", "type cause key limit after", get_jobs<true>},
      Route{"GET", "/api/incidents/causes", "", get_causes<SetAside::incidents>},
      Route{"POST", "/api/incidents/retry", "ids type cause key all staged", post_retry},
      Route{"GET", "/api/staged/{}", "", get_staged},
  };
  return routes;
}

}  // namespace pawl::detail
