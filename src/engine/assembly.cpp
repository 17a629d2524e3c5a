#include "engine/assembly.hpp"

#include <fmt/core.h>

#include "bpmn/stored/executor.hpp"
#include "codec/decoder.hpp"
#include "config/lookups.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"
#include "engine/edges.hpp"
#include "engine/logs.hpp"
#include "engine/versions.hpp"
#include "handlers/handlers.hpp"
#include "io/system.hpp"
#include "log/headers.hpp"
#include "log/kafka/kafka.hpp"
#include "log/kafka/properties.hpp"
#include "log/metered_producer.hpp"
#include "sinks/handler_sink.hpp"
#include "sinks/sinks.hpp"
#include "sinks/topic_sinks.hpp"
#include "sources/sources.hpp"
#include "sources/webhook/webhooks.hpp"
#include "state/work.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

std::unique_ptr<Source> source_of(const Settings& settings, const Pipeline& pipeline, const World& world, Store& store,
                                  Webhooks* webhooks) {
  if (std::holds_alternative<WebhookSource>(pipeline.source))
    return webhooks != nullptr ? webhooks->add(WebhookRules::of(pipeline), world) : make_closed_webhook();
  if (std::holds_alternative<TableSource>(pipeline.source))
    return make_table_source(table_options(settings, pipeline), world, store);
  if (const auto* leases = std::get_if<Leases>(&pipeline.source)) return make_leased_source(*leases, world);
  if (std::holds_alternative<TopicSource>(pipeline.source))
    return make_topic_source(topic_options(settings, pipeline, store), world, store);
  if (const auto* outbox = std::get_if<OutboxSource>(&pipeline.source))
    return make_outbox_source(*outbox, source_gives_topic(pipeline), pipeline.name, store);
  const auto* file = std::get_if<FileSource>(&pipeline.source);
  if (file == nullptr) return adapt_source(std::get<std::shared_ptr<pawl::Source>>(pipeline.source), pipeline.name);
  if (file->file == "-") return make_pipe_source(standard_input(), ReadOptions::of(pipeline), world);
  return make_file_source(file_options(settings, pipeline, *file), world);
}

using namespace std::chrono_literals;

constexpr std::size_t job_queue_bytes = std::size_t{64} << 20U;

std::unique_ptr<Handler> handler_of(const HandlerSink& sink, const HandlerOptions& options, bool threaded) {
  if (const auto* http = std::get_if<Http>(&sink.call)) return make_http_handler(*http, options);
  if (const auto* exec = std::get_if<Exec>(&sink.call)) return make_exec_handler(*exec, options);
  return make_function_handler(std::get<Function>(sink.call), options, threaded);
}

std::unique_ptr<Sink> calling_sink(const Settings& settings, const Pipeline& pipeline, const Relation& relation,
                                   const World& world, Waker* waker) {
  const auto& sink = std::get<HandlerSink>(pipeline.sink);
  const bool jobs = world.pipeline.starts_with(job_prefix);  // Any of them may be a process's, which takes its result.
  const HandlerOptions options{
      .concurrency = pipeline.concurrency,
      .timeout = sink.timeout.value_or(std::holds_alternative<Http>(sink.call) ? 30s : 10min),
      .wants_results = !sink.on_result.text.empty() || (jobs && std::holds_alternative<Exec>(sink.call)),
      .directory = settings.directory};
  return make_handler_sink(
      {.dispatch = {.relation = relation,
                    .read = ReadOptions::of(pipeline),
                    .with_fields = std::holds_alternative<Function>(sink.call),
                    .concurrency = pipeline.concurrency,
                    .rate = pipeline.rate,
                    .jobs = jobs,
                    .stops = pipeline.on_failure == OnFailure::stop,
                    .grace = waker != nullptr ? 200ms : 0ms,
                    .seed = world.seed + 4,
                    .meter = world.meter},
       .make_handler = [sink, options, waker] { return handler_of(sink, options, waker != nullptr); },
       // A crash costs each claimed job an attempt, so those that have but one are not claimed ahead.
       .spare_max = pipeline.retry.attempts > 1 ? static_cast<std::size_t>(pipeline.batch.size) * 2 : 0,
       .setup = pipeline.setup,
       .on_result = sink.on_result,
       .waker = waker},
      world.clock);
}

