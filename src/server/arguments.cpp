#include "server/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "config/scalar.hpp"
#include "core/text.hpp"
#include "jobs/job_queries.hpp"
#include "ops/work/process_queries.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;
using Kind = JsonTree::Kind;

struct NumberRule {
  std::string_view name;
  std::int64_t min = 0;
  std::int64_t max = INT64_MAX - 1;
};

constexpr std::array number_rules{NumberRule{"limit", 1, 1000},          NumberRule{"after", -1},
                                  NumberRule{"partition", 0, INT32_MAX}, NumberRule{"offset"},
                                  NumberRule{"samples", 0, 1000},        NumberRule{"size", 1, 1'000'000'000},
                                  NumberRule{"growth", 1, 1000}};
constexpr std::array<std::string_view, 5> flag_names{"all", "failed", "incident", "force", "change_columns"};
constexpr std::size_t ids_max = 1000;

Result<> check_members(const JsonTree& object, std::string_view allowed);

// What it has to be, if it is not.
std::string complaint_about(const JsonTree& value, bool of_jobs) {
  const std::string& name = value.name;
  const auto unless = [](bool fine, std::string wanted) { return fine ? "" : std::move(wanted); };
  if (const auto* rule = std::ranges::find(number_rules, name, &NumberRule::name); rule != number_rules.end()) {
    const std::optional<std::int64_t> number = parse_number<std::int64_t>(value.text);
    return unless(number >= rule->min && number <= rule->max,
                  fmt::format("a whole number from {} to {}", rule->min, rule->max));
  }
  if (std::ranges::count(flag_names, name) > 0)
    return unless(value.text == "true" || value.text == "false", "true or false");
  if (name == "ids") {
    const auto is_id = [](const JsonTree& id) { return parse_number<std::int64_t>(id.text) > 0; };
    return unless(value.kind == Kind::array && value.children.size() <= ids_max && !value.children.empty() &&
                      std::ranges::all_of(value.children, is_id),
                  fmt::format("a list of 1 to {} ids", ids_max));
  }
  if (name == "staged") return unless(value.kind == Kind::boolean || value.kind == Kind::object, "true or an object");
  if (name == "variables") return unless(value.kind == Kind::object, "an object");
  if (name == "min_success") {
    const std::optional<double> percent = parse_number<double>(value.text);
    return unless(percent >= 0 && percent <= 100, "a percentage");
  }
  if (name == "wait" || name == "pause") {
    const Duration longest = name == "wait" ? Duration{1min} : Duration{24h};
    return unless(parse_duration(value.text).value_or(forever) <= longest,
                  "a duration such as 5s, of at most " + duration_text(longest));
  }
  if (name == "state" && of_jobs)
    return unless(std::ranges::count(job_states, value.text) > 0, "one of a job's states");
  if (name == "state")
    return unless(std::ranges::count(instance_states, value.text) > 0, "one of an instance's states");
  if (name == "class") {
    return unless(value.text == "reject" || value.text == "conflict" || value.text == "retry",
                  "reject, conflict or retry");
  }
  // An empty filter would choose all.
  return unless(value.kind == Kind::string && (name == "note" || !value.text.empty()), "text, and not empty");
}

Result<> check_members(const JsonTree& object, std::string_view allowed) {
  std::vector<std::string> names;
  for (const auto name : std::views::split(allowed, ' ')) names.emplace_back(name.begin(), name.end());
  for (const JsonTree& member : object.children) {
    const std::string name = printable(member.name, 100);
    if (std::ranges::count(names, member.name) == 0)
      return fatal(fmt::format("this route takes no \"{}\"{}", name, did_you_mean(name, names)));
    if (object.find(member.name) != &member) return fatal(fmt::format("\"{}\" is given twice", name));
    if (const std::string wanted = complaint_about(member, allowed.contains("type")); !wanted.empty())
      return fatal(fmt::format("\"{}\" must be {}", name, wanted));
    if (name == "staged") PAWL_TRY(check_members(member, "size growth pause min_success"));
  }
  return {};
}

}  // namespace

Result<Arguments> Arguments::of(const HttpRequest& request, std::string_view allowed) {
  JsonTree given{.kind = Kind::object};
  for (const auto& [name, value] : request.query)
    given.children.push_back({.kind = Kind::string, .name = name, .text = value});
  if (request.method != "POST") {
    PAWL_TRY(check_members(given, allowed));
    return Arguments{std::move(given)};
  }
  if (!given.children.empty()) return fatal("a POST takes its arguments as a JSON object in its body, and no query");
  Result<JsonTree> body = JsonTree::parse(trim(request.body).empty() ? "{}" : request.body);
  if (!body || body->kind != Kind::object)
    return fatal("the body must be a JSON object" + (body ? "" : ": " + body.error().message));
  PAWL_TRY(check_members(*body, allowed.empty() ? "note" : fmt::format("{} note", allowed)));
  return Arguments{*std::move(body)};
}

std::optional<std::int64_t> Arguments::number(std::string_view name) const {
  return parse_number<std::int64_t>(text(name));
}

std::optional<Duration> Arguments::duration(std::string_view name) const { return parse_duration(text(name)); }

std::vector<std::int64_t> Arguments::ids() const {
  std::vector<std::int64_t> ids;
  for (const JsonTree& id : given_["ids"].children) ids.push_back(Value{id.text}.integer());
  return ids;
}

std::optional<Staging> Arguments::staging() const {
  if (!flag("staged") && given_["staged"].kind != Kind::object) return std::nullopt;
  const Arguments stages{given_["staged"]};
  const Staging usual;
  return Staging{.size = stages.number("size").value_or(usual.size),
                 .growth = stages.number("growth").value_or(usual.growth),
                 .pause = stages.duration("pause").value_or(usual.pause),
                 .percent = parse_number<double>(stages.text("min_success")).value_or(usual.percent)};
}

}  // namespace pawl::detail
