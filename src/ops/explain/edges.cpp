#include "ops/explain/edges.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/lookups.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "handlers/handlers.hpp"
#include "schemas/schema_text.hpp"
#include "sources/table/lookback.hpp"
#include "store/store.hpp"

namespace pawl::detail {
namespace {

std::string& fact_about(Explanation& explanation, const std::string& topic) {
  const auto found = std::ranges::find(explanation.facts, topic, [](const auto& fact) { return fact.first; });
  return found != explanation.facts.end() ? found->second : explanation.facts.emplace_back(topic, "").second;
}

void explain_webhook(const Settings& settings, const Pipeline& pipeline, const WebhookSource& source,
                     Explanation& explanation) {
  const Listen& listen = webhook_port(settings);
  const WebhookVerification& verify = source.verify;
  fact_about(explanation, "source") =
      fmt::format("POSTs to http{}://{}{}{}", listen.tls.key.empty() ? "" : "s", listen.address, source.path,
                  !verify.hmac_sha256.empty() ? ", signed in " + verify.header
                  : verify.bearer.empty()     ? ""
                                              : ", with a token");
  fact_about(explanation, "guarantee") =
      fmt::format("at least once: the 200 follows the commit, and a sender that misses it sends again{}",
                  pipeline.dedupe.empty() ? "" : ". `dedupe` then applies it only once");
  fact_about(explanation, "order") = "as the requests arrive at each node";
  if (verify.hmac_sha256.empty() && verify.bearer.empty())
    explanation.warnings.emplace_back("it has no `verify`, so anybody who can reach the port may send");
}

void explain_table(const TableSource& source, Explanation& explanation) {
  fact_about(explanation, "source") =
      fmt::format("the new and changed rows of the table {} in {}, looked for every {}", source.table,
                  source.database.empty() ? "the store" : masked(source.database), duration_text(source.poll));
  fact_about(explanation, "order") = fmt::format("by {}, except for rows that commit late", join(source.cursor));
  fact_about(explanation, "not seen") = fmt::format(
      "deletes; transactions longer than the lookback ({}); changes that leave the cursor as it was; all but the last "
      "change between two looks",
      lookback_text(source));
}

std::string describe_schema(const Settings& settings, Format given, const Schema& schema) {
  const bool registered = uses_registry(settings, schema);
  return fmt::format("{}{}{}", format_name(format_of(given, schema)), schema.file.empty() ? "" : " by " + schema.file,
                     registered ? ", with the ids of the registry at " + masked_url(settings.schema_registry.url) : "");
}

}  // namespace

void explain_edges(const Settings& settings, const Pipeline& pipeline, Explanation& explanation) {
  const auto* file = std::get_if<FileSink>(&pipeline.sink);
  if (const auto* source = std::get_if<WebhookSource>(&pipeline.source)) {
    explain_webhook(settings, pipeline, *source, explanation);
  } else if (file != nullptr) {
    if (file->file == "-")
      fact_about(explanation, "guarantee") = "at least once: a crash prints the latest lines again";
    if (file->file != "-") {
      fact_about(explanation, "nodes") =
          "one, on the host of the file; after a crash it cuts off what had not committed";
    }
  }
  if (const auto* source = std::get_if<TableSource>(&pipeline.source)) explain_table(*source, explanation);
  const Decoding& decoding = pipeline.decoding;
  if (is_binary(decoding.format) || !decoding.schema.file.empty())
    fact_about(explanation, "reads") = describe_schema(settings, decoding.format, decoding.schema);
  const auto* topic = std::get_if<TopicSink>(&pipeline.sink);
  if (topic != nullptr && publishes_with_schema(*topic))
    fact_about(explanation, "writes") = describe_schema(settings, topic->format, topic->schema);
}

}  // namespace pawl::detail
