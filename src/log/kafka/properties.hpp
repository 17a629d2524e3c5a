#pragma once

// librdkafka's properties: Pawl's defaults, and what it refuses or warns of.

#include <cstdint>
#include <string>
#include <vector>

#include <pawl/result.hpp>
#include <pawl/topic.hpp>

namespace pawl::detail {

enum class Role : std::uint8_t {
  producer,
  reader,  // Fetches, and asks about topics. It is in no group.
  member,  // Is in a group, and fetches nothing.
};

// `own` with those of `shared` that it does not set, under any of a property's names.
[[nodiscard]] KafkaProperties overlaid(const KafkaProperties& shared, const KafkaProperties& own);
// `given` with Pawl's defaults, which differ from librdkafka's wherever those are not safe.
[[nodiscard]] KafkaProperties with_defaults(const KafkaProperties& given, Role role);

// Why one property cannot be set so. It quotes no secret.
[[nodiscard]] Result<> check_property(const std::string& name, const std::string& value);
// Why they cannot go together.
[[nodiscard]] Result<> check_properties(const KafkaProperties& given);
// What they give up, for `pawl check`.
[[nodiscard]] std::vector<std::string> property_warnings(const KafkaProperties& given, Role role);

// `text` without the values of the properties that are secrets.
[[nodiscard]] std::string without_secrets(std::string text, const KafkaProperties& given);

}  // namespace pawl::detail
