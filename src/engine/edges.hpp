#pragma once

// What the settings say of table sources and schemas.

#include <memory>

#include <pawl/engine.hpp>

#include "schemas/packing.hpp"
#include "sources/sources.hpp"

namespace pawl::detail {

[[nodiscard]] TableOptions table_options(const Settings& settings, const Pipeline& pipeline);

// Each has a client of its own, which its copies share.
[[nodiscard]] PackingOptions packing_for(const Settings& settings, Format format, const Schema& schema,
                                         int nesting_max);
// Makes as many decoders of a pipeline's records as are wanted.
[[nodiscard]] std::function<std::unique_ptr<Decoder>()> decoders_of(const Settings& settings, const Pipeline& pipeline);

}  // namespace pawl::detail
