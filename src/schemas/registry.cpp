#include "schemas/registry.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include <pawl/value.hpp>

#include "core/check.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t registry_answer_max = std::size_t{16} << 20U;
constexpr std::size_t schemas_kept = 10'000;

std::string in_url(const std::string& text) {
  const Owned<char, curl_free> escaped{curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size()))};
  return escaped.get();
}

std::size_t keep_answer(char* bytes, std::size_t /*size*/, std::size_t count, void* body) {
  return static_cast<std::string*>(body)->append(bytes, count).size() > registry_answer_max ? 0 : count;
}

std::int64_t number_at(const JsonTree& tree, std::string_view member) { return Value{tree[member].text}.integer(); }

}  // namespace

Registry::Registry(SchemaRegistry options, std::filesystem::path directory)
    : options_{std::move(options)}, directory_{std::move(directory)} {
  while (options_.url.ends_with('/')) options_.url.pop_back();
}

Result<Registry::Answer> Registry::ask(const std::string& path, const std::string& body) const {
  const Owned<CURL, curl_easy_cleanup> handle{curl_easy_init()};
  const auto set = [&handle](CURLoption option, auto value) { curl_easy_setopt(handle.get(), option, value); };
  const auto set_file = [&](CURLoption option, const std::string& file) {
    if (!file.empty()) set(option, (directory_ / file).c_str());
  };
  const Owned<curl_slist, curl_slist_free_all> headers{
      curl_slist_append(nullptr, "Content-Type: application/vnd.schemaregistry.v1+json")};
  std::string text;
  set(CURLOPT_URL, (options_.url + path).c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TIMEOUT, 10L);
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_WRITEFUNCTION, &keep_answer);
  set(CURLOPT_WRITEDATA, &text);
  if (!body.empty()) set(CURLOPT_POSTFIELDS, body.c_str());
  if (!options_.user.empty()) set(CURLOPT_USERNAME, options_.user.c_str());
  if (!options_.user.empty()) set(CURLOPT_PASSWORD, options_.password.c_str());
  if (!options_.token.empty()) set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
  if (!options_.token.empty()) set(CURLOPT_XOAUTH2_BEARER, options_.token.c_str());
  set_file(CURLOPT_CAINFO, options_.tls.ca);
  set_file(CURLOPT_SSLCERT, options_.tls.certificate);
  set_file(CURLOPT_SSLKEY, options_.tls.key);
  set(CURLOPT_KEYPASSWD, "");
  if (const CURLcode code = curl_easy_perform(handle.get()); code != CURLE_OK)
    return unavailable(fmt::format("the schema registry: {}", curl_easy_strerror(code)));

  Answer answer{.body = JsonTree::parse(text).value_or(JsonTree{})};
  curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &answer.status);
  // A wrong URL is a 404 too, but has none of the registry's own codes, and must not make dead letters.
  const bool sound = answer.status == 200   ? answer.body.kind == JsonTree::Kind::object
                     : answer.status == 404 ? number_at(answer.body, "error_code") > 40'400
                                            : answer.status == 409 || answer.status == 422;
  if (sound) return answer;
  const bool refused = answer.status == 401 || answer.status == 403;
  return unavailable(fmt::format("the schema registry answered {}{}", answer.status,
                                 refused               ? "; check its `user`, `password` or `token`"
                                 : answer.status < 500 ? ", but not as a registry does; check its `url`"
                                                       : ""));
}

Result<SchemaText> Registry::with_references(const JsonTree& entry, int& fetches_left) const {
  if (entry["schema"].kind != JsonTree::Kind::string)
    return unavailable("the schema registry answered with no schema; check its `url`");
  const std::string& type = entry["schemaType"].text;
  SchemaText schema{.format = type == "PROTOBUF" ? Format::protobuf
                              : type == "JSON"   ? Format::json
                                                 : Format::avro,
                    .text = entry["schema"].text};
  for (const JsonTree& reference : entry["references"].children) {
    if (--fetches_left < 0) return reject("its schema has too many references");
    const std::string& subject = reference["subject"].text;
    const Answer answer = PAWL_TRY(
        ask(fmt::format("/subjects/{}/versions/{}?deleted=true", in_url(subject), number_at(reference, "version"))));
    if (answer.status != 200)
      return reject(fmt::format("its schema refers to \"{}\", which the registry lacks", printable(subject)));
    schema.references.push_back(PAWL_TRY(with_references(answer.body, fetches_left)));
    schema.references.back().name = reference["name"].text;
  }
  return schema;
}

