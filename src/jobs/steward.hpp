#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <pawl/engine.hpp>

#include "core/world.hpp"
#include "runner/lull.hpp"
#include "store/store.hpp"

namespace pawl::detail {

// A run's chores that belong to no pipeline and no job type: it fires schedules, moves staged retries on, and applies
// retention and compaction to the store's log. Like a runner it owns no thread and never sleeps. Any number of
// processes may do the same at once.
class Steward {
 public:
  virtual ~Steward() = default;

  // Returns when to call again, or `never` once it has ended.
  virtual Instant step(Instant now) = 0;

  // Any thread may call these.
  virtual void request_stop() = 0;
  virtual void wind_down() = 0;  // The same, but a drain first has its round over the log.
  virtual void nudge() = 0;
  [[nodiscard]] virtual std::string trouble() const = 0;
};

struct StewardMode {
  std::optional<Duration> drain{};       // How long a drain may wait for anything,
  Lull* lull = nullptr;                  // and what tells it that it is over.
  std::function<void()> on_processes{};  // Called once, when it sees that the store has a process definition.
};

// `settings` and `connection` must outlive it.
[[nodiscard]] std::unique_ptr<Steward> make_steward(const Settings& settings, World world, Connection& connection,
                                                    StewardMode mode);

}  // namespace pawl::detail
