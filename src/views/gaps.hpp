#pragma once

// What a version that began now would miss. Each text names one part of the log.

#include <span>
#include <string>
#include <vector>

#include "log/log.hpp"
#include "sources/file/open_file.hpp"
#include "views/positions.hpp"

namespace pawl::detail {

using Gaps = std::vector<std::string>;

// It reads a compacted topic, until it has seen enough.
[[nodiscard]] Result<Gaps> topic_gaps(TopicLog& log, std::span<const std::string> topics, const Start& start);
// Files leave no trace but the checkpoints of those who have `read` them.
[[nodiscard]] Result<Gaps> file_gaps(const FileOptions& options, const Positions& read);

}  // namespace pawl::detail
