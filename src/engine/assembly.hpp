#pragma once

// The one place that turns settings into the real parts.

#include <memory>
#include <string>

#include <pawl/engine.hpp>

#include "core/world.hpp"
#include "io/waker.hpp"
#include "runner/plan.hpp"
#include "sources/file/open_file.hpp"
#include "store/store.hpp"

namespace pawl::detail {

class Webhooks;

// A SQLite file's path is made relative to the working directory.
[[nodiscard]] std::string store_address(const Settings& settings);
// `patience` is how long to wait for a lock.
[[nodiscard]] std::unique_ptr<Store> open_store(const Settings& settings, Duration patience);

// These need valid settings. With a waker, which must be the runner's, handlers are called beside the runner's thread.
// `store` must outlive the plan, as must `webhooks`, without which a webhook takes no requests.
[[nodiscard]] Plan make_plan(const Settings& settings, const Pipeline& pipeline, const World& world, Store& store,
                             Waker* waker = nullptr, Webhooks* webhooks = nullptr);
[[nodiscard]] Plan make_plan(const Settings& settings, const JobType& type, const World& world, Store& store,
                             Waker* waker = nullptr);
[[nodiscard]] FileOptions file_options(const Settings& settings, const Pipeline& pipeline, const FileSource& source);
// Changes when the same records would give other rows.
[[nodiscard]] std::string logic_of(const Pipeline& pipeline);

}  // namespace pawl::detail
