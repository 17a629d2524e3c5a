#include "support/stores.hpp"

#include <fstream>

#include "core/text.hpp"
#include "io/system.hpp"

namespace pawl::test {

Lines lines_of(const Table& table) {
  Lines lines;
  for (const Values& row : table.rows) {
    Lines texts;
    for (const Value& value : row) texts.push_back(value.is_null() ? "NULL" : value.text());
    lines.push_back(join(texts, "|"));
  }
  return lines;
}

TemporaryFolder::TemporaryFolder() : path{std::filesystem::temp_directory_path() / ("pawl-test-" + new_run_id())} {
  create_directory(path);
}

void TemporaryFolder::append(const std::string& name, std::string_view text) const {
  std::ofstream{path / name, std::ios::app | std::ios::binary} << text;
}

TestStore::TestStore(Dialect dialect, bool in_memory) : address{in_memory ? ":memory:" : folder.path / "pawl.db"} {
  const std::string schema = "test_" + new_run_id();
  if (dialect == Dialect::postgres) {
    const char* server = std::getenv("PAWL_TEST_POSTGRES");
    address = std::string{server != nullptr ? server : ""} + "?options=-csearch_path%3D" + schema;
  }
  store = open_store({.address = address, .clock = clock.get(), .patience = 200ms});
  connection = store->connect();
  if (dialect == Dialect::postgres) execute("CREATE SCHEMA " + schema);
}

void TestStore::execute(const std::string& sql) {
  must(transact(*connection, Access::write, [&](Tx& tx) { return tx.connection().script(sql); }));
}

Lines TestStore::query(const std::string& sql) {
  return lines_of(must(transact(*connection, Access::read, [&](Tx& tx) { return tx.query(sql); })));
}

void EveryStore::SetUp() {
  if (GetParam() == Dialect::postgres && std::getenv("PAWL_TEST_POSTGRES") == nullptr) {
    ASSERT_EQ(std::getenv("CI"), nullptr) << "PAWL_TEST_POSTGRES is not set";
    GTEST_SKIP() << "run it through `scripts/services with`";
  }
  db = std::make_unique<TestStore>(GetParam());
}

Settings EveryStore::settings(Pipeline pipeline) const {
  return {.store = db->address,
          .pipelines = {std::move(pipeline)},
          .log = {.level = LogLevel::off},
          .directory = db->folder.path,
          .clock = db->clock,
          .shares_sqlite = false};
}

}  // namespace pawl::test
