#pragma once

// An Avro schema. avro-c checks it and reads and writes its values, but keeps none of its defaults, aliases and logical
// types, so those are in a tree beside it.

#include <avro.h>

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/check.hpp"
#include "core/json_tree.hpp"
#include "schemas/schema_text.hpp"

namespace pawl::detail {

enum class Logical : std::uint8_t { none, decimal, uuid, date, time, timestamp, local_timestamp };

struct AvroType;

struct AvroField {
  std::string name{};
  std::vector<std::string> aliases{};
  const AvroType* type = nullptr;
  std::optional<JsonTree> fallback{};  // Its default, as the schema spells it.
};

struct AvroType {
  avro_type_t kind = AVRO_NULL;
  std::string name{};  // The full one, or that of its kind.
  std::vector<std::string> aliases{};
  Logical logical = Logical::none;
  int scale = 0;  // The digits after the point: of a decimal, or of a time's seconds.
  int precision = 0;
  std::size_t size = 0;
  std::vector<AvroField> fields{};
  std::vector<const AvroType*> parts{};  // A union's branches, or the one type of an array's or a map's values.
  std::vector<std::string> symbols{};
  std::string default_symbol{};
};

[[nodiscard]] std::string avro_full_name(const JsonTree& definition, const std::string& space);
// Puts a step before the path that an error's message begins with.
[[nodiscard]] Failure inside(std::string_view step, Error error);
// One with an empty path. `detail` may quote the value.
[[nodiscard]] Failure misfit_here(std::string_view why, std::string detail = {});

class AvroSchema {
 public:
  [[nodiscard]] static Result<std::unique_ptr<AvroSchema>> parse(const SchemaText& text);
  AvroSchema() = default;
  AvroSchema(const AvroSchema&) = delete;
  AvroSchema& operator=(const AvroSchema&) = delete;
  ~AvroSchema();

  [[nodiscard]] const AvroType& root() const { return *root_; }
  // One value of that type, to use again and again.
  [[nodiscard]] avro_value_t& value() { return value_; }

 private:
  [[nodiscard]] Result<const AvroType*> add(const JsonTree& tree, const std::string& space);
  [[nodiscard]] Result<> define_named(AvroType& type, const JsonTree& tree, const std::string& space);

  std::deque<AvroType> types_;
  std::map<std::string, const AvroType*> named_;
  const AvroType* root_ = nullptr;
  Owned<avro_obj_t, avro_schema_decref> schema_;
  avro_value_iface_t* class_ = nullptr;
  avro_value_t whole_{};
  avro_value_t value_{};  // A part of that.
};

}  // namespace pawl::detail
