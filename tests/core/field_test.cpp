#include <gmock/gmock.h>

#include "codec/field_reader.hpp"
#include "core/json_text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

using ::testing::HasSubstr;

// The value that a CSV cell gives, or why it gives none.
std::string read(Field field, std::string_view text) {
  field.name = "f";
  Arena arena;
  const FieldReader reader{field, ""};
  const Token token{.kind = Token::Kind::cell, .text = text};
  const Result<Cell> cell = reader.read(token, arena);
  if (Cell quick; reader.read_plain(token, quick)) {
    EXPECT_EQ(to_value(quick, field.type), to_value(cell.value(), field.type));
  }
  return cell ? to_value(*cell, field.type).text() : cell.error().message;
}

TEST(Fields, IntegersAreExactOrRejectedByName) {
  const Field whole{.type = Type::integer};
  EXPECT_EQ(read(whole, "9007199254740993"), "9007199254740993");
  EXPECT_EQ(read(whole, "-9223372036854775808"), "-9223372036854775808");
  EXPECT_EQ(read(whole, "14075.0"), "14075");
  EXPECT_EQ(read(whole, "1.2e3"), "1200");
  EXPECT_EQ(read(whole, " 1,234,567 "), "1234567");
  EXPECT_THAT(read(whole, "9223372036854775808"), HasSubstr("field \"f\": the number does not fit"));
  EXPECT_THAT(read(whole, "14075.5"), HasSubstr("not a whole number"));
  EXPECT_THAT(read(whole, "1e999999999999"), HasSubstr("digits"));
  EXPECT_THAT(read(whole, "12abc"), HasSubstr("not a number"));
}

TEST(Fields, AScaleShiftsAndNeverRounds) {
  const Field pence{.type = Type::integer, .scale = 2};
  EXPECT_EQ(read(pence, "12.34"), "1234");
  EXPECT_EQ(read(pence, "-0.5"), "-50");
  EXPECT_EQ(read(pence, "7"), "700");
  EXPECT_EQ(read(pence, "1.230"), "123");
  EXPECT_THAT(read(pence, "0.001"), HasSubstr("raise `scale`"));
}

TEST(Fields, DecimalsKeepEveryDigit) {
  const std::string forty = "12345678901234567890.12345678901234567890";
  EXPECT_EQ(read({.type = Type::decimal}, forty), forty);
  EXPECT_EQ(read({.type = Type::decimal}, "1.5e-3"), "0.0015");
  EXPECT_THAT(read({.type = Type::real}, "9007199254740993"), HasSubstr("cannot hold"));
  EXPECT_THAT(read({.type = Type::real}, "NaN"), HasSubstr("not a number"));
}

TEST(Fields, ANumberWithTwoReadingsNamesTheSettingThatSettlesIt) {
  EXPECT_THAT(read({.type = Type::decimal}, "1,234"), HasSubstr("`decimal_mark`"));
  EXPECT_EQ(read({.type = Type::decimal, .decimal_mark = ","}, "1,234"), "1.234");
  EXPECT_EQ(read({.type = Type::decimal, .decimal_mark = "."}, "1,234"), "1234");
  EXPECT_EQ(read({.type = Type::decimal}, "1.234,5"), "1234.5");
  EXPECT_EQ(read({.type = Type::decimal}, "2,5"), "2.5");
}

TEST(Fields, EverySpellingOfATimeGivesTheSameInstant) {
  for (const char* text : {"2026-03-25T14:30:00Z", "2026-03-25 15:30+01:00", "2026/3/25 14:30", "25.03.2026 14:30:00",
                           "25/03/2026 14:30", "3/25/2026 2:30 PM", "25 Mar 2026 14:30 UTC", "March 25, 2026 14:30"}) {
    EXPECT_EQ(read({.type = Type::timestamp}, text), "2026-03-25T14:30:00.000000Z") << text;
  }
  EXPECT_EQ(read({.type = Type::timestamp, .format = "unix_ms"}, "-1"), "1969-12-31T23:59:59.999000Z");
  EXPECT_EQ(read({.type = Type::timestamp, .zone = "Europe/Berlin"}, "2040-07-01 12:00"),
            "2040-07-01T10:00:00.000000Z");
}

TEST(Fields, ATimeIsNeverGuessedOrCut) {
  EXPECT_THAT(read({.type = Type::date}, "03/04/2026"), HasSubstr("`format`"));
  EXPECT_EQ(read({.type = Type::date, .format = "%d/%m/%Y"}, "03/04/2026"), "2026-04-03");
  EXPECT_THAT(read({.type = Type::date}, "2026-02-30"), HasSubstr("no such date"));
  EXPECT_THAT(read({.type = Type::date}, "2026-02-03 10:00"), HasSubstr("time of day"));
  EXPECT_THAT(read({.type = Type::timestamp}, "1700000000"), HasSubstr("unix"));
  EXPECT_THAT(read({.type = Type::timestamp}, "2026-01-01T00:00:00.0000001Z"), HasSubstr("finer"));
  EXPECT_THAT(read({.type = Type::timestamp, .zone = "Europe/Berlin"}, "2026-10-25 02:30"), HasSubstr("repeat"));
}

TEST(Fields, BooleansJsonAndBlanks) {
  EXPECT_EQ(read({.type = Type::boolean}, "TRUE"), "true");
  EXPECT_EQ(read({.type = Type::boolean}, "no"), "false");
  EXPECT_THAT(read({.type = Type::boolean}, "2"), HasSubstr("not true or false"));
  EXPECT_THAT(read({.type = Type::json}, "{1}"), HasSubstr("not valid JSON"));
  EXPECT_THAT(read({.type = Type::integer, .required = true}, " "), HasSubstr("required"));
}

TEST(Fields, AZoneIsANameAndNoPath) {
  EXPECT_TRUE(TimeReader::zone_exists("Europe/Berlin"));
  EXPECT_FALSE(TimeReader::zone_exists("/usr/share/zoneinfo/Europe/Berlin"));
  EXPECT_FALSE(TimeReader::zone_exists("../zoneinfo/Europe/Berlin"));
}

TEST(HeadersAsJson, KeepTheirOrderAndDigitsAndAreNotNestedWithoutEnd) {
  EXPECT_EQ(headers_from_json(R"({"b": 1.10, "a": "x", "c": null})"), (Headers{{"b", "1.10"}, {"a", "x"}}));
  EXPECT_EQ(headers_from_json(R"({"a":)" + std::string(200'000, '[') + std::string(200'000, ']') + "}"), Headers{});
}

TEST(Units, DurationsAndSizesNeedTheirUnits) {
  EXPECT_EQ(parse_duration("1h30m"), std::chrono::minutes{90});
  EXPECT_EQ(parse_duration("30"), std::nullopt);
  EXPECT_EQ(parse_size("16 MiB"), 16U << 20U);
  EXPECT_EQ(parse_size("-1"), std::nullopt);
}

}  // namespace
}  // namespace pawl::detail
