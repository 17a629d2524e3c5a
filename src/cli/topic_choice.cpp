#include "cli/topic_choice.hpp"

#include <fmt/core.h>

#include <atomic>
#include <csignal>

#include "core/text.hpp"
#include "engine/edges.hpp"
#include "ops/topics/topics.hpp"

namespace pawl::detail {
namespace {

std::atomic<bool> signalled = false;

}  // namespace

Result<std::unique_ptr<TopicLog>> log_for(Desk& desk, const KafkaProperties& own) {
  OpenLog opened = PAWL_TRY(open_topics(desk, own));
  if (opened.incomplete) fmt::print(stderr, "warning: {}\n", printable(opened.incomplete->text()));
  return std::move(opened.log);
}

Result<std::optional<Start>> start_chosen_by(const Invocation& invocation) {
  const std::string& from = invocation.topics.from;
  if (from.empty()) return std::nullopt;
  if (const std::optional<Start> start = parse_start(from)) return start;
  return fatal(fmt::format("--from must be earliest, latest, or a time such as 2026-03-04T09:30:00+01:00, not \"{}\"",
                           printable(from, 100)));
}

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { signalled = true; };
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

bool interrupted() { return signalled; }

Result<PackingOptions> packing_chosen_by(const Invocation& invocation, const Settings& settings) {
  const TopicArguments& given = invocation.topics;
  const Schema schema{.file = given.schema, .message = given.message};
  PackingOptions options = packing_for(settings, Format::automatic, schema, Limits{}.nesting);
  options.directory = ".";
  if (!given.schema.empty()) PAWL_TRY(options.load());
  if (given.latest_schema && !options.registry)
    return fatal("--latest-schema needs a `schema_registry` in the settings");
  return options;
}

}  // namespace pawl::detail
