#include "store/postgres/session.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "store/postgres/round_trip.hpp"
#include "store/postgres/stalls.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

// Without the first, a frozen node would keep its locks for ever, and without those of TCP, one that is cut off would
// keep its sessions for two hours. Without the last, which servers before version 14 and on Windows refuse, a killed
// node's statement would keep its locks until it ends.
constexpr const char* session_settings = R"(
  SET idle_in_transaction_session_timeout = '10s';
  SET tcp_keepalives_idle = 10;
  SET tcp_keepalives_interval = 5;
  SET tcp_keepalives_count = 4;
  SET tcp_user_timeout = '30s';
  SET lock_timeout = {};
  SET client_encoding = 'UTF8';
  SET TimeZone = 'UTC';
  SET DateStyle = 'ISO';
  SET jit = off;
  DO $$ BEGIN SET client_connection_check_interval = '2s';
  EXCEPTION WHEN undefined_object OR invalid_parameter_value THEN NULL; END $$;
)";

}  // namespace

void Session::close() {
  connection_.reset();
  deferred_.clear();
  prepared_ = {};
  const std::scoped_lock lock{socket_mutex_};
  if (socket_ >= 0) ::close(std::exchange(socket_, -1));
}

void Session::interrupt() {
  const std::scoped_lock lock{socket_mutex_};
  interrupted_ = true;
  if (socket_ >= 0) shutdown(socket_, SHUT_RDWR);
}

Result<> Session::open() {
  if (connection_) return {};
  if (!Owned<PQconninfoOption, PQconninfoFree>{PQconninfoParse(options_.address.c_str(), nullptr)}) {
    // libpq's own message would quote the password.
    return fatal(
        "`store` is not a valid URL; write postgresql://user:password@host:port/database, with %XX for special "
        "characters");
  }
  // Defaults, which the address overrides because it comes last.
  const std::array<const char*, 7> keys{"fallback_application_name",
                                        "connect_timeout",
                                        "keepalives_idle",
                                        "keepalives_interval",
                                        "tcp_user_timeout",
                                        "dbname",
                                        nullptr};
  const std::array<const char*, 7> values{"pawl", "5", "10", "5", "30000", options_.address.c_str(), nullptr};
  connection_.reset(PQconnectdbParams(keys.data(), values.data(), 1));
  PQsetNoticeProcessor(handle(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
  {
    const std::scoped_lock lock{socket_mutex_};
    socket_ = fcntl(PQsocket(handle()), F_DUPFD_CLOEXEC, 0);  // libpq may close its own at any time.
    if (interrupted_) shutdown(socket_, SHUT_RDWR);
  }
  const auto patience = std::max<std::int64_t>(1, options_.patience / std::chrono::milliseconds{1});
  const Result<Table> ready = PQstatus(handle()) == CONNECTION_OK
                                  ? execute(fmt::format(fmt::runtime(session_settings), patience) + mark_session)
                                  : Failure{error_of({})};
  if (ready) return {};
  close();
  return Failure{ready.error()};
}

Error Session::error_of(const PgResult& result) {
  const char* state = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
  if (state != nullptr && std::string_view{state} == "25006") {
    if (read_only_) return read_only_refused().error();
    saw_read_only_ = true;
  }
  return postgres_error(handle(), result);
}

Result<Table> Session::execute(const std::string& sql) { return concluded(PgResult{PQexec(handle(), sql.c_str())}); }

Result<Table> Session::concluded(const PgResult& result) {
  if (succeeded(result)) return to_table(result);
  const Error error = error_of(result);
  if (PQpipelineStatus(handle()) != PQ_PIPELINE_OFF) close();
  return Failure{error};
}

PgResult Session::send(const std::string& sql, const PgParameters& parameters) {
  return round_trip(handle(), take_deferred(),
                    [&] {
                      PQsendQueryParams(handle(), sql.c_str(), parameters.count(), nullptr, parameters.values(),
                                        nullptr, nullptr, 0);
                      return 1;
                    })
      .result;
}

Result<> Session::send_deferred() {
  if (!deferred_.empty()) PAWL_TRY(concluded(send("")));
  return {};
}

}  // namespace pawl::detail
