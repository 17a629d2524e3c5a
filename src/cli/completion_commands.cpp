// A shell's script knows no command. It runs `pawl --complete WORD...` with the words up to the cursor, and gets a line
// for each candidate, with a tab before its summary; or the one line ":files", to complete a path.

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "cli/commands.hpp"
#include "cli/usage.hpp"

namespace pawl::detail {
namespace {

constexpr std::string_view bash_script = R"sh(_pawl() {
  local answer
  answer=$("${1/#\~\//$HOME/}" --complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$2" 2>/dev/null)
  COMPREPLY=()
  if [[ $answer == :files ]]; then
    compopt -o default
  elif [[ -n $answer ]]; then
    mapfile -t COMPREPLY <<<"$answer"
    COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
  fi
}
complete -F _pawl pawl
)sh";

constexpr std::string_view zsh_script = R"sh(#compdef pawl
local -a typed=("${(@Q)words[2,CURRENT-1]}") answer
compset -P 1 '--*=' && typed+=("${IPREFIX%=}")
answer=(${(f)"$(${(Q)~words[1]} --complete "${typed[@]}" "$PREFIX" 2>/dev/null)"})
if [[ $answer == :files ]]; then
  _files
else
  answer=("${(@)answer/$'\t'/:}")
  _describe pawl answer
fi
)sh";

constexpr std::string_view fish_script = R"sh(function __pawl_candidates
    set -l typed (commandline -opc)
    set -l word (commandline -ct)
    set -l option (string match -r -- '^--[^=]*(?==)' "$word")
    set word (string replace -r -- '^--[^=]*=' '' "$word")
    set -l answer ($typed[1] --complete $typed[2..] $option "$word" 2>/dev/null)
    test "$answer" = :files; and set answer (__fish_complete_path "$word")
    set -q option[1]; and set answer $option=$answer
    string join \n -- $answer
end
complete --command pawl --no-files --arguments '(__pawl_candidates)'
)sh";

// Where some whole words have led.
struct TypedSoFar {
  const Usage* command;
  const Usage::Argument* awaited = nullptr;  // The option whose value comes next.
  std::size_t places_taken = 0;

  void take(const std::string& word) {
    if (word == "=") return;  // Bash makes three words of --state=ready.
    if (std::exchange(awaited, nullptr) != nullptr) return;
    if (word.size() > 1 && word.starts_with('-')) {
      for (const Usage::Argument& argument : command->arguments) {
        if (!argument.value.empty() && std::ranges::count(argument.flags, word) > 0) awaited = &argument;
      }
    } else if (const auto inner = std::ranges::find(command->commands, word, &Usage::name);
               inner != command->commands.end()) {
      command = &*inner;
    } else {
      ++places_taken;
    }
  }

  [[nodiscard]] const Usage::Argument* next_place() const {
    std::size_t place = 0;
    for (const Usage::Argument& argument : command->arguments) {
      if (!argument.place.empty() && (place++ == places_taken || argument.repeated)) return &argument;
    }
    return nullptr;
  }
};

void print_candidates(const TypedSoFar& typed, std::string_view begun) {
  const auto offer = [begun](std::string_view word, std::string_view summary) {
    if (word.starts_with(begun)) fmt::print("{}{}{}\n", word, summary.empty() ? "" : "\t", summary);
  };
  const bool is_option = typed.awaited == nullptr && begun.starts_with('-');
  const Usage::Argument* argument = typed.awaited != nullptr ? typed.awaited : typed.next_place();
  if (!is_option && argument != nullptr) {
    if (argument->place == "FILE" || argument->value.starts_with("FILE")) fmt::print(":files\n");
    for (const std::string& choice : argument->choices) offer(choice, "");
  } else if (!is_option && !typed.command->commands.empty()) {
    for (const Usage& inner : typed.command->commands) offer(inner.name, inner.summary);
  } else {
    for (const Usage::Argument& option : typed.command->arguments) {
      if (!option.flags.empty()) offer(option.flags.back(), option.summary);
    }
  }
}

}  // namespace

Result<Exit> completion_command(const Invocation& invocation) {
  const std::string_view other = invocation.shell == "zsh" ? zsh_script : fish_script;
  fmt::print("{}", invocation.shell == "bash" ? bash_script : other);
  return Exit::fine;
}

Result<Exit> candidates_command(const Invocation& invocation) {
  if (invocation.typed.empty()) return fatal("--complete needs the words so far; see `pawl completion --help`");
  const Usage pawl = declared_usage();
  TypedSoFar typed{.command = &pawl};
  for (const std::string& word : std::span{invocation.typed}.first(invocation.typed.size() - 1)) typed.take(word);
  print_candidates(typed, invocation.typed.back());
  return Exit::fine;
}

}  // namespace pawl::detail
