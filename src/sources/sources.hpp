#pragma once

#include <memory>

#include <pawl/source.hpp>

#include "core/ports.hpp"
#include "core/world.hpp"
#include "sources/file/open_file.hpp"
#include "sources/topic/topic_position.hpp"

namespace pawl::detail {

// Files that match a pattern, one after another.
[[nodiscard]] std::unique_ptr<Source> make_file_source(FileOptions options, World world);
// A stream that can be read only once, such as standard input. Each run is a shard of its own.
[[nodiscard]] std::unique_ptr<Source> make_pipe_source(StreamPtr input, ReadOptions options, const World& world);
// These two read on a connection of their own, so `store` must outlive them.
[[nodiscard]] std::unique_ptr<Source> make_topic_source(TopicOptions options, const World& world, Store& store);
[[nodiscard]] std::unique_ptr<Source> make_outbox_source(OutboxSource source, bool needs_topic,
                                                         const std::string& pipeline, Store& store);
struct TableOptions {
  TableSource source{};
  StoreOptions database{};  // With no address, the store.
  bool keyed = true;        // A row's primary key is its record's key.
};
[[nodiscard]] std::unique_ptr<Source> make_table_source(TableOptions options, const World& world, Store& store);
// These two are the library's user's.
[[nodiscard]] std::unique_ptr<Source> make_leased_source(Leases leases, const World& world);
[[nodiscard]] std::unique_ptr<Source> adapt_source(std::shared_ptr<pawl::Source> source, const std::string& pipeline);

}  // namespace pawl::detail
