#pragma once

#include <cstdint>
#include <deque>

#include <pawl/report.hpp>

namespace pawl::detail {

// The latest commits, as few as hold 100 records together with the one at hand.
class RejectionWindow {
 public:
  static constexpr std::int64_t records_min = 100;

  // The counts of the window that ends with `latest`.
  [[nodiscard]] Counts with(Counts latest) const {
    for (auto commit = commits_.rbegin(); commit != commits_.rend() && latest.read < records_min; ++commit) {
      latest += *commit;
    }
    return latest;
  }

  [[nodiscard]] bool exceeded_by(const Counts& latest, double share) const {
    const Counts recent = with(latest);
    return latest.dead > 0 && recent.read >= records_min &&
           static_cast<double>(recent.dead) > share * static_cast<double>(recent.read);
  }

  void add(const Counts& latest) {
    if (latest.read > 0) commits_.push_back(latest);
    if (std::ssize(commits_) > records_min) commits_.pop_front();
  }

 private:
  std::deque<Counts> commits_;
};

}  // namespace pawl::detail
