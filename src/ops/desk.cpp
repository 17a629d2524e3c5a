#include "ops/desk.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/lookups.hpp"
#include "core/text.hpp"
#include "engine/assembly.hpp"

namespace pawl::detail {

Desk::Desk(Settings settings, std::shared_ptr<Store> store)
    : settings_{std::move(settings)},
      store_{std::move(store)},
      connection_{store_->connect()},
      stays_prepared_{std::chrono::seconds{1}} {}

Desk::Desk(Settings settings, Actor actor, Duration patience)
    : settings_{std::move(settings)},
      actor_{std::move(actor)},
      store_{open_store(settings_, patience)},
      connection_{store_->connect()} {}

Result<> Desk::prepare() {
  const Instant now = steady_clock().now();
  if (now < prepared_until_) return {};
  PAWL_TRY(prepare_store(settings_, *connection_));
  prepared_until_ = now + stays_prepared_;
  return {};
}

const Pipeline* Desk::find(const std::string& name) const { return find_pipeline(settings_, name); }

Failure Desk::unknown_pipeline(const std::string& name) const {
  std::vector<std::string> names;
  std::ranges::transform(settings_.pipelines, std::back_inserter(names), &Pipeline::name);
  return unknown_name("pipeline", name, names);
}

Failure Desk::kept_waiting(const Error& cause, Duration wait) {
  return unavailable(
      fmt::format("nothing was changed, since another transaction, such as a long reader of the view, "
                  "was in the way for {} ({})",
                  duration_text(wait), cause.message));
}

Failure unknown_name(std::string_view noun, std::string_view name, std::span<const std::string> known) {
  std::string hint = did_you_mean(name, known);
  if (hint.empty() && !known.empty()) hint = "; there are " + join(known);
  return missing(fmt::format("{} \"{}\"{}", noun, printable(name), hint));
}

Result<Table> read_audit(Desk& desk, std::int64_t limit, std::int64_t below_id) {
  return desk.transact(Access::read, [&](Tx& tx) { return read_audit(tx, limit, below_id); });
}

Result<> audit_afterwards(Desk& desk, const Deed& deed) {
  return desk.transact(Access::write, [&](Tx& tx) { return audit(tx, desk.actor(), deed); });
}

Result<Table> read_store(Desk& desk, const std::string& sql) {
  return desk.transact(Access::read_only, [&sql](Tx& tx) { return tx.connection().query(sql, {}); });
}

}  // namespace pawl::detail
