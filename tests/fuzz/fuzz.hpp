#pragma once

// What the fuzz targets share. docs/fuzzing.md lists their properties.

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <string_view>

#include <pawl/clock.hpp>

#include "core/check.hpp"

namespace pawl::detail::fuzz {

inline constexpr Instant now = std::chrono::sys_days{std::chrono::year{2026} / 1 / 31};

// Its choices come first, so that a seed stays readable.
struct Input {
  std::string_view rest;

  // Takes one byte. "0" is the first of `options`, and "1" the second.
  template <class Options>
  const auto& pick(const Options& options) {
    const auto index = static_cast<unsigned char>(rest.empty() ? 0 : rest.front() - '0');
    rest.remove_prefix(rest.empty() ? 0 : 1);
    return options.at(index % options.size());
  }

  // Takes what comes before `end`, and that too.
  std::string_view until(char end) {
    const std::string_view taken = rest.substr(0, rest.find(end));
    rest = rest.substr(taken.size() + (taken.size() < rest.size() ? 1 : 0));
    return taken;
  }
};

// One of these at namespace scope makes its function a target.
struct Target {
  Target(std::string_view name, void (*run)(Input));
};

// A folder that is removed at exit. Once it exists, Pawl's readers of small files can open none outside it.
[[nodiscard]] const std::filesystem::path& scratch_folder();
void write_scratch_file(const std::filesystem::path& name, std::string_view bytes);

}  // namespace pawl::detail::fuzz
