#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <type_traits>

#include <pawl/engine.hpp>

#include "engine/logs.hpp"
#include "io/system.hpp"
#include "state/audit.hpp"
#include "state/migrations.hpp"
#include "state/persist.hpp"

namespace pawl::detail {

// What an operator works with: the settings, and a connection to their store. It is safe beside a running Pawl.
class Desk {
 public:
  // `patience` is how long it waits for a lock.
  Desk(Settings settings, Actor actor, Duration patience = std::chrono::seconds{15});
  // Within a process that has the store open, whose writers must all take their turns through it.
  Desk(Settings settings, std::shared_ptr<Store> store);

  void act_as(Actor actor) { actor_ = std::move(actor); }

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Actor& actor() const { return actor_; }
  [[nodiscard]] Store& store() { return *store_; }
  [[nodiscard]] Connection& connection() { return *connection_; }
  // Null if the settings have no such pipeline.
  [[nodiscard]] const Pipeline* find(const std::string& name) const;
  [[nodiscard]] Failure unknown_pipeline(const std::string& name) const;

  // Runs `work` in a transaction on an up-to-date store, and again if it loses a deadlock.
  template <class Work>
  [[nodiscard]] std::invoke_result_t<Work, Tx&> transact(Access access, const Work& work) {
    PAWL_TRY(prepare());
    return persist(*connection_, access, work);
  }

  // The same for a change to a database view, which gives way to readers: it is tried again for as long as `wait`.
  template <class Work>
  [[nodiscard]] std::invoke_result_t<Work, Tx&> insist(Duration wait, const Work& work) {
    PAWL_TRY(prepare());
    for (const Instant deadline = after(steady_clock().now(), wait);; std::this_thread::sleep_for(retry_pause)) {
      auto result = detail::transact(*connection_, Access::write, work);
      if (result || result.error().kind != Error::Kind::lock_conflict) return result;
      if (steady_clock().now() >= deadline) return kept_waiting(result.error(), wait);
    }
  }

  static constexpr Duration usual_wait = std::chrono::seconds{10};

 private:
  static constexpr Duration retry_pause = std::chrono::milliseconds{200};
  [[nodiscard]] static Failure kept_waiting(const Error& cause, Duration wait);
  [[nodiscard]] Result<> prepare();

  Settings settings_;
  Actor actor_;
  std::shared_ptr<Store> store_;
  std::unique_ptr<Connection> connection_;
  Duration stays_prepared_{};  // A server does not look at the store's version for every request.
  Instant prepared_until_{};
};

// Says that there is no such thing, and what there is.
[[nodiscard]] Failure unknown_name(std::string_view noun, std::string_view name, std::span<const std::string> known);

[[nodiscard]] Result<Table> read_audit(Desk& desk, std::int64_t limit, std::int64_t below_id = INT64_MAX);
// An audit entry by itself, for what is done outside the store's transactions.
[[nodiscard]] Result<> audit_afterwards(Desk& desk, const Deed& deed);

// Runs one statement of the user's, which can only read.
[[nodiscard]] Result<Table> read_store(Desk& desk, const std::string& sql);

}  // namespace pawl::detail
