#include "cli/staged_command.hpp"

#include <fmt/core.h>

#include <thread>

#include "cli/job_choice.hpp"
#include "cli/output.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

Result<> watch(Desk& desk, StagedProgress& progress) {
  const StagedRetry& retry = progress.retry;
  for (std::int64_t told = 0; retry.running() && progress.attended;) {
    if (retry.stage_size > 0 && std::exchange(told, retry.stage) != retry.stage) {
      fmt::print(stderr, "Stage {}: retrying {}.\n", retry.stage, grouped(retry.stage_size));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
    PAWL_TRY(refresh(desk, progress));
  }
  return {};
}

void print_standing(const StagedProgress& progress) {
  const StagedRetry& retry = progress.retry;
  if (retry.state == "halted") {
    fmt::print("Halted: {}.\nThe other {} were left alone. Once the cause is mended, the same command goes on.\n",
               printable(retry.reason), grouped(progress.held_back));
  } else if (retry.running()) {
    fmt::print("Stage {} has begun, with {} held back. The {} `pawl run` carries it on; see `pawl status`.\n",
               retry.stage, grouped(progress.held_back), progress.attended ? "running" : "next");
  } else {
    fmt::print("Finished: {} retried in {}.\n", grouped(retry.retried), counted(retry.stage, "stage"));
  }
}

}  // namespace

Result<Staging> staging_of(const Invocation& invocation) {
  const StagedArguments& given = invocation.staged;
  Staging staging;
  staging.size = given.size.value_or(staging.size);
  staging.growth = given.growth.value_or(staging.growth);
  staging.percent = given.percent.value_or(staging.percent);
  if (given.pause) staging.pause = PAWL_TRY(duration_in("--pause", *given.pause));
  if (staging.pause > std::chrono::days{365}) return fatal("--pause may be at most 365d");
  if (staging.percent >= 0 && staging.percent <= 100) return staging;
  return fatal("--min-success must be a percentage from 0 to 100");
}

Result<Exit> follow(const Invocation& invocation, Desk& desk, std::optional<StagedProgress> progress) {
  if (progress && !invocation.staged.detach) PAWL_TRY(watch(desk, *progress));
  if (invocation.json) {
    print_json(json_of(progress));
  } else if (progress) {
    print_standing(*progress);
  } else {
    fmt::print("There is nothing to retry.\n");
  }
  return progress && progress->retry.state == "halted" ? Exit::failed : Exit::fine;
}

}  // namespace pawl::detail
