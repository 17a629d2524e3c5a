#include "verify/scratch.hpp"

#include "io/system.hpp"

namespace pawl::detail {

Scratch::Scratch(const std::string& address)
    : store_{open_store({.address = is_postgres(address) ? address : ":memory:"})}, real_{store_->connect()} {}

Result<std::unique_ptr<Scratch>> Scratch::open(const std::string& address) {
  auto scratch = std::make_unique<Scratch>(address);
  if (scratch->dialect() == Dialect::sqlite) return scratch;
  Tx& tx = scratch->outer_.emplace(PAWL_TRY(Tx::begin(*scratch->real_)));
  const std::string schema = "pawl_verify_" + new_run_id();
  if (const Result<std::int64_t> made = tx.execute("CREATE SCHEMA " + schema); !made) {
    return failure(made.error().outcome,
                   "cannot make a scratch schema: " + made.error().message + "; name another database with --store");
  }
  PAWL_TRY(tx.execute("SET LOCAL search_path = " + schema));
  return scratch;
}

Result<Instant> Scratch::begin(Access access) {
  if (!outer_) return real_->begin(access);
  PAWL_TRY(outer_->execute("SAVEPOINT pawl_scratch"));
  nested_ = true;
  return outer_->now();
}

Result<> Scratch::commit() {
  const Crash crash = std::exchange(planted_, Crash::none);
  crashed_ |= crash != Crash::none;
  if (crash != Crash::before_commit) {
    if (outer_) PAWL_TRY(outer_->execute("RELEASE pawl_scratch"));
    if (!outer_) PAWL_TRY(real_->commit());
    nested_ = false;
  }
  return crash == Crash::none ? Result<>{} : store_down("a crash on purpose");
}

void Scratch::rollback() {
  if (!outer_) return real_->rollback();
  if (!std::exchange(nested_, false)) return;
  // Should either fail, so does every later statement.
  static_cast<void>(outer_->execute("ROLLBACK TO pawl_scratch"));
  static_cast<void>(outer_->execute("RELEASE pawl_scratch"));
}

void Scratch::close() {
  if (!outer_) return real_->close();
  static_cast<void>(outer_->execute("DISCARD TEMP"));
}

}  // namespace pawl::detail