// None for the store's log.
ProducerOpener producers_of(const Settings& settings, const Pipeline& pipeline, const World& world) {
  if (!uses_kafka(settings)) return nullptr;
  return [properties = overlaid(settings.kafka, pipeline.kafka),
          meter = world.meter](std::function<void()> wake) -> Result<std::unique_ptr<Producer>> {
    return metered(PAWL_TRY(open_kafka_producer(properties, std::move(wake))), meter->publishing);
  };
}

std::unique_ptr<Sink> topic_sink(const Settings& settings, const Pipeline& pipeline, const Relation& relation,
                                 const World& world, Waker* waker) {
  EventOptions events{.pipeline = pipeline.name,
                      .sink = std::get<TopicSink>(pipeline.sink),
                      .relation = relation,
                      .read = ReadOptions::of(pipeline)};
  if (publishes_with_schema(events.sink))
    events.packing = packing_for(settings, events.sink.format, events.sink.schema, pipeline.limits.nesting);
  if (!uses_kafka(settings)) return make_append_sink(std::move(events), pipeline.setup, world);
  return make_publish_sink({.events = std::move(events),
                            .setup = pipeline.setup,
                            .open = producers_of(settings, pipeline, world),
                            .stops = pipeline.on_failure == OnFailure::stop,
                            .waker = waker});
}

// Without one, {topic} is the record's own. As the whole name, that would have a topic's reader read what it writes.
TopicColumn topic_column_of(const Pipeline& pipeline) {
  const auto* sink = std::get_if<TopicSink>(&pipeline.sink);
  if (sink == nullptr || !sink->topic.contains(topic_mark)) return TopicColumn::unused;
  const bool has_own = std::holds_alternative<OutboxSource>(pipeline.source) ||
                       (std::holds_alternative<TopicSource>(pipeline.source) && sink->topic != topic_mark);
  return has_own ? TopicColumn::optional : TopicColumn::required;
}

// A tombstone has no fields to pass `where` with, and would leave its row behind.
Sql filter_of(const Pipeline& pipeline) {
  const auto* table = std::get_if<TableSink>(&pipeline.sink);
  const bool deletes = table != nullptr && !table->key.empty() && !std::holds_alternative<FileSource>(pipeline.source);
  if (!deletes || pipeline.where.text.empty() || mentions(pipeline.where.text, "_deleted")) return pipeline.where;
  return surround("_deleted OR (", pipeline.where, ")");
}

void add_forwarding(Plan& plan, const Settings& settings, const Pipeline& pipeline, const World& world) {
  const std::vector<Duration> waits = pipeline.retry.topics ? pipeline.retry.gaps : std::vector<Duration>{};
  plan.chore = make_forwarder(world, producers_of(settings, pipeline, world));
  plan.policy.forward_to = [waits, dlq = has_dlq_topic(pipeline)](std::string_view topic, std::optional<int> failures) {
    if (!failures) return dlq ? dead_letter_topic(topic) : "";
    return retry_topic(topic, waits[std::clamp<std::size_t>(*failures, 1, waits.size()) - 1]);
  };
}

