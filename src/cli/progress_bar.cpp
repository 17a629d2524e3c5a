#include "cli/progress_bar.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>

#include "core/text.hpp"
#include "core/units.hpp"
#include "io/system.hpp"

namespace pawl::detail {

namespace {

std::string jobs_text(const Summary& summary) {
  JobReport all;
  for (const auto& [name, report] : summary.jobs) {
    all.done += report.done;
    all.incidents += report.incidents;
  }
  return counted(all.done, "job") + (all.incidents > 0 ? "  " + counted(all.incidents, "incident") : "");
}

}  // namespace

ProgressBar::ProgressBar(bool wanted)
    : enabled_{wanted && isatty(STDERR_FILENO) == 1}, recent_{{.at = steady_clock().now()}} {}

ProgressBar::~ProgressBar() {
  if (enabled_) std::fputs("\r\033[K", stderr);
}

void ProgressBar::draw(const Summary& summary) {
  constexpr std::size_t bar_width = 20;
  if (!enabled_) return;
  Reading now{.at = steady_clock().now()};
  std::int64_t left = 0;
  std::int64_t dead = 0;
  for (const auto& [name, report] : summary.pipelines) {
    now.records += report.counts.read;
    now.bytes += report.bytes_read.value_or(0);
    left += report.bytes_left.value_or(0);
    dead += report.counts.dead;
  }
  while (recent_.size() > 1 && now.at - recent_.front().at > std::chrono::seconds{5}) recent_.pop_front();
  const Reading then = recent_.front();
  recent_.push_back(now);

  const double seconds = std::chrono::duration<double>(now.at - then.at + Duration{1}).count();
  std::string line = fmt::format("{}  {}/s", counted(now.records, "record"),
                                 grouped(std::llround(static_cast<double>(now.records - then.records) / seconds)));
  if (left > 0 && now.bytes > then.bytes) {
    const double share = static_cast<double>(now.bytes) / static_cast<double>(now.bytes + left);
    const double seconds_left = static_cast<double>(left) * seconds / static_cast<double>(now.bytes - then.bytes);
    line = fmt::format("[{:<{}}] {:3.0f}%  {}  {} left", std::string(static_cast<std::size_t>(share * bar_width), '#'),
                       bar_width, 100 * share, line,
                       duration_text(std::chrono::seconds{std::llround(std::ceil(seconds_left))}));
  }
  if (dead > 0) line += fmt::format("  {} dead", grouped(dead));
  if (!summary.jobs.empty()) line = (summary.pipelines.empty() ? "" : line + "  ") + jobs_text(summary);
  winsize window{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0) line = line.substr(0, window.ws_col - 1);
  fmt::print(stderr, "\r\033[K{}", line);
}

}  // namespace pawl::detail
