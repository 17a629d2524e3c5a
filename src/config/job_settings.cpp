#include <fmt/core.h>

#include "config/declarations.hpp"
#include "config/sink_settings.hpp"
#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

struct JobDraft {
  JobType type;
  SinkDraft handler;
  Retry retry;
};

// These may stand in the type or in its handler.
Group shared_settings(JobDraft& draft) {
  return call_settings(draft.handler) +
         Group{sql("setup", draft.type.setup, "Statements to run at each start, such as CREATE TABLE IF NOT EXISTS.")};
}

Group type_settings(JobDraft& draft) {
  JobType& type = draft.type;
  Group members{
      group("handler",
            handler_settings(draft.handler) + documented_as(shared_settings(draft), "The same as on the job type."),
            "What does the job: one of `http`, `exec`, `sql` and `each`. Required."),
      fields_setting(type.fields, "The typed columns to take from each payload."),
      count("concurrency", type.concurrency, "The most calls at once on each node, up to 4096."),
      rate("rate", type.rate, "The most jobs started on each node. By default no limit."),
      retry_setting(draft.retry, "For jobs that fail. It replaces the top-level `retry` whole."),
      count("priority", type.priority, "Of jobs that give none. The highest goes first; it may be negative."),
      group("priority_range",
            {count("min", type.priority_range.min, "The lowest priority. By default no bound."),
             count("max", type.priority_range.max, "The highest priority. By default no bound.")},
            "The jobs that this node claims."),
      duration("ageing", type.ageing, "A job that has been due this long goes ahead of all others. By default 0: off."),
      duration("lease", type.lease,
               "How long a silent node keeps its jobs, from 100ms to 1d. It is renewed while the handler runs."),
      count("batch_size", type.batch_size, "The most jobs in one claim or completion, up to 100,000."),
  };
  return std::move(members) + shared_settings(draft);
}

Result<JobType> read_type(const Node& node) {
  if (const Node* handler = node.find("handler"); handler != nullptr && handler->find("table") != nullptr) {
    return handler->find("table")->wrong("`table` is for a pipeline's sink; in a handler, write the INSERT in `sql`");
  }
  JobDraft draft;
  draft.type.name = node.key;
  PAWL_TRY(read_group(node, type_settings(draft), fmt::format("job type \"{}\"", printable(node.key))));
  PAWL_TRY(refuse_twice(node, "handler", shared_settings(draft)));
  draft.type.handler = PAWL_TRY(choose_sink(node, "handler", {"http", "exec", "sql", "each"}, draft.handler));
  if (const Node* own = node.find("retry"); own != nullptr && own->kind != Node::Kind::null) {
    draft.type.retry = draft.retry;
  }
  return std::move(draft.type);
}

}  // namespace

Setting jobs_setting(std::vector<JobType>& types) {
  JobDraft example;
  const auto add = [&types](const Node& node) -> Result<> {
    types.push_back(PAWL_TRY(read_type(node)));
    return {};
  };
  return named("jobs", type_settings(example), add, "The job types that this node serves.");
}

}  // namespace pawl::detail
