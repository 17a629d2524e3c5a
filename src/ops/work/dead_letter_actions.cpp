#include "ops/work/dead_letter_actions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "state/pipelines.hpp"

namespace pawl::detail {
namespace {

Result<> require_known(const Desk& desk, Tx& tx, const DeadLetterFilter& filter) {
  if (!filter.pipeline.empty() && desk.find(filter.pipeline) == nullptr &&
      !PAWL_TRY(read_pipeline(tx, printable(filter.pipeline)))) {
    return desk.unknown_pipeline(filter.pipeline);
  }
  for (const std::int64_t id : filter.ids) {
    if (PAWL_TRY(count_dead_letters(tx, {.ids = {id}})) == 0)
      return missing(fmt::format("dead letter {}; see `pawl dlq list`", id));
  }
  return {};
}

Result<std::int64_t> count_known(const Desk& desk, Tx& tx, const DeadLetterFilter& filter) {
  PAWL_TRY(require_known(desk, tx, filter));
  return count_dead_letters(tx, filter);
}

}  // namespace

Result<std::int64_t> count_matching(Desk& desk, const DeadLetterFilter& filter) {
  return desk.transact(Access::read, [&](Tx& tx) { return count_known(desk, tx, filter); });
}

Result<std::vector<DeadLetter>> page_of_dead_letters(Desk& desk, const DeadLetterFilter& filter, const Page& page) {
  return desk.transact(Access::read, [&](Tx& tx) -> Result<std::vector<DeadLetter>> {
    if (page.after_id == 0) PAWL_TRY(require_known(desk, tx, filter));
    return read_dead_letters(tx, filter, page);
  });
}

Result<std::vector<CauseGroup>> read_causes(Desk& desk, SetAside what) {
  return desk.transact(Access::read, [what](Tx& tx) { return read_causes(tx, what); });
}

Result<> visit_dead_letters(Desk& desk, const DeadLetterFilter& filter, bool payloads, std::int64_t limit,
                            const std::function<void(const DeadLetter&)>& visit) {
  const auto read = [&](const Page& page) { return page_of_dead_letters(desk, filter, page); };
  return visit_pages(read, payloads, limit, visit);
}

Result<Replayed> replay_matching(Desk& desk, const DeadLetterFilter& filter) {
  return desk.transact(Access::write, [&](Tx& tx) -> Result<Replayed> {
    const std::int64_t matching = PAWL_TRY(count_known(desk, tx, filter));
    const std::int64_t queued = PAWL_TRY(queue_replay(tx, filter));
    PAWL_TRY(audit(tx, desk.actor(),
                   {.action = "dlq replay", .target = describe(filter), .detail = fmt::format("{} queued", queued)}));
    return Replayed{.queued = queued, .not_replayable = std::max<std::int64_t>(0, matching - queued)};
  });
}

Result<std::int64_t> discard_matching(Desk& desk, const DeadLetterFilter& filter) {
  return desk.transact(Access::write, [&](Tx& tx) -> Result<std::int64_t> {
    PAWL_TRY(require_known(desk, tx, filter));
    const std::int64_t gone = PAWL_TRY(discard_dead_letters(tx, filter));
    PAWL_TRY(audit(tx, desk.actor(),
                   {.action = "dlq discard", .target = describe(filter), .detail = fmt::format("{} discarded", gone)}));
    return gone;
  });
}

}  // namespace pawl::detail
