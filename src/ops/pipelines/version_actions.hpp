#pragma once

// What the actions on a pipeline also involve if it is a version of a view.

#include <optional>
#include <string>

#include "ops/desk.hpp"
#include "views/catalog.hpp"

namespace pawl::detail {

// Gives its view, if it has one and may be dropped from that.
[[nodiscard]] Result<std::optional<StoredView>> vet_drop(const Desk& desk, Tx& tx, const std::string& name, bool force);

// These two need the locks of the views and of the pipeline.
[[nodiscard]] Result<> leave_view(const Desk& desk, Tx& tx, const std::string& name, bool force);
// Before its checkpoints move or go: sees to it that no record is live for it a second time.
[[nodiscard]] Result<> keep_effects_spent(Tx& tx, const std::string& name);

}  // namespace pawl::detail
