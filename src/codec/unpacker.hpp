#pragma once

#include <optional>
#include <string_view>

#include "core/batch.hpp"

namespace pawl::detail {

// Turns values that have a schema into JSON. It fails as `reject` if the record is at fault.
class Unpacker {
 public:
  virtual ~Unpacker() = default;
  // The JSON is in the batch's arena. There is none if the value is not packed in any way.
  [[nodiscard]] virtual Result<std::optional<std::string_view>> unpack(Batch& batch, Row row) = 0;
  // Holds the record that was unpacked last to its JSON Schemas, once it is known to be JSON within the limits.
  [[nodiscard]] virtual Result<> validate(std::string_view json) = 0;
  // None unless the key carries a schema's id.
  [[nodiscard]] virtual Result<std::optional<std::string_view>> unpack_key(Batch& batch, Row row) = 0;
};

}  // namespace pawl::detail
