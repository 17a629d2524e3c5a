// The doctor, the console, backups.

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "core/text.hpp"
#include "engine/assembly.hpp"
#include "ops/backup.hpp"
#include "server/server.hpp"

namespace pawl::detail {
namespace {

constexpr Duration lock_patience = std::chrono::seconds{2};

}  // namespace

Result<Exit> doctor_command(const Invocation& invocation) {
  Desk desk{PAWL_TRY(settings_for(invocation)), {}, lock_patience};
  const std::vector<Finding> findings = diagnose(desk);
  for (Finding finding : findings) {
    if (invocation.settings_file != Invocation{}.settings_file && finding.next.starts_with("pawl "))
      finding.next += " -c " + shell_word(invocation.settings_file);
    if (invocation.json) {
      print_json(json_of(finding));
      continue;
    }
    fmt::print("{:<8} {}: {}\n", to_string(finding.severity), printable(finding.subject), printable(finding.summary));
    for (const std::string& line : finding.evidence) fmt::print("         - {}\n", printable(line));
    fmt::print("         $ {}\n\n", finding.next);
  }
  if (findings.empty() && !invocation.json) fmt::print("Nothing is stuck.\n");
  return Exit::fine;
}

Result<Exit> console_command(const Invocation& invocation) {
  Settings settings = PAWL_TRY(settings_for(invocation));
  if (settings.listen.address.empty()) settings.listen.address = "127.0.0.1:7295";
  const Signals signals;
  const Result<std::shared_ptr<Server>> server = Server::open(settings, open_store(settings, lock_patience));
  if (!server) return unavailable(server.error().message);
  (*server)->serve(nullptr);
  const std::string url =
      fmt::format("http{}://{}/", settings.listen.tls.key.empty() ? "" : "s", settings.listen.address);
  fmt::print("{}\n",
             invocation.json ? JsonObject{}.add("url", url).text() : "The console is at " + url + "; Ctrl-C stops.");
  static_cast<void>(std::fflush(stdout));
  while (!signals.await_stop()) {
  }
  return Exit::fine;
}

Result<Exit> backup_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  const std::int64_t bytes = PAWL_TRY(back_up(desk, invocation.file, invocation.force));
  if (invocation.json) {
    print_json(JsonObject{}.add("file", invocation.file).add("bytes", bytes));
  } else {
    fmt::print("Copied the store to {} ({}).\n", printable(invocation.file), size_text(bytes));
  }
  return Exit::fine;
}

Result<Exit> restore_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  PAWL_TRY(vet_restore(desk, invocation.file));
  for (const Pipeline& pipeline : desk.settings().pipelines) {
    if (const auto* sink = std::get_if<FileSink>(&pipeline.sink); sink != nullptr && sink->rotate > 0) {
      fmt::print(stderr, "warning: before {} runs again, move away the files that it began after the backup\n",
                 pipeline.name);
    }
  }
  PAWL_TRY(confirm(invocation, fmt::format("replace all of {}, your own tables too, with {}", desk.settings().store,
                                           invocation.file)));
  PAWL_TRY(restore(desk, invocation.file));
  if (invocation.json) {
    print_json(JsonObject{}.add("restored", invocation.file));
  } else {
    fmt::print("Restored the store from {}.\n", printable(invocation.file));
  }
  return Exit::fine;
}

}  // namespace pawl::detail
