#include <fmt/core.h>

#include "core/text.hpp"
#include "engine/assembly.hpp"
#include "ops/doctor/examination.hpp"
#include "store/sqlite/files.hpp"

namespace pawl::detail {
namespace {

// A session's query is left out, since it may quote anybody's data.
std::string look_at_session(const Settings& settings, std::int64_t pid) {
  return fmt::format(
      "psql {} -c 'SELECT state, xact_start, query FROM pg_stat_activity WHERE pid = {}'  # pg_terminate_backend({}) "
      "ends it",
      shell_word(masked(settings.store)), pid, pid);
}

Result<> examine_sqlite_lock(Examination& examination) {
  const Result<Tx> turn = Tx::begin(examination.desk.connection(), Access::write);
  if (turn) return {};
  PAWL_TRY(examination.ask("SELECT count(*) FROM sqlite_schema"));
  const std::string file = store_address(examination.desk.settings());
  const std::optional<std::int64_t> writer = sqlite_writer(file);
  examination.report(
      {.check = "database_blocked",
       .subject = "the store",
       .summary = "it can be read but not written, so nothing commits",
       .evidence = {turn.error().text(), writer ? fmt::format("process {} has a write transaction open", *writer) : ""},
       .next = writer ? fmt::format("ps -o pid,etime,args -p {}", *writer) : "fuser -v " + shell_word(file)});
  return {};
}

Result<> examine_postgres_locks(Examination& examination) {
  const Table blockers = PAWL_TRY(examination.ask(R"(
    SELECT holder.pid, holder.application_name, holder.state, count(*),
           CAST(extract(epoch FROM clock_timestamp() - min(holder.xact_start)) * 1000000 AS bigint)
    FROM pg_stat_activity AS waiter JOIN pg_stat_activity AS holder ON holder.pid = ANY (pg_blocking_pids(waiter.pid))
    WHERE waiter.datname = current_database() AND waiter.wait_event_type = 'Lock'
      AND cardinality(pg_blocking_pids(holder.pid)) = 0
      AND coalesce(holder.xact_start < clock_timestamp() - interval '2 s', true)
    GROUP BY 1, 2, 3)"));
  for (const Values& row : blockers.rows) {
    examination.report(
        {.check = "database_blocked",
         .subject = "the store",
         .summary = fmt::format("process {} holds a lock that {} waiting for", row[0].integer(),
                                counted(row[3].integer(), "session") + (row[3].integer() == 1 ? " is" : " are")),
         .evidence = {fmt::format("its application is \"{}\"", row[1].text()),
                      row[4].is_null() ? ""
                                       : fmt::format("it is {}, in a transaction that began {} ago", row[2].text(),
                                                     duration_text(Duration{row[4].integer()}))},
         .next = look_at_session(examination.desk.settings(), row[0].integer())});
  }
  return {};
}

}  // namespace

Result<> examine_store(Examination& examination) {
  Desk& desk = examination.desk;
  if (!is_postgres(desk.settings().store)) return examine_sqlite_lock(examination);
  PAWL_TRY(examine_postgres_locks(examination));
  const std::optional<OldestTransaction> oldest =
      PAWL_TRY(transact(desk.connection(), Access::read, oldest_transaction));
  if (!oldest || oldest->age < examination.stall_time) return {};
  examination.report(
      {.check = "old_transaction",
       .severity = Severity::warning,
       .subject = "the store",
       .summary = fmt::format("process {} has had a transaction open for {}", oldest->pid,
                              duration_text(oldest->age.value_or(Duration{}))),
       .evidence = {fmt::format("its application is \"{}\"", oldest->application),
                    "its locks hold, and PostgreSQL keeps every row that has died since, so jobs get slower"},
       .next = look_at_session(desk.settings(), oldest->pid)});
  return {};
}

}  // namespace pawl::detail
