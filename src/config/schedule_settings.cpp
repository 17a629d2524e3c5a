#include <fmt/core.h>

#include "config/declarations.hpp"
#include "config/scalar.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

Setting payload_setting(std::string& payload) {
  return {.name = "payload",
          .doc = "Of each job: JSON text, or a map or list that becomes JSON, in which what is quoted stays text.",
          .type = "JSON",
          .schema = R"("type":["string","object","array","number","boolean","null"])",
          .fallback = payload,
          .read = [&payload](const Node& node) -> Result<> {
            if (node.kind != Node::Kind::null)
              payload = node.kind == Node::Kind::scalar ? node.text : node_to_json(node);
            return {};
          }};
}

Setting catch_up_setting(int& catch_up) {
  Setting setting = count("catch_up", catch_up,
                          "After downtime, how many of the missed slots still fire, the latest ones; up to 10,000.");
  setting.type = "number, once or none";
  setting.read = scalar(catch_up, "a whole number, once or none", [](const Node& node) -> std::optional<int> {
    if (same_letters(node.text, "once")) return 1;
    return same_letters(node.text, "none") ? 0 : parse_number<int>(node.text);
  });
  return setting;
}

Group schedule_settings(Schedule& schedule) {
  return {
      text("job", schedule.job, "The type of the job to add at each slot. Another node may serve it. Required."),
      text("cron", schedule.cron, "`\"0 2 * * *\"`, `\"@daily\"`, or Quartz's 6 or 7 fields, with the second first."),
      text("cycle", schedule.cycle, "Instead of `cron`: `R/PT5S`, `R5/PT10M` or `R/2026-03-01T09:00:00/P1D`."),
      text("zone", schedule.zone, "Whose clocks and calendar count, such as `Europe/Berlin`. By default UTC."),
      payload_setting(schedule.payload),
      duration("jitter", schedule.jitter, "Each job is due a random time up to this long after its slot."),
      catch_up_setting(schedule.catch_up),
  };
}

}  // namespace

Setting schedules_setting(std::vector<Schedule>& schedules) {
  Schedule example;
  const auto add = [&schedules](const Node& node) {
    return read_group(node, schedule_settings(schedules.emplace_back(Schedule{.name = node.key})),
                      fmt::format("schedule \"{}\"", printable(node.key)));
  };
  return named("schedules", schedule_settings(example), add, "Each adds one job a slot, however many nodes run it.");
}

}  // namespace pawl::detail