std::unique_ptr<Sink> sink_of(const Settings& settings, const Pipeline& pipeline, const Relation& relation,
                              const World& world, Waker* waker) {
  if (std::holds_alternative<TopicSink>(pipeline.sink)) return topic_sink(settings, pipeline, relation, world, waker);
  if (std::holds_alternative<HandlerSink>(pipeline.sink))
    return calling_sink(settings, pipeline, relation, world, waker);
  if (const auto* file = std::get_if<FileSink>(&pipeline.sink)) {
    return make_file_sink({.pipeline = pipeline.name,
                           .sink = *file,
                           .relation = relation,
                           .read = ReadOptions::of(pipeline),
                           .setup = pipeline.setup,
                           .directory = settings.directory});
  }
  if (const auto* table = std::get_if<TableSink>(&pipeline.sink)) {
    const auto* file = std::get_if<FileSource>(&pipeline.source);
    return make_table_sink(*table, relation, pipeline.setup, file != nullptr && file->rewritten == Rewritten::replace);
  }
  if (const auto* message = std::get_if<MessageSink>(&pipeline.sink))
    return make_message_sink(*message, relation, ReadOptions::of(pipeline), pipeline.setup);
  if (const auto* set = std::get_if<SqlSink>(&pipeline.sink)) return make_sql_sink(*set, relation, pipeline.setup);
  if (const auto* each = std::get_if<EachSink>(&pipeline.sink)) return make_each_sink(*each, relation, pipeline.setup);
  return adapt_sink(std::get<std::shared_ptr<pawl::Sink>>(pipeline.sink), relation, pipeline.setup);
}

}  // namespace

std::string store_address(const Settings& settings) {
  if (is_postgres(settings.store) || settings.store == ":memory:") return settings.store;
  const std::string path = (settings.directory / settings.store).lexically_normal();
  return path.starts_with("file:") ? "./" + path : path;  // Which SQLite would take for a URI.
}

std::unique_ptr<Store> open_store(const Settings& settings, Duration patience) {
  return open_store({.address = store_address(settings),
                     .clock = settings.clock.get(),
                     .patience = patience,
                     .shares_sqlite = settings.shares_sqlite});
}

FileOptions file_options(const Settings& settings, const Pipeline& pipeline, const FileSource& source) {
  return {.pipeline = pipeline.name,
          .source = source,
          .read = ReadOptions::of(pipeline),
          .directory = settings.directory,
          .store = store_address(settings)};
}

std::string logic_of(const Pipeline& pipeline) {
  std::string logic = fmt::format("{}|{}|", pipeline.where.text, join(pipeline.dedupe));
  for (const Field& field : pipeline.fields) {
    logic += fmt::format("{},{},{},{},{},{}|", field.name, type_name(field.type), field.from, field.format, field.zone,
                         field.scale.value_or(-1));
  }
  if (const auto* table = std::get_if<TableSink>(&pipeline.sink)) {
    logic += fmt::format("{}|{}|{}|{}", table->table, join(table->key), table->newer, table->delete_when.text);
  }
  if (const auto* set = std::get_if<SqlSink>(&pipeline.sink)) logic += set->sql.text;
  if (const auto* each = std::get_if<EachSink>(&pipeline.sink)) logic += each->each.text;
  if (const auto* handler = std::get_if<HandlerSink>(&pipeline.sink))
    logic += pipeline.transform.text + handler->on_result.text;
  if (const auto* topic = std::get_if<TopicSink>(&pipeline.sink)) logic += pipeline.transform.text + topic->topic;
  std::erase_if(logic, is_space);
  return fmt::format("{:016x}", hash64(logic));
}

