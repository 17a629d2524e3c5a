#pragma once

// The views and their versions, as the store knows them. It has the last word, so that a process with older settings
// still does its part.

#include <optional>
#include <string>
#include <vector>

#include "store/tx.hpp"

namespace pawl::detail {

struct StoredVersion {
  std::string name{};
  std::string table{};
  Instant behind_at{};
  std::string meets{};  // Empty once the meeting's time is over.
};

struct StoredView {
  std::string name{};
  std::string serving{};
  std::string definition{};
  std::vector<StoredVersion> versions{};  // Those that have run. The serving one may be yet to.

  // Null if there is none.
  [[nodiscard]] const StoredVersion* find(const std::string& version) const;
};

// Every change to a view takes this first, and before the lock of any pipeline.
[[nodiscard]] Result<> lock_views(Tx& tx);
[[nodiscard]] Result<std::vector<std::string>> stored_view_names(Tx& tx);
[[nodiscard]] Result<std::optional<StoredView>> read_view(Tx& tx, const std::string& name);
[[nodiscard]] Result<std::optional<StoredView>> read_view_of(Tx& tx, const std::string& version);

// Adds a view that `declared.serving` serves unless it is there, and those of its versions that have a pipeline's row.
[[nodiscard]] Result<StoredView> enrol(Tx& tx, const StoredView& declared);
[[nodiscard]] Result<> set_serving(Tx& tx, const std::string& view, const std::string& version);
[[nodiscard]] Result<> forget_version(Tx& tx, const std::string& version);
[[nodiscard]] Result<> forget_view(Tx& tx, const std::string& view);

[[nodiscard]] Result<> note_backlog(Tx& tx, const std::string& version);
// For so long, each goes no further than it needs to reach the other.
[[nodiscard]] Result<> call_meeting(Tx& tx, const std::string& one, const std::string& other, Duration length);

}  // namespace pawl::detail
