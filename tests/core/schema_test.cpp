#include <fmt/core.h>

#include <random>

#include "codec/json.hpp"
#include "core/text.hpp"
#include "schemas/translator.hpp"
#include "support/stores.hpp"

namespace pawl::test {
namespace {

SchemaText avro_text(std::string text) { return {.format = Format::avro, .text = std::move(text)}; }

std::string avro_bytes(const std::string& schema, std::string_view json) {
  std::string bytes;
  const Result<> made = must(compile_schema({.writer = avro_text(schema)}))->from_json(json, bytes);
  return made ? bytes : made.error().message;
}

std::string read_avro(const std::string& writer, const std::string& reader, std::string_view bytes) {
  const SchemaText wanted = avro_text(reader);
  std::string json;
  const Result<> read = must(compile_schema({.writer = avro_text(writer), .reader = &wanted}))->to_json(bytes, json);
  return read ? json : read.error().message;
}

constexpr const char* everything = R"({"type":"record","name":"All","fields":[
  {"name":"b","type":"boolean"}, {"name":"f","type":"float"}, {"name":"raw","type":"bytes"},
  {"name":"e","type":{"type":"enum","name":"E","symbols":["A","B"]}},
  {"name":"m","type":{"type":"map","values":["null","int","string"]}},
  {"name":"d","type":{"type":"fixed","name":"D","size":16,"logicalType":"decimal","precision":38,"scale":10}},
  {"name":"u","type":{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}},
  {"name":"t","type":{"type":"int","logicalType":"time-millis"}},
  {"name":"l","type":{"type":"long","logicalType":"local-timestamp-nanos"}},
  {"name":"more","type":{"type":"array","items":"All"}}]})";
constexpr std::string_view every_value =
    R"({"b":true,"f":0.1,"raw":"AP8=","e":"B","m":{"x":null,"y":"1","z":1,"\"":"\u0000\n"},)"
    R"("d":-1234567890123456789012345678.0123456789,"u":"00112233-4455-6677-8899-aabbccddeeff",)"
    R"("t":"23:59:59.999","l":"1969-12-31T23:59:59.000000001","more":[]})";

TEST(Avro, EveryTypeComesBackAsItWasWritten) {
  EXPECT_EQ(read_avro(everything, everything, avro_bytes(everything, every_value)), every_value);
}

// The bytes are what Java's BigInteger.toByteArray gives.
TEST(Avro, ADecimalIsItsShortestTwosComplementAndIsNeverRounded) {
  const std::string schema = R"({"type":"bytes","logicalType":"decimal","precision":4,"scale":2})";
  for (const auto& [text, bytes] : {std::pair{"0.00", "0200"},
                                    {"1.27", "027f"},
                                    {"1.28", "040080"},
                                    {"-1.28", "0280"},
                                    {"-1.29", "04ff7f"},
                                    {"-0.01", "02ff"},
                                    {"-2.56", "04ff00"}}) {
    EXPECT_EQ(hex(avro_bytes(schema, text)), bytes);
    EXPECT_EQ(read_avro(schema, schema, avro_bytes(schema, text)), text);
  }
  EXPECT_THAT(avro_bytes(schema, "0.001"), HasSubstr("more than 2 decimals"));
  EXPECT_THAT(avro_bytes(schema, "100"), HasSubstr("more than 4 digits"));
}

TEST(Avro, AWritersSchemaIsResolvedAgainstTheReaders) {
  const std::string writer = R"({"type":"record","name":"a.Old","fields":[{"name":"gone","type":"string"},
    {"name":"n","type":"int"}, {"name":"e","type":{"type":"enum","name":"E","symbols":["A","B"]}},
    {"name":"maybe","type":["null","int"]}]})";
  const std::string reader = R"({"type":"record","name":"New","aliases":["Old"],"fields":[
    {"name":"count","aliases":["n"],"type":["null","double"]}, {"name":"maybe","type":"long"},
    {"name":"e","type":{"type":"enum","name":"E","symbols":["A","OTHER"],"default":"OTHER"}},
    {"name":"day","type":{"type":"int","logicalType":"date"},"default":1},
    {"name":"inner","type":{"type":"record","name":"I","fields":[{"name":"x","type":"bytes","default":"\u00ff"}]},"default":{}}]})";
  EXPECT_EQ(read_avro(writer, reader, avro_bytes(writer, R"({"gone":"","n":3,"e":"B","maybe":4})")),
            R"({"count":3,"maybe":4,"e":"OTHER","day":"1970-01-02","inner":{"x":"/w=="}})");
  EXPECT_THAT(read_avro(writer, reader, avro_bytes(writer, R"({"gone":"","n":3,"e":"A","maybe":null})")),
              HasSubstr("at /maybe: it was written as null"));
}

TEST(Avro, ClaimsOfLengthCountAndDepthAreNotBelieved) {
  const std::string nulls = R"({"type":"array","items":"null"})";
  const std::string chain = R"({"type":"record","name":"C","fields":[{"name":"c","type":["null","C"]}]})";
  const std::string_view huge = "\xFE\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x7F";
  EXPECT_THAT(read_avro("\"string\"", "\"string\"", "\x01"), HasSubstr("out of range"));
  EXPECT_THAT(read_avro("\"bytes\"", "\"bytes\"", huge), HasSubstr("end in the middle"));
  EXPECT_THAT(read_avro(nulls, nulls, huge), HasSubstr("more than 4,000,000 values"));
  EXPECT_THAT(read_avro(chain, chain, std::string(1'000'000, '\2')), HasSubstr("nested too deep"));
}

TEST(Schemas, DamagedBytesGiveJsonOrAReject) {
  const SchemaText proto{
      .format = Format::protobuf,
      .text = "syntax = 'proto3'; message M { string s = 1; repeated M more = 2; map<string, double> m = 3; }"};
  const std::string_view message = R"({"s":"é","more":[{"m":{"a":1.5}},{"s":"x"}]})";
  std::mt19937_64 random{6};
  for (const auto& [schema, json] : {std::pair{avro_text(everything), every_value}, {proto, message}}) {
    const std::unique_ptr<Translator> translator = must(compile_schema({.writer = schema}));
    std::string whole;
    must(translator->from_json(json, whole));
    int rejected = 0;
    for (int round = 0; round < 2000; ++round) {
      std::string bytes = whole.substr(0, round % 10 == 0 ? random() % whole.size() : whole.size());
      if (!bytes.empty()) bytes[random() % bytes.size()] = static_cast<char>(random());
      std::string out;
      const Result<> read = translator->to_json(bytes, out);
      ASSERT_TRUE(read ? is_valid_json(out) : read.error().outcome == Outcome::reject) << hex(bytes);
      rejected += read ? 0 : 1;
    }
    EXPECT_GT(rejected, 200);
    EXPECT_LT(rejected, 2000);
  }
}

}  // namespace
}  // namespace pawl::test
