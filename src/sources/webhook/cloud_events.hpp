#pragma once

// However a CloudEvent comes over HTTP, it becomes what Kafka's binary mode has: its data as the value, and its
// attributes as headers such as `ce_id`. Its source and id together are its `event_id`.

#include <string>
#include <string_view>

#include <pawl/source.hpp>

namespace pawl::detail {

// For binary mode. Returns whether the headers are those of one.
[[nodiscard]] Result<bool> adopt_cloud_headers(Headers& headers);
// For structured mode. Returns its data.
[[nodiscard]] Result<std::string> unwrap_cloud_event(std::string_view json, Headers& headers);

}  // namespace pawl::detail
