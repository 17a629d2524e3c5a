#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "config/reference.hpp"
#include "core/text.hpp"
#include "ops/starter/starter.hpp"
#include "ops/topics/topics.hpp"

namespace pawl::detail {

Result<Exit> init_command(const Invocation& invocation) {
  const auto [name, sample] = PAWL_TRY(write_starter({.settings_file = invocation.settings_file,
                                                      .sample = invocation.sample,
                                                      .store = invocation.store,
                                                      .encoding = invocation.encoding,
                                                      .overwrite = invocation.force}));
  for (const std::string& what : sample.left_out) fmt::print(stderr, "warning: {}\n", what);
  if (sample.unreadable > 0) {
    fmt::print(stderr, "warning: {} cannot be read and will be set aside. The first: {}\n",
               counted(sample.unreadable, "record"), printable(sample.first_problem));
  }
  if (invocation.json) {
    JsonObject fields;
    for (const GuessedField& guessed : sample.fields) fields.add(guessed.field.name, type_name(guessed.field.type));
    print_json(JsonObject{}
                   .add("file", invocation.settings_file)
                   .add("pipeline", name)
                   .add("records", sample.records)
                   .add_json("fields", fields.text()));
    return Exit::fine;
  }
  const std::string option =
      invocation.settings_file == Invocation{}.settings_file ? "" : " -c " + invocation.settings_file;
  if (invocation.sample.empty()) {
    fmt::print("Wrote {}. Edit its source and fields, then: pawl check{}\n", invocation.settings_file, option);
    return Exit::fine;
  }
  fmt::print("Wrote {}: {} from {}, for the table {}.\n", invocation.settings_file,
             counted(std::ssize(sample.fields), "field"), counted(sample.records, "record"), name);
  for (const GuessedField& guessed : sample.fields) {
    if (guessed.doubtful) fmt::print("  {} is kept as text: {}\n", guessed.field.name, guessed.remark);
  }
  fmt::print("Next: pawl run --drain{}\n", option);
  return Exit::fine;
}

Result<Exit> migrate_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  const int latest = latest_store_version();
  const int found = PAWL_TRY(transact(desk.connection(), Access::write, [&](Tx& tx) -> Result<int> {
    const int before = PAWL_TRY(migrate(tx));
    if (before > 0 && before < latest) {
      PAWL_TRY(
          audit(tx, desk.actor(),
                {.action = "migrate", .target = "store", .detail = fmt::format("version {} to {}", before, latest)}));
    }
    return before;
  }));
  if (const Result<> created = provide_topics(desk); !created)
    return failure(Outcome::unavailable, created.error().text());
  if (invocation.json) {
    print_json(JsonObject{}.add("version", latest).add("applied", latest - found));
  } else {
    fmt::print("The store is at version {}; {} applied.\n", latest, counted(latest - found, "migration"));
  }
  return Exit::fine;
}

Result<Exit> settings_command(const Invocation& invocation) {
  fmt::print("{}", invocation.json ? settings_schema() + "\n" : settings_page());
  return Exit::fine;
}

}  // namespace pawl::detail
