#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "codec/csv.hpp"
#include "config/checker.hpp"
#include "config/lookups.hpp"
#include "core/secrets.hpp"
#include "handlers/handlers.hpp"
#include "handlers/header_text.hpp"
#include "io/address.hpp"
#include "io/file.hpp"
#include "log/log.hpp"
#include "schemas/packing.hpp"
#include "store/store.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

void check_listen(Checker& checker, const Listen& listen, const std::string& key) {
  checker.require(listen.tls.certificate.empty() == listen.tls.key.empty(), {key, "tls"},
                  "`tls` needs both a `certificate` and a `key`");
  if (listen.address.empty() && listen.tls.key.empty()) return;
  const Result<ListenAddress> address = ListenAddress::parse(listen.address);
  if (!address) checker.require(false, {key}, fmt::format("`{}`: {}", key, address.error().message));
}

void check_access(Checker& checker, const Settings& settings) {
  const Result<ListenAddress> address = ListenAddress::parse(settings.listen.address);
  checker.require(!address || address->loopback || !settings.admin_token.empty(), {"listen"},
                  "off loopback, `listen` needs an `admin_token`; to take only webhooks from elsewhere, use "
                  "`webhook_listen`");
  for (const auto& [key, token] :
       {std::pair{"admin_token", settings.admin_token}, {"read_token", settings.read_token}}) {
    const bool plain = std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; });
    checker.require(
        token.empty() || (plain && token.size() >= 16), {key},
        fmt::format("`{}` needs 16 or more ASCII characters, and no spaces; try `openssl rand -hex 16`", key));
    keep_secret(token);
  }
  checker.require(
      settings.read_token.empty() || (!settings.admin_token.empty() && settings.read_token != settings.admin_token),
      {"read_token"}, "`read_token` needs an `admin_token` that differs from it");
  checker.require(std::ranges::count(settings.redact, "") == 0, {"redact"}, "`redact` cannot have an empty name");
  checker.require(settings.stall_time > Duration{} && settings.stall_time <= std::chrono::days{365}, {"stall_time"},
                  "`stall_time` must be more than 0, and at most 365d");
}

// Now, or in a later release.
bool is_pawls_path(std::string_view path) {
  const std::string_view first = path.substr(0, path.find('/', 1));
  constexpr std::array taken{"/",        "/api",     "/console.css", "/console.js", "/engine-rest",
                             "/healthz", "/metrics", "/readyz"};
  return std::ranges::count(taken, first) > 0;
}

void check_webhook(Checker& checker, const Settings& settings, const Pipeline& pipeline, const WebhookSource& source) {
  const auto is_plain = [](char c) { return (is_word(c) && c > 0) || std::string_view{"/-.~"}.contains(c); };
  checker.require(
      source.path.starts_with('/') && source.path.size() <= 1000 && std::ranges::all_of(source.path, is_plain),
      {"source", "webhook"}, "`webhook` must be a path such as /github, of letters, digits and / _ - . ~");
  checker.require(!settings.webhook_listen.address.empty() || !settings.listen.address.empty(), {"source", "webhook"},
                  "a webhook needs a port; add `webhook_listen: 127.0.0.1:7296` at the top");
  checker.require(!settings.webhook_listen.address.empty() || !is_pawls_path(source.path), {"source", "webhook"},
                  "on `listen` that path is Pawl's own; choose another, or add a `webhook_listen`");
  const WebhookVerification& verify = source.verify;
  keep_secret(verify.hmac_sha256);
  keep_secret(verify.bearer);
  const bool signs = !verify.hmac_sha256.empty();
  checker.require(signs ? verify.bearer.empty() : !verify.bearer.empty() || (verify.header + verify.prefix).empty(),
                  {"source", "verify"}, "`verify` needs one of `hmac_sha256` and `bearer`");
  checker.require(verify.header.empty() ? !signs && verify.prefix.empty() : is_header_name(verify.header),
                  {"source", "verify"}, "`verify` needs the name of its `header`, such as X-Hub-Signature-256");
  checker.require(pipeline.on_failure != OnFailure::stop, {"on_failure"},
                  "`on_failure: stop` would let any one request stop a webhook");
  for (const Pipeline* earlier = settings.pipelines.data(); earlier != &pipeline; ++earlier) {
    const auto* other = std::get_if<WebhookSource>(&earlier->source);
    checker.require(
        other == nullptr || other->path != source.path, {"source", "webhook"},
        fmt::format("\"{}\" has this path too; have one pipeline publish it to a topic, which any number can read",
                    earlier->name));
  }
}

void check_table_source(Checker& checker, const Pipeline& pipeline, const TableSource& source) {
  checker.require(!source.table.empty(), {"source", "table"}, "`table` needs a name");
  checker.require(!source.cursor.empty(), {"source"}, "reading a table needs a `cursor`, such as [updated_at, id]");
  checker.require(source.poll >= 1ms && source.poll != forever, {"source", "poll"}, "`poll` must be 1ms or more");
  checker.require(is_postgres(source.database) || !source.database.contains("://"), {"source", "database"},
                  "`database` must be the path of a SQLite file, or start with postgresql://");
  const auto* sink = std::get_if<TableSink>(&pipeline.sink);
  checker.require(sink == nullptr || !source.database.empty() || !same_letters(sink->table, source.table),
                  {"sink", "table"}, "it would read what it writes");
}

