#include "config/edge_settings.hpp"

#include "config/scalar.hpp"
#include "core/check.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

// A map that may also be written as the text of its first member.
Setting with_short_form(Setting setting, const std::string& noun) {
  setting.type = noun + " or map";
  setting.schema = R"("type":"string")";
  setting.read = [first = setting.members.front().read, read_map = setting.read](const Node& node) {
    return node.kind == Node::Kind::scalar ? first(node) : read_map(node);
  };
  return setting;
}

Setting plain_flag(std::string name, bool& target, std::string doc) {
  std::optional<bool> unused;
  Setting setting = flag(std::move(name), unused, std::move(doc));
  setting.fallback = target ? "true" : "false";
  setting.read = [&target](const Node& node) -> Result<> {
    std::optional<bool> value;
    PAWL_TRY(flag("", value, "").read(node));
    target = value.value_or(target);
    return {};
  };
  return setting;
}

}  // namespace

// One that is empty, as from a variable that is not set, must not turn the check off.
Setting secret_setting(std::string name, std::string& target, std::string doc) {
  Setting setting = text(std::move(name), target, std::move(doc));
  setting.read = [&target](const Node& node) -> Result<> {
    if (node.kind != Node::Kind::scalar || node.text.empty())
      return node.wrong(fmt::format("`{}` must be text, and not empty", node.key));
    target = node.text;
    return {};
  };
  return setting;
}

Setting listen_setting(std::string name, Listen& listen, std::string doc) {
  return with_short_form(
      group(
          std::move(name),
          {text("address", listen.address, "An IP address and a port, such as `0.0.0.0:7296`."),
           group("tls",
                 {text("certificate", listen.tls.certificate, "A PEM file of the server's certificate and its chain."),
                  text("key", listen.tls.key, "A PEM file of its private key.")},
                 "Serves HTTPS instead of HTTP.")},
          std::move(doc)),
      "address");
}

Group webhook_settings(WebhookSource& source) {
  WebhookVerification& verify = source.verify;
  return {text("webhook", source.path, "A path such as `/github`, to which events are POSTed."),
          group("verify",
                {secret_setting("hmac_sha256", verify.hmac_sha256,
                                "The secret of a signature of the body, in hexadecimal or base64."),
                 secret_setting("bearer", verify.bearer, "Or a token, by default in `Authorization: Bearer`."),
                 text("header", verify.header, "The header that has it. Required with `hmac_sha256`."),
                 text("prefix", verify.prefix, "What stands before it there, such as `sha256=`.")},
                "With `webhook`: how senders prove themselves. Without it, anybody may send.")};
}

Group table_source_settings(TableSource& source) {
  const auto parse_lookback = [](const Node& node) -> std::optional<decltype(source.lookback)> {
    if (const std::optional<std::int64_t> count = parse_number<std::int64_t>(node.text); count >= 0) return *count;
    if (const std::optional<Duration> span = parse_duration(node.text)) return *span;
    return std::nullopt;
  };
  return {text("table", source.table, "A table or view whose new and changed rows are read."),
          names("cursor", source.cursor,
                "With `table`: the columns that rise with each change, such as `[updated_at, id]`. Required."),
          {.name = "lookback",
           .doc = "With `table`: how far behind the newest row one may still commit. A plain number is in the first "
                  "column's own "
                  "units. By default 1m, or 1000 for a counter.",
           .type = "duration or number",
           .schema = R"("type":["string","integer"])",
           .read = scalar(source.lookback, "a duration such as 5m, or a whole number", parse_lookback)},
          text("database", source.database, "With `table`: a SQLite file or a PostgreSQL URL. By default the store."),
          duration("poll", source.poll, "With `table`: how often to look.")};
}

Setting client_tls_setting(Tls& tls, std::string doc) {
  return group("tls",
               {text("ca", tls.ca, "A PEM file of the certificates to trust. By default the system's."),
                text("certificate", tls.certificate, "A PEM file of the client's certificate."),
                text("key", tls.key, "A PEM file of that certificate's private key.")},
               std::move(doc));
}

Setting registry_setting(SchemaRegistry& registry) {
  return with_short_form(
      group("schema_registry",
            {text("url", registry.url, "Of Confluent's API, such as `http://localhost:8081`."),
             text("user", registry.user, "For basic authentication."), text("password", registry.password, "The same."),
             text("token", registry.token, "Or a bearer token."), client_tls_setting(registry.tls, "Certificates.")},
            "With it, Avro, Protobuf and JSON Schema values carry the id of their schema."),
      "URL");
}

Setting format_setting(Format& format, std::string doc) {
  return choice("format", format, {"auto", "json", "jsonl", "csv", "tsv", "avro", "protobuf", "raw", "text"},
                std::move(doc));
}

Setting schema_setting(Schema& schema, bool publishes, std::string doc) {
  Group members{
      text("file", schema.file, "An `.avsc`, a `.proto`, or a JSON Schema."),
      text("message", schema.message, "Of Protobuf: which one. By default the first, or the one that was written."),
      names("references", schema.references, "Of Avro: the files that define the types which it names, in order."),
      plain_flag("registry", schema.registry,
                 "False for values that carry no id, although there is a `schema_registry`.")};
  const Group publishing{
      choice("naming", schema.naming, {"topic", "record", "topic_record"},
             "The subject is `TOPIC-value`, the record's full name, or `TOPIC-NAME`."),
      text("subject", schema.subject, "Or just this one."),
      plain_flag("register", schema.registers, "Whether to register the schema if it is new and compatible.")};
  return with_short_form(group("schema", publishes ? std::move(members) + publishing : members, std::move(doc)),
                         "file");
}

}  // namespace pawl::detail
