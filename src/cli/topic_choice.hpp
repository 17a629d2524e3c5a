#pragma once

// What the commands on topics share.

#include <memory>
#include <optional>

#include "cli/invocation.hpp"
#include "log/log.hpp"
#include "ops/desk.hpp"
#include "schemas/packing.hpp"

namespace pawl::detail {

// Warns of a topic that the settings need and Kafka would not create.
[[nodiscard]] Result<std::unique_ptr<TopicLog>> log_for(Desk& desk, const KafkaProperties& own = {});
// From --from, or none if that was not given.
[[nodiscard]] Result<std::optional<Start>> start_chosen_by(const Invocation& invocation);

// From now on, the first SIGINT or SIGTERM only makes `interrupted` true.
void catch_interrupts();
[[nodiscard]] bool interrupted();

// By --schema and the settings' registry.
[[nodiscard]] Result<PackingOptions> packing_chosen_by(const Invocation& invocation, const Settings& settings);

}  // namespace pawl::detail
