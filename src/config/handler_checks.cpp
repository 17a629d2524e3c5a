#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "config/checker.hpp"
#include "handlers/handlers.hpp"

namespace pawl::detail {
namespace {

// One part is added at a time, so that a mistake is put on the line of its own key.
void check_request(Checker& checker, const Http& http, const std::string& key) {
  Http so_far{.url = http.url};
  const auto check = [&](const char* part) {
    if (const Result<> fine = check_http(so_far); !fine) checker.require(false, {key, part}, fine.error().message);
  };
  check("http");
  so_far.headers = http.headers;
  check("headers");
  so_far.outcomes = http.outcomes;
  check("outcomes");
  so_far = http;
  check("tls");
}

void check_call(Checker& checker, const HandlerSink& sink, const std::string& key) {
  const auto* function = std::get_if<Function>(&sink.call);
  checker.require(sink.call.index() != 0 && (function == nullptr || *function), {key},
                  "the handler has nothing to call; set `call` to an Http, an Exec or a function");
  if (const auto* http = std::get_if<Http>(&sink.call)) check_request(checker, *http, key);
  if (const auto* exec = std::get_if<Exec>(&sink.call)) {
    checker.require(!exec->command.empty() && !exec->command.front().empty(), {key, "exec"},
                    "`exec` needs a program, such as [python3, notice.py]");
    checker.require(std::ranges::none_of(exec->command, [](const std::string& word) { return word.contains('\0'); }),
                    {key, "exec"}, "`exec` cannot hold the character NUL");
  }
  checker.require(!sink.timeout || *sink.timeout > Duration{}, beside_or_in(key, "timeout"),
                  "`timeout` must be above 0; for no limit, write forever");
}

}  // namespace

bool is_given(const AnySink& sink) {
  const auto* own = std::get_if<std::shared_ptr<pawl::Sink>>(&sink);
  return sink.index() != 0 && (own == nullptr || *own);
}

void check_handler(Checker& checker, const AnySink& sink, const std::vector<Field>& fields, const std::string& key) {
  const auto* set = std::get_if<SqlSink>(&sink);
  const auto* each = std::get_if<EachSink>(&sink);
  checker.require(
      (set == nullptr || !trim(set->sql.text).empty()) && (each == nullptr || !trim(each->each.text).empty()), {key},
      fmt::format("the {}'s SQL is empty", key));
  const auto* handler = std::get_if<HandlerSink>(&sink);
  if (handler == nullptr) return;
  check_call(checker, *handler, key);
  for (const Field& field : fields) {
    checker.require(handler->on_result.text.empty() || !same_letters(field.name, "result"), {"fields", field.name},
                    "with `on_result`, the column `result` holds the answer; give the field another name, and put "
                    "this one in `from`");
  }
}

void check_retry(Checker& checker, const Retry& retry) {
  checker.in_range(retry.attempts, 1, 1'000'000, {"retry", "attempts"});
  checker.require(retry.delay >= Duration{} && retry.max_delay >= Duration{}, {"retry"}, "a delay cannot be negative");
  checker.require(std::ranges::all_of(retry.gaps, is_length_of_time), {"retry"},
                  "each wait of `retry` must be a length of time");
}

void check_pace(Checker& checker, int concurrency, const Rate& rate) {
  checker.in_range(concurrency, 1, 4096, {"concurrency"});
  checker.require(std::isfinite(rate.calls) && rate.calls >= 0 && rate.per > Duration{} && rate.per != forever,
                  {"rate"}, "`rate` must be above 0, such as 200/s");
}

}  // namespace pawl::detail
