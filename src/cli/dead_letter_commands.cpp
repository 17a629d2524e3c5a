#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/staged_command.hpp"
#include "core/text.hpp"
#include "ops/work/dead_letter_actions.hpp"

namespace pawl::detail {
namespace {

DeadLetterFilter filter_of(const Invocation& invocation) {
  return {.ids = invocation.ids,
          .pipeline = invocation.pipeline,
          .failure_class = invocation.failure_class,
          .reason = invocation.reason,
          .cause = invocation.cause};
}

Result<DeadLetterFilter> chosen_by(const Invocation& invocation) {
  if (!invocation.all && filter_of(invocation) == DeadLetterFilter{})
    return fatal("say which dead letters: their ids, --pipeline, --class, --cause, --reason, or --all");
  return filter_of(invocation);
}

void show(const DeadLetter& letter, const Invocation& invocation) {
  const Message& message = letter.message;
  const std::string bytes = message.value.value_or("");
  if (invocation.raw) {
    fmt::print("{}\n", bytes);
  } else if (invocation.json) {
    JsonObject object = facts_json(facts_of(letter));
    add_bytes(object.add("key", message.key).add_json("headers", headers_to_json(message.headers)), "payload",
              message.value);
    print_json(object);
  } else {
    for (const auto& [name, value] : facts_of(letter)) {
      if (!value.is_null() && name != "file" && name != "line") fmt::print("{:<14} {}\n", name, value.text());
    }
    if (message.key) fmt::print("{:<14} {}\n", "key", printable(*message.key));
    if (!message.headers.empty()) fmt::print("{:<14} {}\n", "headers", headers_to_json(message.headers));
    fmt::print("{:<14} {}\n\n", "payload", message.value ? printable(bytes, SIZE_MAX) : "none: a tombstone");
  }
}

}  // namespace

Result<Exit> dlq_list_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  Table table{.columns = {"id", "pipeline", "class", "origin", "attempts", "reason"}};
  PAWL_TRY(visit_dead_letters(desk, filter_of(invocation), false, invocation.limit > 0 ? invocation.limit : INT64_MAX,
                              [&](const DeadLetter& letter) {
                                if (invocation.json) {
                                  print_json(facts_json(facts_of(letter)));
                                } else {
                                  table.rows.push_back(
                                      {letter.id, letter.pipeline, letter.failure_class, letter.origin, letter.attempts,
                                       (letter.queued ? "[queued] " : "") + printable(letter.reason, 200)});
                                }
                              }));
  if (!table.rows.empty()) print_table(table, false);
  if (table.rows.empty() && !invocation.json) fmt::print(stderr, "No dead letters.\n");
  return Exit::fine;
}

Result<Exit> dlq_show_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  PAWL_TRY(visit_dead_letters(desk, PAWL_TRY(chosen_by(invocation)), true, INT64_MAX,
                              [&](const DeadLetter& letter) { show(letter, invocation); }));
  return Exit::fine;
}

Result<Exit> dlq_replay_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  if (invocation.staged.wanted) {
    const Staging staging = PAWL_TRY(staging_of(invocation));
    return follow(invocation, desk, PAWL_TRY(begin_staged(desk, PAWL_TRY(chosen_by(invocation)), staging)));
  }
  const auto [queued, not_replayable] = PAWL_TRY(replay_matching(desk, PAWL_TRY(chosen_by(invocation))));
  if (invocation.json) {
    print_json(JsonObject{}.add("queued", queued).add("not_replayable", not_replayable));
    return Exit::fine;
  }
  fmt::print("Queued {} for the running or the next `pawl run`.\n", counted(queued, "dead letter"));
  if (not_replayable > 0) {
    fmt::print("{} too large to keep cannot be replayed; the bytes are still in the file.\n",
               counted(not_replayable, "record"));
  }
  return Exit::fine;
}

Result<Exit> dlq_discard_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  const DeadLetterFilter filter = PAWL_TRY(chosen_by(invocation));
  PAWL_TRY(confirm(invocation,
                   fmt::format("delete {} for good", counted(PAWL_TRY(count_matching(desk, filter)), "dead letter"))));
  const std::int64_t gone = PAWL_TRY(discard_matching(desk, filter));
  if (invocation.json) {
    print_json(JsonObject{}.add("discarded", gone));
  } else {
    fmt::print("Discarded {}.\n", counted(gone, "dead letter"));
  }
  return Exit::fine;
}

}  // namespace pawl::detail
