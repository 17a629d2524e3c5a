#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/usage.hpp"

namespace pawl::detail {
namespace {

// Unless they are escaped, roff sets hyphens and quotes as characters that a shell does not know.
std::string roff(std::string_view text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) {
    switch (letter) {
      case '\\': escaped += "\\e"; break;
      case '-': escaped += "\\-"; break;
      case '\'': escaped += "\\(aq"; break;
      case '`': escaped += "\\(ga"; break;
      case '~': escaped += "\\(ti"; break;
      default: escaped += letter;
    }
  }
  return escaped;
}

void print_roff_argument(const Usage::Argument& argument) {
  std::vector<std::string> names;
  if (!argument.place.empty()) names.push_back(fmt::format("\\fI{}\\fR", argument.place));
  for (const std::string& flag : argument.flags) names.push_back(fmt::format("\\fB{}\\fR", roff(flag)));
  std::string value;
  if (!argument.choices.empty()) {
    value = fmt::format(" {}", fmt::join(argument.choices, "|"));
  } else if (!argument.flags.empty() && !argument.value.empty()) {
    value = fmt::format(" \\fI{}\\fR", argument.value);
  }
  fmt::print(".TP\n{}{}\n{}\n", fmt::join(names, ", "), value, roff(argument.summary));
}

void print_roff_examples(const Usage& command) {
  fmt::print(".PP\n.EX\n");
  for (const std::string& example : command.examples) fmt::print("{}\n", roff(example));
  fmt::print(".EE\n");
}

void print_roff_command(const Usage& pawl, const std::string& path, const Usage& command) {
  std::string synopsis = path;
  for (const Usage::Argument& argument : command.arguments) {
    if (argument.place.empty()) continue;
    const std::string place = argument.place + (argument.repeated ? "..." : "");
    synopsis += argument.required ? " " + place : " [" + place + "]";
  }
  fmt::print(".SS {}{}\n{}.\n", synopsis, command.commands.empty() ? "" : " COMMAND", roff(command.summary));
  for (const Usage::Argument& argument : command.arguments) {
    if (std::ranges::count(pawl.arguments, argument) == 0) print_roff_argument(argument);
  }
  if (command.commands.empty()) print_roff_examples(command);
}

}  // namespace

Result<Exit> manual_command(const Invocation& /*invocation*/) {
  const Usage pawl = declared_usage();
  fmt::print(R"(.TH PAWL 1 "" "pawl {}" "User Commands"
.nh
.ad l
.SH NAME
pawl \- events into rows, exactly once
.SH SYNOPSIS
\fBpawl\fR \fICOMMAND\fR [\fIOPTION\fR...]
.SH DESCRIPTION
{}
)",
             version(), roff(pawl.summary));
  print_roff_examples(pawl);
  fmt::print(".SH OPTIONS\nEvery command takes these, except for the version.\n");
  for (const Usage::Argument& argument : pawl.arguments) print_roff_argument(argument);
  fmt::print(".SH COMMANDS\n");
  for (const Usage& command : pawl.commands) {
    const std::string path = "pawl " + command.name;
    print_roff_command(pawl, path, command);
    for (const Usage& inner : command.commands) print_roff_command(pawl, path + " " + inner.name, inner);
  }
  fmt::print(R"(.SH EXIT STATUS
{}
.SH FILES
.TP
.I pawl.yaml
The settings. \fBpawl settings\fR lists every key.
.TP
.I pawl.db
The store, unless the settings name another.
)",
             exit_codes);
  return Exit::fine;
}

}  // namespace pawl::detail
