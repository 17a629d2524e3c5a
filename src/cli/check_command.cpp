#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/secrets.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "ops/explain/check.hpp"

namespace pawl::detail {
namespace {

std::string json_of(const std::vector<Explanation>& explanations, bool with_slots = false) {
  JsonObject by_name;
  for (const Explanation& explanation : explanations) {
    JsonObject object;
    for (const auto& [topic, fact] : explanation.facts) object.add(topic, without_secrets(fact));
    std::vector<std::string> slots;
    std::ranges::transform(explanation.next, std::back_inserter(slots), timestamp_text);
    if (with_slots) object.add_json("next", json_strings(slots));
    by_name.add_json(explanation.name, object.add_json("warnings", json_strings(explanation.warnings)).text());
  }
  return by_name.text();
}

void print(const std::vector<Explanation>& explanations, std::string_view kind) {
  const auto line = [](std::string_view topic, std::string_view text) {
    fmt::print("  {:<10} {}\n", topic, printable(without_secrets(std::string{text})));
  };
  for (const Explanation& explanation : explanations) {
    fmt::print("\n{}{}\n", kind, explanation.name);
    for (const auto& [topic, fact] : explanation.facts) line(topic, fact);
    for (const Instant& slot : explanation.next) line(&slot == explanation.next.data() ? "next" : "", short_time(slot));
    for (const std::string& warning : explanation.warnings) line("warning", warning);
  }
}

}  // namespace

Result<Exit> check_command(const Invocation& invocation) {
  const Settings settings = PAWL_TRY(settings_for(invocation));
  const Explanations explanations = PAWL_TRY(check_settings(settings));
  const std::string store = masked(settings.store);
  if (invocation.json) {
    print_json(JsonObject{}
                   .add("store", store)
                   .add_json("pipelines", json_of(explanations.pipelines))
                   .add_json("jobs", json_of(explanations.jobs))
                   .add_json("schedules", json_of(explanations.schedules, true)));
    return Exit::fine;
  }
  fmt::print("{} is valid. The store is {}.\n", invocation.settings_file, printable(store));
  print(explanations.pipelines, "");
  print(explanations.jobs, "job type ");
  print(explanations.schedules, "schedule ");
  return Exit::fine;
}

}  // namespace pawl::detail
