#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <pawl/testing/testing.hpp>

#include "store/tx.hpp"

namespace pawl::test {

using namespace detail;
using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Lines = std::vector<std::string>;

template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error{result.error().text()};
  return *std::move(result);
}

// Each row's values, joined by "|".
Lines lines_of(const Table& table);

class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder() { remove_all(path); }
  void append(const std::string& name, std::string_view text) const;

  std::filesystem::path path;
};

// An empty store: a SQLite file, or a schema of the PostgreSQL in PAWL_TEST_POSTGRES.
class TestStore {
 public:
  explicit TestStore(Dialect dialect, bool in_memory = false);

  void execute(const std::string& sql);
  Lines query(const std::string& sql);

  TemporaryFolder folder;
  std::shared_ptr<testing::ManualClock> clock = std::make_shared<testing::ManualClock>();
  std::string address;
  std::unique_ptr<Store> store;
  std::unique_ptr<Connection> connection;
};

class EveryStore : public ::testing::TestWithParam<Dialect> {
 protected:
  void SetUp() override;

  // With the manual clock, and no log.
  Settings settings(Pipeline pipeline) const;
  Engine engine(Pipeline pipeline) const { return must(Engine::create(settings(std::move(pipeline)))); }
  Lines query(const std::string& sql) { return db->query(sql); }

  std::unique_ptr<TestStore> db;
};

#define RUN_ON_EVERY_STORE(Suite)                                                          \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::Values(Dialect::sqlite, Dialect::postgres), \
                           [](const auto& test) { return test.param == Dialect::sqlite ? "sqlite" : "postgres"; })

#define ON_EVERY_STORE(Suite)                                                                \
  class Suite : public EveryStore {}; /* NOLINT(bugprone-macro-parentheses): a class name */ \
  RUN_ON_EVERY_STORE(Suite)

}  // namespace pawl::test
