#pragma once

// The log in the store: compressed batches of records, with a head row for each partition that gives out its offsets.

#include <cstddef>
#include <expected>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "log/log.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

inline constexpr std::size_t embedded_record_max = std::size_t{16} << 20U;  // Key, value and headers together.
inline constexpr std::string_view topic_news = "topic:";                    // What `append` announces.

// It has connections of its own to `store`, which must have been migrated and must outlive it and its producers.
[[nodiscard]] std::unique_ptr<TopicLog> open_embedded_log(Store& store);

// Creates the topics that are missing, and gives the others the retention and compaction that they declare.
[[nodiscard]] Result<> declare_topics(Tx& tx, std::span<const Topic> declared);
// Creates the topic, and returns false if it exists.
[[nodiscard]] Result<bool> create_topic(Tx& tx, const Topic& topic);

// Appends records inside `tx`, and gives the fate of each. With `all_or_none`, one that is refused keeps all from being
// written, and only the refusals mean anything.
[[nodiscard]] Result<std::vector<std::expected<Stored, Refusal>>> append(Tx& tx, std::span<const Outgoing> records,
                                                                         bool all_or_none);

}  // namespace pawl::detail
