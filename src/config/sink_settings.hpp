#pragma once

// The keys that a pipeline's `sink` and a job type's `handler` have in common.

#include <string>
#include <string_view>
#include <vector>

#include <pawl/pipeline.hpp>

#include "config/setting.hpp"

namespace pawl::detail {

// A sink while it is read, when its kind is not yet known.
struct SinkDraft {
  TableSink table;
  SqlSink set;
  EachSink each;
  Http http;
  Exec exec;
  HandlerSink handler;
  TopicSink topic;
  FileSink file;
  MessageSink message;
};

[[nodiscard]] Group table_settings(SinkDraft& draft);
// The kinds `sql`, `each`, `http` and `exec`.
[[nodiscard]] Group handler_settings(SinkDraft& draft);
// These may stand in the sink or beside it.
[[nodiscard]] Group call_settings(SinkDraft& draft);

// Which of `kinds` is a key of `node`. There must be just one.
[[nodiscard]] Result<std::string_view> kind_of(const Node& node, std::vector<std::string> kinds);
// Refuses any of `keys` in `node`, as being for `what`.
[[nodiscard]] Result<> refuse(const Node& node, std::initializer_list<std::string_view> keys, std::string_view what);

// What the member `key` of `owner` describes, which must be one of `kinds`; nothing if there is no such member.
[[nodiscard]] Result<AnySink> choose_sink(const Node& owner, std::string_view key, std::vector<std::string> kinds,
                                          SinkDraft draft);

}  // namespace pawl::detail
