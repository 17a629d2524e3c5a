#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <pawl/clock.hpp>
#include <pawl/result.hpp>

namespace pawl::detail {

// Reads the times or dates of one field. The errors' messages do not quote the text.
class TimeReader {
 public:
  [[nodiscard]] static bool zone_exists(const std::string& zone);

  // `format` is empty for any spelling that has one reading; unix, unix_ms, unix_us or unix_ns; or a strptime pattern.
  TimeReader(const std::string& format, const std::string& zone);

  // Microseconds since 1970.
  [[nodiscard]] Result<std::int64_t> timestamp(std::string_view text) const;
  // Days since 1970. A time of day other than midnight does not fit.
  [[nodiscard]] Result<std::int64_t> date(std::string_view text) const;

 private:
  struct Zone;
  struct Reading;
  [[nodiscard]] Result<Reading> read(std::string_view text) const;

  std::string format_;
  std::shared_ptr<const Zone> zone_;
};

// In any spelling that has one reading; otherwise none.
[[nodiscard]] std::optional<Instant> time_spelled(std::string_view text);

}  // namespace pawl::detail
