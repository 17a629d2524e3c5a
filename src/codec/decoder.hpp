#pragma once

#include <memory>

#include "codec/layout.hpp"
#include "codec/unpacker.hpp"
#include "core/ports.hpp"

namespace pawl::detail {

// Decodes JSON records, CSV rows, text, and what `unpacker` makes JSON of, into the declared fields.
[[nodiscard]] std::unique_ptr<Decoder> make_decoder(ReadOptions options, std::unique_ptr<Unpacker> unpacker = nullptr);

}  // namespace pawl::detail
