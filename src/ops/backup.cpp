#include "ops/backup.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "engine/assembly.hpp"
#include "io/descriptor.hpp"
#include "io/file.hpp"
#include "state/runners.hpp"
#include "store/sqlite/files.hpp"

namespace pawl::detail {
namespace {

Result<std::filesystem::path> store_file(const Settings& settings, const std::filesystem::path& other,
                                         std::string_view instead) {
  if (is_postgres(settings.store)) return fatal(fmt::format("the store is PostgreSQL, so use {}", instead));
  std::filesystem::path store = store_address(settings);
  if (std::error_code ignored; equivalent(store, other, ignored)) return fatal(other.string() + " is the store itself");
  return store;
}

Result<> put_in_place(const std::filesystem::path& from, const std::filesystem::path& to) {
  std::error_code error;
  rename(from, to, error);
  const Descriptor folder{open(absolute(to).parent_path().c_str(), O_RDONLY | O_CLOEXEC)};
  if (!error && fsync(folder.get()) != 0) error = {errno, std::generic_category()};
  return error ? unavailable(fmt::format("{}: {}", to.string(), error.message())) : Result<>{};
}

}  // namespace

Result<std::int64_t> back_up(Desk& desk, const std::filesystem::path& file, bool overwrite) {
  const std::filesystem::path store = PAWL_TRY(
      store_file(desk.settings(), file, "`pg_dump --format=custom --file=FILE URL`, which copies one instant of it"));
  if (!stat_file(store)) return fatal(fmt::format("there is no store {} yet", store.string()));
  if (const auto there = stat_file(file); there && (!overwrite || !there->regular))
    return fatal(fmt::format("{} exists; name a new file{}", file.string(), there->regular ? ", or add --force" : ""));
  const std::filesystem::path partial = fmt::format("{}.{}.partial", file.string(), new_run_id());
  // As private as the store, from its first byte.
  const auto mode = static_cast<mode_t>(status(store).permissions());
  if (!Descriptor{open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)}.is_open())
    return fatal(fmt::format("cannot write {}: {}", file.string(), std::generic_category().message(errno)));
  Result<> made = copy_sqlite(store, partial);
  if (made) made = put_in_place(partial, file);
  if (std::error_code ignored; !made) remove(partial, ignored);
  PAWL_TRY(made);
  // Not through the desk, which would upgrade the store: a backup is what comes before that.
  static_cast<void>(transact(desk.connection(), Access::write, [&](Tx& tx) {
    return audit(tx, desk.actor(), {.action = "backup", .target = file.string()});
  }));
  return static_cast<std::int64_t>(file_size(file));
}

Result<> vet_restore(Desk& desk, const std::filesystem::path& file) {
  const std::filesystem::path store =
      PAWL_TRY(store_file(desk.settings(), file, "`pg_restore --single-transaction --dbname=URL FILE`"));
  if (!stat_file(file)) return fatal("there is no file " + file.string());
  const std::unique_ptr<Store> backup = open_store({.address = absolute(file), .foreign = true});
  const Result<int> version = transact(*backup->connect(), Access::read, store_version);
  if (!version || *version == 0) {
    return fatal(
        fmt::format("{} cannot be restored: {}", file.string(), version ? "it is no store" : version.error().text()));
  }
  if (!stat_file(store)) return {};
  // A store that cannot be read is the very one to replace.
  const LiveRunners runners = transact(desk.connection(), Access::read, read_live_runners).value_or(LiveRunners{});
  if (runners.empty()) return {};
  return unavailable(fmt::format("{} is running on {}; stop it first. One that was killed counts for 15 s more",
                                 runners.begin()->first, runners.begin()->second.front().host));
}

Result<> restore(Desk& desk, const std::filesystem::path& file) {
  PAWL_TRY(vet_restore(desk, file));
  desk.connection().close();
  PAWL_TRY(copy_sqlite(file, store_address(desk.settings())));
  // The runners that the backup knows of are long gone.
  return transact(desk.connection(), Access::write, [&](Tx& tx) -> Result<> {
    if (!PAWL_TRY(tx.columns_of("pawl_runners")).empty()) PAWL_TRY(tx.execute("DELETE FROM pawl_runners"));
    return audit(tx, desk.actor(), {.action = "restore", .target = file.string()});
  });
}

}  // namespace pawl::detail
