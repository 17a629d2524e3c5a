#include "store/sqlite/files.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <fstream>
#include <iterator>
#include <sstream>

#include "store/sqlite/statement.hpp"

namespace pawl::detail {
namespace {

using Database = Owned<sqlite3, sqlite3_close>;

constexpr int copy_patience_ms = 15'000;

Failure trouble_with(const std::filesystem::path& path, std::string_view what) {
  return unavailable(fmt::format("{}: {}", path.string(), what));
}

Result<Database> open_file(const std::filesystem::path& path, int flags) {
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &handle, flags, nullptr);
  Database database{handle};
  if (code != SQLITE_OK) return trouble_with(path, sqlite3_errstr(code));
  sqlite3_busy_timeout(handle, copy_patience_ms);
  return database;
}

Result<std::string> first_text(sqlite3* database, std::string_view sql) {
  const Table table = PAWL_TRY(PAWL_TRY(SqliteStatement::compile(database, sql)).run({}));
  return table.rows.empty() ? "" : table.rows[0][0].text();
}

}  // namespace

Result<> copy_sqlite(const std::filesystem::path& from, const std::filesystem::path& to) {
  const Database source = PAWL_TRY(open_file(from, SQLITE_OPEN_READWRITE));
  const Result<std::string> verdict = first_text(source.get(), "PRAGMA quick_check(1)");
  if (verdict != "ok") return trouble_with(from, "it is damaged: " + (verdict ? *verdict : verdict.error().text()));
  const Database target = PAWL_TRY(open_file(to, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE));
  PAWL_TRY(first_text(target.get(), "PRAGMA synchronous = EXTRA"));
  sqlite3_backup* backup = sqlite3_backup_init(target.get(), "main", source.get(), "main");
  if (backup == nullptr) return trouble_with(to, sqlite3_errmsg(target.get()));
  const int copied = sqlite3_backup_step(backup, -1);
  const int finished = sqlite3_backup_finish(backup);
  if (copied == SQLITE_DONE && finished == SQLITE_OK) return {};
  return trouble_with(to, sqlite3_errstr(copied == SQLITE_DONE ? finished : copied));
}

// Asking with fcntl would take a descriptor, and closing that would drop this process's own locks on the file.
std::optional<std::int64_t> sqlite_writer(const std::filesystem::path& database) {
  struct stat index{};
  if (stat((database.string() + "-shm").c_str(), &index) != 0) return std::nullopt;
  std::ifstream locks{"/proc/locks"};
  for (std::string line; std::getline(locks, line);) {
    std::istringstream stream{line};  // 1: POSIX ADVISORY WRITE pid device:inode first-byte last-byte
    const std::vector<std::string> words{std::istream_iterator<std::string>{stream}, {}};
    if (words.size() == 8 && words[3] == "WRITE" && words[5].ends_with(fmt::format(":{}", index.st_ino)) &&
        words[6] == "120") {
      return Value{words[4]}.integer();
    }
  }
  return std::nullopt;
}

}  // namespace pawl::detail
