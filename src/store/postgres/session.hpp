#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "store/postgres/indexed_statements.hpp"
#include "store/postgres/wire.hpp"

namespace pawl::detail {

// libpq's connection, and all that ends with it.
class Session {
 public:
  struct Prepared {
    IndexedStatements indexed{};
    std::optional<std::string> each{};  // The user's statements for each row.
  };

  explicit Session(const StoreOptions& options) : options_{options} {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { close(); }

  // Does nothing if it is open.
  [[nodiscard]] Result<> open();
  void close();
  // As a Connection's.
  void interrupt();

  [[nodiscard]] bool is_open() const { return connection_ != nullptr; }
  [[nodiscard]] PGconn* handle() const { return connection_.get(); }
  [[nodiscard]] Prepared& prepared() { return prepared_; }

  // Any number of statements, ahead of the deferred ones.
  [[nodiscard]] Result<Table> execute(const std::string& sql);
  // One statement, after the deferred ones. The result must be `concluded` if it is a failure.
  [[nodiscard]] PgResult send(const std::string& sql, const PgParameters& parameters = {});
  // Closes it if the failure has left it unusable.
  [[nodiscard]] Result<Table> concluded(const PgResult& result);
  [[nodiscard]] Error error_of(const PgResult& result);

  void defer(std::string_view sql) { deferred_.emplace_back(sql); }
  [[nodiscard]] Result<> send_deferred();
  std::vector<std::string> take_deferred() { return std::exchange(deferred_, {}); }

  // Whether a refusal to write is our own transaction's doing. Otherwise the server has turned read-only.
  void expect_read_only(bool expected) { read_only_ = expected; }
  [[nodiscard]] bool take_turned_read_only() { return std::exchange(saw_read_only_, false); }

 private:
  const StoreOptions& options_;
  Owned<PGconn, PQfinish> connection_;
  Prepared prepared_;
  std::vector<std::string> deferred_;
  bool read_only_ = false;
  bool saw_read_only_ = false;

  std::mutex socket_mutex_;
  int socket_ = -1;
  bool interrupted_ = false;
};

}  // namespace pawl::detail
