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
};

[[nodiscard]] Group table_settings(SinkDraft& draft);
// The kinds `sql`, `each`, `http` and `exec`.
[[nodiscard]] Group handler_settings(SinkDraft& draft);
// These may stand in the sink or beside it.
[[nodiscard]] Group call_settings(SinkDraft& draft);

// What the member `key` of `owner` describes, which must be one of `kinds`; nothing if there is no such member.
[[nodiscard]] Result<AnySink> choose_sink(const Node& owner, std::string_view key, std::vector<std::string> kinds,
                                          SinkDraft draft);

}  // namespace pawl::detail
