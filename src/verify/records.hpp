#pragma once

// The records that a pipeline is verified on, in memory.

#include <optional>
#include <string>

#include <pawl/engine.hpp>

#include "sources/file/open_file.hpp"

namespace pawl::detail {

struct Records {
  BatchPtr batch = std::make_unique<Batch>();  // Not decoded.
  bool cut = false;                            // There were more.
};

// The first so many.
[[nodiscard]] Result<Records> read_records(const FileOptions& options, std::size_t limit);

struct SampleChoice {
  std::string file{};  // Relative to the working directory. By default the pipeline's own input.
  std::string key{};   // A pointer to each record's key.
  std::size_t limit = 0;
};

// Lines of a file stand for a topic's records with offsets from 0, and with times a second apart.
[[nodiscard]] Result<Records> sample_for(const Settings& settings, const Pipeline& pipeline,
                                         const SampleChoice& choice);

// Adds a record of `from` to `to`, which has the same shards. `from` must outlast it.
void lend_record(const Batch& from, Row row, Batch& to);
// With the same rows.
[[nodiscard]] BatchPtr decoded(const Batch& records, const ReadOptions& options);

}  // namespace pawl::detail
