#include "io/system.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <array>
#include <thread>

namespace pawl::detail {
namespace {

template <class Base>
class SystemClock final : public Clock {
 public:
  explicit SystemClock(Duration shift = {}) : shift_{shift} {}

  static Duration reading() { return std::chrono::duration_cast<Duration>(Base::now().time_since_epoch()); }
  [[nodiscard]] Instant now() const override { return Instant{reading() + shift_}; }
  void sleep_until(Instant instant) override { std::this_thread::sleep_for(instant - now()); }

 private:
  Duration shift_;
};

}  // namespace

Clock& wall_clock() {
  static SystemClock<std::chrono::system_clock> clock;
  return clock;
}

Clock& steady_clock() {
  using Steady = SystemClock<std::chrono::steady_clock>;
  static Steady clock{wall_clock().now().time_since_epoch() - Steady::reading()};
  return clock;
}

std::uint64_t random_seed() {
  std::random_device device;
  return (std::uint64_t{device()} << 32U) | device();
}

std::string new_run_id() { return fmt::format("{:016x}", random_seed()); }

std::string host_name() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return host.data();
}

std::string operator_name() {
  std::array<char, 4096> buffer{};
  passwd entry{};
  passwd* user = nullptr;
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &user);
  return fmt::format("{}@{}", user != nullptr ? user->pw_name : std::to_string(geteuid()), host_name());
}

}  // namespace pawl::detail
