#pragma once

// Between avro-c's values and JSON, in which a union is just its value.

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "schemas/avro_schema.hpp"

namespace pawl::detail {

// Resolves a writer's schema against a reader's, as the specification has it.
class AvroPrinter {
 public:
  [[nodiscard]] Result<> print(avro_value_t& value, const AvroType& writer, const AvroType& reader, std::string& out);

 private:
  // How one of the reader's fields is printed.
  struct Step {
    std::string lead{};                 // Its name, and its default if the writer lacks it.
    std::optional<std::size_t> from{};  // The writer's field.
  };

  [[nodiscard]] Result<const std::vector<Step>*> steps_for(const AvroType& writer, const AvroType& reader);
  [[nodiscard]] Result<> print_record(avro_value_t& value, const AvroType& writer, const AvroType& reader,
                                      std::string& out);
  [[nodiscard]] Result<> print_items(avro_value_t& value, const AvroType& writer, const AvroType& reader,
                                     std::string& out);

  std::map<std::pair<const AvroType*, const AvroType*>, std::vector<Step>> steps_;
};

// A field's default, spelled as any other value is.
[[nodiscard]] Result<std::string> default_json(const AvroField& field);
[[nodiscard]] Result<> fill_avro(avro_value_t& value, const AvroType& type, const JsonTree& json);

}  // namespace pawl::detail
