#pragma once

// What the settings say of views.

#include <memory>

#include <pawl/engine.hpp>

#include "core/ports.hpp"
#include "core/world.hpp"
#include "views/catalog.hpp"

namespace pawl::detail {

[[nodiscard]] StoredView declared_view(const Settings& settings, const View& view);
// Fails, and names what is gone, unless a version that began now would get all of its log or accepts gaps. It may wait
// for Kafka.
[[nodiscard]] Result<> require_whole_log(const Settings& settings, const Pipeline& version, Store& store,
                                         Connection& connection);
// `store` must outlive it.
[[nodiscard]] std::unique_ptr<Duty> duty_of(const Settings& settings, const Pipeline& pipeline, SourceTraits source,
                                            const World& world, Store& store);

}  // namespace pawl::detail
