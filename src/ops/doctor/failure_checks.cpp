// What waits for an operator.

#include <fmt/core.h>

#include "core/text.hpp"
#include "ops/doctor/examination.hpp"
#include "ops/work/dead_letter_actions.hpp"

namespace pawl::detail {
namespace {

void report_cause(Examination& examination, const CauseGroup& group, bool jobs) {
  const std::string choice =
      fmt::format("{} {} --cause {}", jobs ? "--type" : "--pipeline", shell_word(group.owner), shell_word(group.cause));
  examination.report(
      {.check = jobs ? "out_of_attempts" : "dead_letters",
       .severity = Severity::warning,
       .subject = jobs ? queue_of(group.owner) : group.owner,
       .summary = fmt::format("{}: {}", counted(group.count, jobs ? "incident" : "dead letter"), group.cause),
       .evidence = {fmt::format("the first failed {}, and the last {}", examination.when(group.first_failure),
                                examination.when(group.last_failure)),
                    group.queued > 0 ? grouped(group.queued) + " queued for replay" : "",
                    "mend the cause first; a staged retry halts if it is not mended"},
       .next = fmt::format("pawl {} {} --staged", jobs ? "incident retry" : "dlq replay", choice)});
}

}  // namespace

Result<> examine_failures(Examination& examination) {
  for (const SetAside what : {SetAside::incidents, SetAside::dead_letters}) {
    for (const CauseGroup& group : PAWL_TRY(read_causes(examination.desk, what)))
      report_cause(examination, group, what == SetAside::incidents);
  }
  for (const auto& [retry, held_back] : examination.status.staged) {
    if (retry.running()) continue;
    examination.report({.check = "retry_halted",
                        .severity = Severity::warning,
                        .subject = fmt::format("staged retry {}", retry.id),
                        .summary = fmt::format("`{}` has halted, with {} held back", retry.action, grouped(held_back)),
                        .evidence = {retry.reason, "it chose: " + retry.selection},
                        .next = retry.action.starts_with("dlq") ? "pawl dlq causes" : "pawl incident causes"});
  }
  return {};
}

}  // namespace pawl::detail
