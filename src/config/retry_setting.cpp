#include <fmt/core.h>

#include <algorithm>

#include "config/declarations.hpp"
#include "config/scalar.hpp"
#include "core/check.hpp"
#include "core/retry_cycle.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

template <class T>
Result<T> located(const Node& node, Result<T> result) {
  return result ? std::move(result) : node.wrong("`retry`" + result.error().message);
}

Result<Retry> read_text(const Node& node) { return located(node, parse_retry_cycle(node.text)); }

Result<Retry> read_list(const Node& node) {
  std::vector<Duration> waits;
  for (const Node& item : node.children) {
    if (item.kind != Node::Kind::scalar) return node.wrong("`retry` as a list holds waits, such as [10s, 1m, PT1H]");
    waits.push_back(PAWL_TRY(located(item, parse_retry_wait(item.text))));
  }
  return with_waits(std::move(waits));
}

Setting topics_of(Retry& retry) {
  return {.name = "topics",
          .doc =
              "For a pipeline that reads a topic and calls a handler: a record waits in a retry topic for each of "
              "these times, and its key goes on without it. By default one attempt follows each.",
          .type = "waits",
          .schema = R"("type":["string","array"],"items":{"type":["string","integer"]})",
          .read = [&retry](const Node& node) -> Result<> {
            if (node.kind != Node::Kind::list && !parse_duration(node.text))
              return node.wrong("`retry.topics` must be a list of waits, such as [1m, 10m, 1h]");
            retry.gaps = PAWL_TRY(node.kind == Node::Kind::list ? read_list(node) : read_text(node)).gaps;
            retry.topics = true;
            return {};
          }};
}

Result<> finish_topics(const Node& node, Retry& retry) {
  if (!retry.topics) return {};
  for (const char* key : {"delay", "max_delay"}) {
    if (const Node* extra = node.find(key))
      return extra->wrong(fmt::format("`topics` gives the waits, so `{}` has no use", key));
  }
  if (node.find("attempts") == nullptr) retry.attempts = with_waits(retry.gaps).attempts;
  return {};
}

}  // namespace

Setting retry_setting(Retry& retry, std::string doc) {
  Setting setting =
      group("retry",
            {count("attempts", retry.attempts, "Tries in all, before a record is a dead letter, or a job an incident."),
             duration("delay", retry.delay, "The first wait. It doubles, with ±20% of jitter."),
             duration("max_delay", retry.max_delay, "Where the doubling ends."), topics_of(retry)},
            std::move(doc));
  setting.type = "map, `R5/PT5M` or waits";
  setting.schema = R"("type":["string","array"],"items":{"type":["string","integer"]})";
  setting.read = [&retry, read_map = setting.read](const Node& node) -> Result<> {
    if (node.kind != Node::Kind::scalar && node.kind != Node::Kind::list) {
      PAWL_TRY(read_map(node));
      return finish_topics(node, retry);
    }
    retry = PAWL_TRY(node.kind == Node::Kind::list ? read_list(node) : read_text(node));
    return {};
  };
  return setting;
}

}  // namespace pawl::detail
