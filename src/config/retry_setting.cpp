#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "config/declarations.hpp"
#include "config/scalar.hpp"
#include "core/check.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

std::string without_spaces(std::string text) {
  std::erase_if(text, is_space);
  return text;
}

Result<Duration> read_wait(const Node& node, std::string_view text) {
  std::optional<Duration> wait = parse_iso_duration(text);
  if (!wait) wait = parse_duration(text);
  if (wait && *wait != forever) return *wait;
  const std::string spelled = lower(text);
  const bool months = spelled.starts_with('p') && spelled.find_first_of("ym") < spelled.find('t');
  return node.wrong(fmt::format("`retry`: \"{}\" is not a wait such as 10s or PT5M{}", printable(text, 60),
                                months ? "; months and years have no fixed length, and minutes follow a T" : ""));
}

Retry with_waits(std::vector<Duration> waits) {
  const int attempts = static_cast<int>(waits.size()) + 1;
  return {.attempts = attempts, .gaps = std::move(waits)};
}

// R5/PT5M.
Result<Retry> read_repeats(const Node& node, std::string_view text) {
  const std::size_t slash = text.find('/');
  if (text.substr(1).starts_with('/')) {
    return node.wrong("`retry` needs an end; give the number of attempts after the R, as in R5/PT5M");
  }
  const std::optional<int> attempts = parse_number<int>(std::string{text.substr(1, slash - 1)});
  if (attempts == 0) return node.wrong("`retry`: R counts the first attempt too; for no retry, write {attempts: 1}");
  if (!attempts || slash == std::string_view::npos) {
    return node.wrong(fmt::format("`retry` must give the attempts and the wait between them, as in R5/PT5M, not \"{}\"",
                                  printable(text, 60)));
  }
  const Duration wait = PAWL_TRY(read_wait(node, text.substr(slash + 1)));
  return Retry{.attempts = *attempts, .gaps = {wait}};
}

Result<Retry> read_text(const Node& node) {
  const std::string text = without_spaces(node.text);
  if (text.empty() || parse_number<int>(text)) {
    return node.wrong("`retry` needs more than a number; write {attempts: 5}, R5/PT5M, or waits such as [10s, 1m]");
  }
  if (same_letters(text.substr(0, 1), "r")) return read_repeats(node, text);
  std::vector<Duration> waits;
  for (const auto part : std::views::split(text, ',')) {
    waits.push_back(PAWL_TRY(read_wait(node, std::string_view{part.begin(), part.end()})));
  }
  return with_waits(std::move(waits));
}

Result<Retry> read_list(const Node& node) {
  std::vector<Duration> waits;
  for (const Node& item : node.children) {
    if (item.kind != Node::Kind::scalar) return node.wrong("`retry` as a list holds waits, such as [10s, 1m, PT1H]");
    waits.push_back(PAWL_TRY(read_wait(item, without_spaces(item.text))));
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
