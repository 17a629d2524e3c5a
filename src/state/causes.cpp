#include "state/causes.hpp"

#include <fmt/core.h>

#include "core/units.hpp"
#include "state/work.hpp"

namespace pawl::detail {

Result<std::vector<CauseGroup>> read_causes(Tx& tx, SetAside what) {
  const bool jobs = what == SetAside::incidents;
  const Table table = PAWL_TRY(tx.query(fmt::format(R"(
    SELECT pipeline, class, cause, count(*), count(*) FILTER (WHERE state <> 'dead'), min(first_failed_at),
           max(last_failed_at)
    FROM pawl_work WHERE class <> '' AND {} GROUP BY cause, pipeline, class ORDER BY 4 DESC, 1, 3 LIMIT 1000)",
                                                    jobs ? "job = 1 AND state = 'dead'" : "job = 0")));
  std::vector<CauseGroup> groups;
  for (const Values& row : table.rows) {
    groups.push_back({.owner = jobs ? type_of(row[0].text()) : row[0].text(),
                      .failure_class = row[1].text(),
                      .cause = row[2].text(),
                      .count = row[3].integer(),
                      .queued = row[4].integer(),
                      .first_failure = instant_of(row[5].integer()),
                      .last_failure = instant_of(row[6].integer())});
  }
  return groups;
}

}  // namespace pawl::detail
