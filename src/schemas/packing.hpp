#pragma once

// Values on the wire, which with a registry have the prefix of wire_prefix.hpp.

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "codec/unpacker.hpp"
#include "schemas/registry.hpp"
#include "schemas/translator.hpp"

namespace pawl::detail {

inline constexpr std::string_view value_schema_header = "__value_schema_id";

struct PackingOptions {
  Format format = Format::automatic;
  Schema schema{};
  std::shared_ptr<Registry> registry{};  // None unless the values carry its ids.
  std::filesystem::path directory{};
  int nesting_max = 128;

  // Whether there is anything to do.
  [[nodiscard]] bool is_used() const { return registry != nullptr || !schema.file.empty(); }
  // Fails as `fatal` unless the file holds a schema.
  [[nodiscard]] Result<SchemaText> load() const;
};

[[nodiscard]] std::unique_ptr<Unpacker> make_unpacker(PackingOptions options);

// Turns JSON into the values of a topic.
class Packer {
 public:
  explicit Packer(PackingOptions options) : options_{std::move(options)} {}

  // Settles the schema and its id, which `pack` would otherwise do when it first meets the topic.
  [[nodiscard]] Result<> prepare(std::string_view topic);
  // The result is valid until the next call.
  [[nodiscard]] Result<std::string_view> pack(std::string_view topic, std::string_view json);

 private:
  struct Outlet {
    std::string prefix{};
    std::shared_ptr<Translator> translator{};
  };

  [[nodiscard]] Result<const Outlet*> outlet_for(std::string_view topic);
  [[nodiscard]] Result<std::string> subject_for(std::string_view topic) const;

  PackingOptions options_;
  std::optional<SchemaText> own_;
  std::shared_ptr<Translator> translator_;
  std::map<std::string, Outlet> by_subject_;
  std::string packed_;
};

}  // namespace pawl::detail
