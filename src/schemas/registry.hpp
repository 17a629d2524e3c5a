#pragma once

// A client of the API of Confluent's Schema Registry. Any thread may call it, and each call may wait for 10 s a
// request. A registry that cannot be reached, refuses us or answers nonsense is `unavailable`.

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "core/json_tree.hpp"
#include "schemas/schema_text.hpp"

namespace pawl::detail {

struct RegisteredSchema {
  std::int64_t id = 0;
  std::int64_t version = 0;
  SchemaText schema{};
};

class Registry {
 public:
  // The paths in `options.tls` start from `directory`.
  Registry(SchemaRegistry options, std::filesystem::path directory);

  // `id` is "ids/7" or "guids/UUID". One that it does not know is `reject`. Answers are remembered, that one for 5 s.
  [[nodiscard]] Result<std::shared_ptr<const SchemaText>> find(const std::string& id);
  [[nodiscard]] Result<RegisteredSchema> latest(const std::string& subject);
  // Finds it under the subject, or else checks that it is compatible and registers it. A reference's subject is its
  // name. What the registry refuses is `fatal`.
  [[nodiscard]] Result<RegisteredSchema> publish(const std::string& subject, const SchemaText& schema, bool registers);

 private:
  struct Answer {
    long status = 0;
    JsonTree body{};
  };
  struct Known {
    Result<std::shared_ptr<const SchemaText>> schema;
    std::chrono::steady_clock::time_point until;
  };

  // With a body it is a POST. It gives only a success, a 404, a 409 or a 422.
  [[nodiscard]] Result<Answer> ask(const std::string& path, const std::string& body = {}) const;
  [[nodiscard]] Result<SchemaText> with_references(const JsonTree& entry, int& fetches_left) const;
  [[nodiscard]] Result<> require_compatible(const std::string& subject, const std::string& request) const;

  SchemaRegistry options_;
  std::filesystem::path directory_;
  std::mutex mutex_;
  std::map<std::string, Known> known_;
};

}  // namespace pawl::detail
