#pragma once

#include <memory>

#include "codec/layout.hpp"
#include "core/ports.hpp"

namespace pawl::detail {

// Decodes JSON records and CSV rows into the declared fields.
[[nodiscard]] std::unique_ptr<Decoder> make_decoder(ReadOptions options);

}  // namespace pawl::detail
