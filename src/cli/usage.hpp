#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pawl::detail {

// A command as arguments.cpp declares it, for the man page and the completions.
struct Usage {
  struct Argument {
    std::vector<std::string> flags{};  // With their dashes, the long one last.
    std::string place{};               // Its name, if it may be given by position.
    std::string value{};               // Such as FILE. Empty if it takes none.
    std::vector<std::string> choices{};
    std::string summary{};
    bool required = false;
    bool repeated = false;

    bool operator==(const Argument&) const = default;
  };

  std::string name{};
  std::string summary{};
  std::vector<std::string> examples{};
  std::vector<Argument> arguments{};
  std::vector<Usage> commands{};
};

[[nodiscard]] Usage declared_usage();

// The first argument with which a shell asks how the words after it may go on.
inline constexpr std::string_view candidates_request = "--complete";

}  // namespace pawl::detail