Plan make_plan(const Settings& settings, const JobType& type, const World& world, Store& /*store*/, Waker* waker) {
  const Pipeline as_pipeline{.name = world.pipeline,
                             .fields = type.fields,
                             .setup = type.setup,
                             .sink = type.handler,
                             .concurrency = type.concurrency,
                             .rate = type.rate,
                             .batch = {.size = type.batch_size, .queue = job_queue_bytes},
                             .retry = type.retry.value_or(settings.retry)};
  Relation relation = batch_relation(type.fields, {});
  offer(relation, {.name = "id", .type = Type::integer, .origin = Origin::offset});
  offer(relation, {.name = "payload", .origin = Origin::raw});
  const bool calls = std::holds_alternative<HandlerSink>(type.handler);
  const bool built_in = type.name == bpmn_type;
  Queueing queue{.jobs = true,
                 .lease = type.lease,
                 .priorities = type.priority_range,
                 .ageing = type.ageing,
                 .rate = calls ? Rate{} : type.rate};
  for (const JobType& declared : settings.jobs) queue.declared.emplace_back(declared.name, declared.priority);
  return {.policy = {.relation = relation,
                     .calls = calls,
                     .writes = !calls || !std::get<HandlerSink>(type.handler).on_result.text.empty(),
                     .retries_errors = std::holds_alternative<SqlSink>(type.handler) ||
                                       std::holds_alternative<EachSink>(type.handler),
                     .batch = as_pipeline.batch,
                     .retry = as_pipeline.retry,
                     .queue = std::move(queue),
                     .keep = settings.keep,
                     .shutdown_timeout = settings.shutdown_timeout},
          .spare_decoder = type.fields.empty() ? nullptr : make_decoder(ReadOptions::of(as_pipeline)),
          .sink = built_in ? make_deploying_sink(settings.directory, settings.processes)
                           : sink_of(settings, as_pipeline, relation, world, waker),
          .sequel = make_sequel({.delegates = !built_in, .keeps_jobs = settings.keep.jobs > Duration{}}),
          .chore = built_in ? make_instance_pruner(settings.keep.processes) : nullptr};
}

Plan make_plan(const Settings& settings, const Pipeline& pipeline, const World& world, Store& store, Waker* waker,
               Webhooks* webhooks) {
  Relation relation = batch_relation(pipeline.fields, pipeline.dedupe);
  std::ranges::find(relation.columns, Origin::raw, &Column::origin)->binary = pipeline.decoding.format == Format::raw;
  const auto new_decoder = decoders_of(settings, pipeline);
  const auto* table = std::get_if<TableSink>(&pipeline.sink);
  std::unique_ptr<Sink> sink = sink_of(settings, pipeline, relation, world, waker);
  if (pipeline.processor)
    sink = with_processor(pipeline.processor, std::move(sink), relation, pipeline.fields, world.clock);
  std::unique_ptr<Source> source = source_of(settings, pipeline, world, store, webhooks);
  const Sharing sharing = source->traits().sharing;
  const auto* topic = std::get_if<TopicSink>(&pipeline.sink);
  // What leaves the store cannot be fenced, so two nodes that raced would break the order of its keys.
  const bool leaves_store =
      std::holds_alternative<HandlerSink>(pipeline.sink) || (topic != nullptr && uses_kafka(settings));

  Plan plan{.policy = {.relation = relation,
                       .dedupe_memory = pipeline.dedupe_memory,
                       .where = filter_of(pipeline),
                       .transform = pipeline.transform,
                       .topic_column = topic_column_of(pipeline),
                       .overwrite_key = table != nullptr ? relation.pick(table->key) : Columns{},
                       .calls = std::holds_alternative<HandlerSink>(pipeline.sink),
                       .batch = pipeline.batch,
                       .retry = pipeline.retry,
                       .on_failure = pipeline.on_failure,
                       .max_rejected = pipeline.max_rejected,
                       .sharing = sharing == Sharing::race && leaves_store ? Sharing::standby : sharing,
                       .group = group_of(pipeline),
                       .keep = settings.keep,
                       .shutdown_timeout = settings.shutdown_timeout,
                       .logic = logic_of(pipeline)},
            .source = std::move(source),
            .decoder = new_decoder(),
            .spare_decoder = new_decoder(),
            .sink = std::move(sink),
            .create_topics = topic_maker(settings, pipeline, world, store)};
  if (has_database_sink(pipeline) && can_replay(pipeline))
    plan.duty = duty_of(settings, pipeline, plan.source->traits(), world, store);
  // Also with no such topics, since earlier settings may have left rows on their way.
  if (std::holds_alternative<TopicSource>(pipeline.source)) add_forwarding(plan, settings, pipeline, world);
  return plan;
}

}  // namespace pawl::detail
