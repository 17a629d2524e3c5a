#pragma once

// How records are spelled. docs/schemas.md has the rules.

#include <cstdint>
#include <string>
#include <vector>

#include <pawl/handler.hpp>

namespace pawl {

enum class Format : std::uint8_t { automatic, json, jsonl, csv, tsv, avro, protobuf, raw, text };

// What a schema's subject in the registry is named after.
enum class SubjectNaming : std::uint8_t { topic, record, topic_record };

struct Schema {
  std::string file{};                     // Avro, Protobuf or JSON Schema.
  std::string message{};                  // Of Protobuf. By default the first.
  std::vector<std::string> references{};  // Of Avro: the files that define the types which it names.
  bool registry = true;                   // Whether records carry ids of the registry, if the settings have one.
  // These three are for publishing.
  SubjectNaming naming = SubjectNaming::topic;
  std::string subject{};
  bool registers = true;
};

struct SchemaRegistry {
  std::string url{};
  std::string user{};
  std::string password{};
  std::string token{};
  Tls tls{};
};

}  // namespace pawl
