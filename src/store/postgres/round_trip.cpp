#include "store/postgres/round_trip.hpp"

namespace pawl::detail {

NumberedResult round_trip(PGconn* connection, std::span<const std::string> before,
                          const std::function<std::size_t()>& send, std::size_t wanted) {
  PQenterPipelineMode(connection);
  for (const std::string& sql : before)
    PQsendQueryParams(connection, sql.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0);
  const std::size_t count = send();
  PQpipelineSync(connection);

  const auto next_result = [connection] {
    PgResult result{PQgetResult(connection)};
    PQclear(PQgetResult(connection));
    return result;
  };
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (PgResult result = next_result(); !succeeded(result)) return {.result = std::move(result)};
  }
  NumberedResult outcome{.result = PgResult{count == 0 ? PQmakeEmptyPGresult(connection, PGRES_EMPTY_QUERY) : nullptr}};
  bool failed = false;
  for (std::size_t i = 0; i < count; ++i) {
    PgResult result = next_result();
    if (failed) continue;
    failed = !succeeded(result);
    if (failed || i == wanted) outcome = {.result = std::move(result), .number = i};
  }
  const PgResult sync{PQgetResult(connection)};
  if (PQresultStatus(sync.get()) != PGRES_PIPELINE_SYNC || PQexitPipelineMode(connection) != 1) return {};
  return outcome;
}

}  // namespace pawl::detail
