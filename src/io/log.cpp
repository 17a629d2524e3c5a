#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <unistd.h>

#include <array>

#include "core/json_text.hpp"
#include "core/secrets.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "io/system.hpp"

namespace pawl::detail {
namespace {

constexpr std::array level_names{"debug", "info", "warning", "error"};
constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};

class StandardErrorLog final : public Log {
 public:
  StandardErrorLog(Logging options, std::string run)
      : options_{options},
        run_{std::move(run)},
        terminal_{isatty(STDERR_FILENO) == 1},
        logger_{"pawl", std::make_shared<spdlog::sinks::stderr_color_sink_mt>()} {
    logger_.set_level(spdlog::level::debug);
    if (options.format == LogFormat::json) {
      logger_.set_pattern("%v");
    } else if (terminal_) {
      logger_.set_pattern("\r\033[K%H:%M:%S %^%-7l%$ %v");  // It first wipes the progress bar.
    } else {
      logger_.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %-7l %v", spdlog::pattern_time_type::utc);
    }
  }

  void write(LogLevel level, std::string_view pipeline, const Event& event) override {
    if (level < options_.level) return;
    const Event safe{.message = without_secrets(event.message),
                     .position = without_secrets(event.position),
                     .reason = without_secrets(event.reason)};
    const std::string line = options_.format == LogFormat::json ? json(level, pipeline, safe) : text(pipeline, safe);
    logger_.log(levels.at(std::to_underlying(level)), spdlog::string_view_t{line});
  }

 private:
  [[nodiscard]] std::string json(LogLevel level, std::string_view pipeline, const Event& event) const {
    JsonObject line;
    line.add("time", timestamp_text(wall_clock().now())).add("level", level_names.at(std::to_underlying(level)));
    line.add("pipeline", pipeline).add("run", run_).add("message", event.message);
    if (!event.position.empty()) line.add("position", event.position);
    if (!event.reason.empty()) line.add("reason", printable(event.reason));
    return line.text();
  }

  [[nodiscard]] std::string text(std::string_view pipeline, const Event& event) const {
    std::string line = terminal_ ? "" : "run=" + run_ + " ";
    line.append(pipeline).append(pipeline.empty() ? "" : ": ").append(event.message);
    if (!event.position.empty()) line += " at " + event.position;
    if (!event.reason.empty()) line += ": " + event.reason;
    return printable(line, 4000);
  }

  Logging options_;
  std::string run_;
  bool terminal_;
  spdlog::logger logger_;
};

}  // namespace

std::unique_ptr<Log> make_log(Logging options, std::string run) {
  return std::make_unique<StandardErrorLog>(options, std::move(run));
}

}  // namespace pawl::detail