void check_file_sink(Checker& checker, const Settings& settings, const Pipeline& pipeline, const FileSink& sink) {
  const auto normal = [](const std::string& path) { return std::filesystem::path{path}.lexically_normal(); };
  checker.require(normal(sink.file).has_filename(), {"sink", "file"}, "`file` needs a name");
  checker.require(sink.file != "-" || sink.rotate == 0, {"sink", "rotate"}, "standard output cannot be rotated");
  checker.require(!pipeline.processor, {"sink"}, "a file sink cannot have a `processor`; use `where` or `transform`");
  const auto* source = std::get_if<FileSource>(&pipeline.source);
  checker.require(sink.file == "-" || (normal(sink.file) != normal(settings.store) &&
                                       (source == nullptr || !may_match(source->file, sink.file))),
                  {"sink", "file"}, "it would write to its own input, or to the store");
  for (const Pipeline* earlier = settings.pipelines.data(); earlier != &pipeline && sink.file != "-"; ++earlier) {
    const auto* other = std::get_if<FileSink>(&earlier->sink);
    checker.require(other == nullptr || normal(other->file) != normal(sink.file), {"sink", "file"},
                    fmt::format("\"{}\" writes this file too; give each its own", earlier->name));
  }
}

void check_schema(Checker& checker, const Settings& settings, Format given, const Schema& schema, const Path& path) {
  const Format format = format_of(given, schema);
  const bool registered = uses_registry(settings, schema);
  checker.require(!is_binary(format) || registered || !schema.file.empty(), path,
                  fmt::format("{} needs a `schema`, or a `schema_registry` at the top", format_name(format)));
  checker.require(schema.message.empty() || format == Format::protobuf, path, "`message` is for Protobuf");
  checker.require(schema.references.empty() || format == Format::avro, path,
                  "`references` is for Avro; the others name their files themselves");
  if (schema.file.empty()) return;
  checker.require(is_binary(format) || format <= Format::jsonl, path, "`schema` is for JSON, Avro and Protobuf");
  const Result<SchemaText> loaded =
      PackingOptions{.format = format, .schema = schema, .directory = settings.directory}.load();
  if (!loaded) checker.require(false, path, loaded.error().message);
}

void check_formats(Checker& checker, const Settings& settings, const Pipeline& pipeline) {
  const Decoding& decoding = pipeline.decoding;
  const Format format = format_of(decoding.format, decoding.schema);
  const Path path = beside_or_in("source", "format");
  const bool of_files = std::holds_alternative<FileSource>(pipeline.source);
  const bool of_table = std::holds_alternative<TableSource>(pipeline.source);
  checker.require(!is_binary(format) || !of_files, path,
                  "Avro and Protobuf are read from topics, webhooks and outboxes, and not from files");
  checker.require(!of_table || format <= Format::jsonl, path, "a table's rows have no `format`");
  checker.require(
      !std::holds_alternative<WebhookSource>(pipeline.source) || (format != Format::csv && format != Format::tsv), path,
      "CSV needs a header, which only a file has");
  checker.require(!is_binary(format) || decoding.encoding.empty(), path, "`encoding` is for text");
  checker.require(
      format != Format::raw || std::ranges::all_of(pipeline.fields, reads_header), {"fields"},
      "`format: raw` gives only `_raw` and fields from headers; with `format: text`, a field has the whole value");
  check_schema(checker, settings, decoding.format, decoding.schema, beside_or_in("source", "schema"));

  const auto* sink = std::get_if<TopicSink>(&pipeline.sink);
  if (sink == nullptr) return;
  checker.require(sink->format != Format::csv && sink->format != Format::tsv, {"sink", "format"},
                  "a topic's values cannot be CSV");
  check_schema(checker, settings, sink->format, sink->schema, {"sink", "schema"});
  const bool asks = uses_registry(settings, sink->schema) && publishes_with_schema(*sink);
  const bool by_topic = sink->schema.subject.empty() && sink->schema.naming != SubjectNaming::record;
  checker.require(!asks || !by_topic || !settings.kafka.empty() || !sink->topic.contains(topic_mark), {"sink", "topic"},
                  "in the store's log, {topic} needs a `subject` or `naming: record` in `schema`, since the registry "
                  "is not called inside a transaction");
}

}  // namespace

void check_ports_and_registry(Checker& checker, const Settings& settings) {
  check_listen(checker, settings.listen, "listen");
  check_listen(checker, settings.webhook_listen, "webhook_listen");
  check_access(checker, settings);
  const SchemaRegistry& registry = settings.schema_registry;
  keep_secret(registry.password);
  keep_secret(registry.token);
  if (registry.url.empty() && registry.user.empty() && registry.token.empty()) return;
  const Result<> sound = check_http({.url = registry.url, .tls = registry.tls});
  if (!sound) checker.require(false, {"schema_registry"}, "`schema_registry`: " + sound.error().message);
  checker.require(printable(registry.token, SIZE_MAX) == registry.token, {"schema_registry", "token"},
                  "`token` must be one line");
}

void check_edges(Checker& checker, const Settings& settings, const Pipeline& pipeline) {
  if (const auto* source = std::get_if<WebhookSource>(&pipeline.source))
    check_webhook(checker, settings, pipeline, *source);
  if (const auto* source = std::get_if<TableSource>(&pipeline.source)) check_table_source(checker, pipeline, *source);
  if (const auto* leases = std::get_if<Leases>(&pipeline.source)) {
    checker.require(leases->source && leases->visibility >= 3s && leases->visibility != forever, {"source"},
                    "leases need a `source`, and a `visibility` of 3s or more");
  }
  if (const auto* sink = std::get_if<FileSink>(&pipeline.sink)) check_file_sink(checker, settings, pipeline, *sink);
  check_formats(checker, settings, pipeline);
}

}  // namespace pawl::detail
