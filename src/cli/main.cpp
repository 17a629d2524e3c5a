#include <fmt/core.h>
#include <malloc.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

#include "cli/commands.hpp"
#include "config/validation.hpp"
#include "core/secrets.hpp"
#include "core/text.hpp"
#include "io/system.hpp"

namespace pawl::detail {

Result<Settings> settings_for(const Invocation& invocation) {
  Settings settings = PAWL_TRY(load_settings(invocation.settings_file));
  settings.shares_sqlite = false;
  if (invocation.listen.empty()) return settings;
  settings.listen_in_drain = true;
  settings.listen =
      invocation.listen == "off" ? Listen{} : Listen{.address = invocation.listen, .tls = settings.listen.tls};
  if (const std::optional<Mistake> mistake = find_mistake(settings))
    return fatal("with that --listen: " + mistake->message);
  return settings;
}

Desk desk_for(Settings settings, const Invocation& invocation) {
  return Desk{std::move(settings), {.name = operator_name(), .note = invocation.note}};
}

Result<Desk> desk_for(const Invocation& invocation) { return desk_for(PAWL_TRY(settings_for(invocation)), invocation); }

namespace {

Exit complain(const Error& error) {
  std::fputs(("pawl: " + printable(without_secrets(error.text()), 4000) + "\n").c_str(), stderr);
  return error.outcome == Outcome::fatal ? Exit::misused : Exit::failed;
}

void behave_under_a_memory_limit() {
  mallopt(M_ARENA_MAX, 1);  // Each further arena would take 64 MiB of a limit on address space.
  std::set_new_handler([] {
    std::fputs("pawl: out of memory; what was committed is safe. Lower `batch.queue` or `limits.record_size`\n",
               stderr);
    std::_Exit(std::to_underlying(Exit::failed));
  });
}

Exit carry_out(int count, const char* const* arguments) {
  behave_under_a_memory_limit();
  const std::variant<Invocation, Exit> parsed = parse_arguments(count, arguments);
  const auto* invocation = std::get_if<Invocation>(&parsed);
  if (invocation == nullptr) return std::get<Exit>(parsed);
  const Result<Exit> exit = invocation->command(*invocation);
  if (std::fflush(stdout) != 0) return complain(unavailable("cannot write to standard output").error());
  return exit ? *exit : complain(exit.error());
}

}  // namespace
}  // namespace pawl::detail

int main(int count, char** arguments) {
  try {
    return std::to_underlying(pawl::detail::carry_out(count, arguments));
  } catch (const std::exception& exception) {
    return std::to_underlying(pawl::detail::complain(pawl::unavailable(exception.what()).error()));
  }
}