Result<std::shared_ptr<const SchemaText>> Registry::find(const std::string& id) {
  const std::scoped_lock lock{mutex_};
  const auto known = known_.find(id);
  if (known != known_.end() && (known->second.schema || std::chrono::steady_clock::now() < known->second.until))
    return known->second.schema;
  const auto schema = [&]() -> Result<std::shared_ptr<const SchemaText>> {
    const Answer answer = PAWL_TRY(ask("/schemas/" + id));
    if (answer.status != 200) return reject("the registry has no schema with the id " + id.substr(id.find('/') + 1));
    int fetches_left = schema_references_max;
    return std::make_shared<const SchemaText>(PAWL_TRY(with_references(answer.body, fetches_left)));
  }();
  // Even an outage is, for a moment, since every batch that was read ahead would wait for it in turn.
  const bool down = !schema && schema.error().outcome == Outcome::unavailable;
  if (known_.size() >= schemas_kept) known_.clear();
  known_.insert_or_assign(id, Known{.schema = schema, .until = std::chrono::steady_clock::now() + (down ? 200ms : 5s)});
  return schema;
}

Result<RegisteredSchema> Registry::latest(const std::string& subject) {
  const Answer answer = PAWL_TRY(ask(fmt::format("/subjects/{}/versions/latest", in_url(subject))));
  if (answer.status != 200) {
    return fatal(fmt::format("the registry has no subject \"{}\"; register a schema, or give one in `schema`",
                             printable(subject)));
  }
  int fetches_left = schema_references_max;
  return RegisteredSchema{.id = number_at(answer.body, "id"),
                          .schema = PAWL_TRY(with_references(answer.body, fetches_left))};
}

Result<> Registry::require_compatible(const std::string& subject, const std::string& request) const {
  const Answer answer =
      PAWL_TRY(ask(fmt::format("/compatibility/subjects/{}/versions/latest?verbose=true", in_url(subject)), request));
  if (answer.status != 200 || answer.body["is_compatible"].text == "true") return {};
  const JsonTree& reasons = answer.body["messages"];
  return fatal(
      fmt::format("the schema is not compatible with the latest of the subject \"{}\", so nothing was published{}",
                  printable(subject), reasons.children.empty() ? "" : ": " + printable(reasons.json(), 1000)));
}

Result<RegisteredSchema> Registry::publish(const std::string& subject, const SchemaText& schema, bool registers) {
  std::vector<std::string> references;
  for (const SchemaText& reference : schema.references) {
    const std::int64_t version = PAWL_TRY(publish(reference.name, reference, registers)).version;
    references.push_back(
        JsonObject{}.add("name", reference.name).add("subject", reference.name).add("version", version).text());
  }
  JsonObject entry;
  entry.add("schema", schema.text).add_json("references", json_array(references));
  entry.add("schemaType", schema.format == Format::avro ? "AVRO" : schema.format == Format::json ? "JSON" : "PROTOBUF");
  const std::string path = "/subjects/" + in_url(subject);
  Answer answer = PAWL_TRY(ask(path, entry.text()));
  if (answer.status == 404 && !registers) {
    return fatal(
        fmt::format("the subject \"{}\" does not have this schema, and `register` is false", printable(subject)));
  }
  if (answer.status == 404) {
    PAWL_TRY(require_compatible(subject, entry.text()));
    answer = PAWL_TRY(ask(path + "/versions", entry.text()));
    if (answer.status == 200) answer = PAWL_TRY(ask(path, entry.text()));  // Only this tells the version.
  }
  if (answer.status != 200 || number_at(answer.body, "id") <= 0) {
    return fatal(fmt::format("the registry refused the schema for the subject \"{}\": {}", printable(subject),
                             printable(answer.body["message"].text, 1000)));
  }
  return RegisteredSchema{
      .id = number_at(answer.body, "id"), .version = number_at(answer.body, "version"), .schema = schema};
}

}  // namespace pawl::detail
