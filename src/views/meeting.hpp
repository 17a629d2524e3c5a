#pragma once

// Bringing two running versions to one position. Once they are close, it has the one in front wait for a moment. That
// ends by itself, so an operator's process that is killed holds up nothing.

#include <filesystem>
#include <string>

#include "views/positions.hpp"

namespace pawl::detail {

// Whether it is alive and not paused.
[[nodiscard]] Result<bool> is_running(Tx& tx, const std::string& version);

class Meeting {
 public:
  struct Terms {
    std::string old{};
    std::string next{};
    bool exact = true;          // Otherwise `next` may be ahead.
    bool accepts_gaps = false;  // `next` need not reach the files that are gone.
    std::filesystem::path directory{};
    Duration wait{};
  };

  Meeting(Terms terms, Connection& connection, Clock& clock);
  Meeting(const Meeting&) = delete;
  Meeting& operator=(const Meeting&) = delete;
  ~Meeting() { adjourn(); }

  // Returns once they have been seen together, which they may no longer be. It fails as `unavailable` when the time is
  // up, or if one is behind and is not running.
  [[nodiscard]] Result<> await();
  [[nodiscard]] Result<bool> together(Tx& tx) const;
  // Lets them go on.
  void adjourn();

 private:
  struct Sighting {
    Positions old{};
    Positions next{};
    bool old_runs = false;
    bool next_runs = false;
    Instant at{};
  };

  [[nodiscard]] Result<Sighting> look(Tx& tx) const;
  // How far each, as seen `now`, is short of the other, as seen `then`: first the old version.
  [[nodiscard]] std::pair<Shortfalls, Shortfalls> distance(const Sighting& now, const Sighting& then) const;
  [[nodiscard]] Failure apart(const std::string& version, const Shortfalls& behind, bool runs) const;
  [[nodiscard]] Result<> call_if_close(const Sighting& now);

  Terms terms_;
  Connection& connection_;
  Clock& clock_;
  Instant deadline_;
  std::optional<Sighting> earlier_;
  Instant called_until_{};
  Duration length_ = std::chrono::milliseconds{750};
};

}  // namespace pawl::detail
