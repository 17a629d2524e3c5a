#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "schemas/avro_schema.hpp"

namespace pawl::detail {

// The most values in one record, since those of some types take no bytes.
inline constexpr std::int64_t avro_values_max = 4'000'000;

// Fails unless `bytes` are just one value of the type. avro-c believes every length, count and depth that it reads, so
// it must be given nothing else.
[[nodiscard]] Result<> guard_avro(const AvroType& type, std::string_view bytes, int nesting_max);

}  // namespace pawl::detail
