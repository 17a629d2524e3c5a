#include "config/sink_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "config/edge_settings.hpp"
#include "core/check.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

Result<> read_command(const Node& node, std::vector<std::string>& command) {
  if (node.kind == Node::Kind::scalar && std::ranges::any_of(node.text, is_space)) {
    return node.wrong("no shell reads `exec`, so write a list, such as [python3, notice.py]");
  }
  for (const Node& item : node.kind == Node::Kind::list ? std::span{node.children} : std::span{&node, 1}) {
    if (item.kind != Node::Kind::scalar) {
      return node.wrong("`exec` must be a program and its arguments, such as [python3, notice.py]");
    }
    command.push_back(item.text);
  }
  return {};
}

// Not even a name is quoted: with no space after its colon, it holds the value too.
Result<> read_headers(const Node& node, Headers& headers) {
  constexpr std::string_view advice =
      R"(`headers` must be a map of names and text, such as {Authorization: "${TOKEN}"})";
  if (node.kind != Node::Kind::map && node.kind != Node::Kind::null) return node.wrong(advice);
  for (const Node& header : node.children) {
    if (header.kind != Node::Kind::scalar) return header.wrong(advice);
    headers.emplace_back(header.key, header.text);
  }
  return {};
}

Setting outcomes_setting(std::map<std::string, Outcome>& outcomes) {
  static constexpr std::array choices{Outcome::done,        Outcome::ignored, Outcome::retry, Outcome::reject,
                                      Outcome::unavailable, Outcome::snooze,  Outcome::fatal};
  std::vector<std::string> words;
  for (const Outcome outcome : choices) words.emplace_back(to_string(outcome));
  const auto read = [&outcomes, words](const Node& node) -> Result<> {
    if (node.kind != Node::Kind::map && node.kind != Node::Kind::null) {
      return node.wrong("`outcomes` must be a map, such as {404: ignored, 5xx: retry, timeout: unavailable}");
    }
    for (const Node& child : node.children) {
      const auto choose = [&](std::size_t index) { outcomes[lower(child.key)] = choices.at(index); };
      PAWL_TRY(one_of(child.key, words, 0, choose, "").read(child));
    }
    return {};
  };
  return {
      .name = "outcomes",
      .doc = "With `http`: what a status such as `404` or `5xx`, or a `timeout`, means instead: " + join(words) + ".",
      .type = "map",
      .schema = fmt::format(R"("type":["object","null"],"additionalProperties":{{"enum":{}}})", json_strings(words)),
      .read = read};
}

Result<> refuse_other_kinds(const Node& owner, const Node& sink, std::string_view kind) {
  const bool calls = kind == "http" || kind == "exec";
  const std::string other = fmt::format("{}, and this one is `{}`", sink.key, kind);
  if (kind != "table") {
    const std::string why =
        kind != "sql" && kind != "each" ? other : fmt::format("sink; with `{}`, write it in the SQL", kind);
    PAWL_TRY(refuse(sink, {"key", "newer", "delete_when"}, "a `table` " + why));
  }
  if (kind != "http" && kind != "topic") PAWL_TRY(refuse(sink, {"headers"}, "an `http` " + other));
  if (kind != "http") PAWL_TRY(refuse(sink, {"outcomes", "tls"}, "an `http` " + other));
  if (kind != "topic") PAWL_TRY(refuse(sink, {"format", "schema"}, "a `topic` " + other));
  if (kind != "file") PAWL_TRY(refuse(sink, {"rotate"}, "a `file` " + other));
  if (calls) return {};
  for (const Node* node : {&sink, &owner})
    PAWL_TRY(refuse(*node, {"timeout", "on_result"}, "an `http` or `exec` " + other));
  return {};
}

}  // namespace

Result<> refuse(const Node& node, std::initializer_list<std::string_view> keys, std::string_view what) {
  for (const std::string_view key : keys) {
    if (const Node* extra = node.find(key)) return extra->wrong(fmt::format("`{}` is for {}", key, what));
  }
  return {};
}

Result<std::string_view> kind_of(const Node& node, std::vector<std::string> kinds) {
  const std::string wanted = fmt::format("`{}` needs exactly one of `{}` and `{}`", node.key,
                                         join(std::span{kinds}.first(kinds.size() - 1), "`, `"), kinds.back());
  std::erase_if(kinds, [&node](const std::string& kind) { return node.find(kind) == nullptr; });
  if (kinds.size() != 1) return node.wrong(wanted + (kinds.empty() ? "" : ", but has " + join(kinds, " and ")));
  return node.find(kinds.front())->key;
}

Group table_settings(SinkDraft& draft) {
  return {
      text("table", draft.table.table, "Creates this table from the fields, adds the columns it lacks, and appends."),
      names("key", draft.table.key, "With `table`: upserts by these fields. The later record wins."),
      text("newer", draft.table.newer, "With `key`: ignores a record whose value of this field is below the row's."),
      sql("delete_when", draft.table.delete_when, "With `key`: a record that meets this condition deletes its row."),
  };
}

Group handler_settings(SinkDraft& draft) {
  Http& http = draft.http;
  return {
      sql("sql", draft.set.sql, "Statements over the relation `batch`, once for each batch."),
      sql("each", draft.each.each, "Statements for each record, in order, with `:field` parameters."),
      text("http", http.url, "A URL that each payload is POSTed to."),
      {.name = "headers",
       .doc = "Sent with every call of `http`, or with every event of a pipeline's `topic`.",
       .type = "map",
       .schema = R"("type":["object","null"],"additionalProperties":{"type":["string","number","boolean"]})",
       .read = [&http](const Node& node) { return read_headers(node, http.headers); }},
      outcomes_setting(http.outcomes),
      client_tls_setting(http.tls, "With `http`: certificates."),
      {.name = "exec",
       .doc = "A program and its arguments, read by no shell. It stays alive, and answers one JSON line with another.",
       .type = "program or list",
       .schema = R"("type":["string","array"],"minItems":1,"items":{"type":["string","number","boolean"]})",
       .read = [&draft](const Node& node) { return read_command(node, draft.exec.command); }},
  };
}

Group call_settings(SinkDraft& draft) {
  return {
      duration("timeout", draft.handler.timeout,
               "How long one call may take. By default 30s for `http`, 10m for `exec`."),
      sql("on_result", draft.handler.on_result,
          "With `http` or `exec`: statements over `batch`, whose column `result` then holds the answers."),
  };
}

Result<AnySink> choose_sink(const Node& owner, std::string_view key, std::vector<std::string> kinds, SinkDraft draft) {
  const Node* sink = owner.find(key);
  if (sink == nullptr) return AnySink{};
  const std::string_view kind = PAWL_TRY(kind_of(*sink, std::move(kinds)));
  PAWL_TRY(refuse_other_kinds(owner, *sink, kind));
  if (kind == "table") return std::move(draft.table);
  if (kind == "sql") return std::move(draft.set);
  if (kind == "each") return std::move(draft.each);
  if (kind == "file") return std::move(draft.file);
  if (kind == "message") return std::move(draft.message);
  if (kind == "topic") {
    draft.topic.headers = std::move(draft.http.headers);
    return std::move(draft.topic);
  }
  if (kind == "http") draft.handler.call = std::move(draft.http);
  if (kind == "exec") draft.handler.call = std::move(draft.exec);
  return std::move(draft.handler);
}

}  // namespace pawl::detail
