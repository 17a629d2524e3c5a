#include "jobs/calendar.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <set>

#include "codec/times.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono;
using ::testing::HasSubstr;

const std::string berlin = "Europe/Berlin";

Instant at(std::string_view text) { return instant_of(TimeReader{"", ""}.timestamp(text).value()); }

Result<std::unique_ptr<Calendar>> parse(std::string_view text, const std::string& zone = "") {
  return same_letters(text.substr(0, 1), "r") ? parse_cycle(text, zone) : parse_cron(text, zone);
}

struct Example {
  std::string text;
  std::string from;                // Also the origin. All times are in UTC.
  std::vector<std::string> slots;  // "end" is where they run out.
  std::string zone{};
};

void expect_slots(const std::vector<Example>& examples) {
  for (const Example& example : examples) {
    SCOPED_TRACE(example.text + " from " + example.from);
    const auto calendar = parse(example.text, example.zone);
    ASSERT_TRUE(calendar) << calendar.error().message;
    std::optional<Instant> slot = at(example.from);
    for (const std::string& expected : example.slots) {
      slot = (*calendar)->next(slot.value_or(never), at(example.from));
      EXPECT_EQ(slot ? timestamp_text(*slot) : "end", expected == "end" ? expected : timestamp_text(at(expected)));
    }
  }
}

TEST(Cron, FiveFieldsAreVixies) {
  expect_slots({
      {"*/20 9-10 * * *", "2026-01-01 10:20", {"2026-01-01 10:40", "2026-01-02 09:00"}},
      {"* * * * *", "2026-01-01 00:00:59.999999", {"2026-01-01 00:01", "2026-01-01 00:02"}},
      {" 0\t0  * * 7 ", "2026-01-01", {"2026-01-04", "2026-01-11"}},
      {"0 0 * * 0", "2026-01-01", {"2026-01-04"}},
      {"0 0 * * 5-7", "2026-01-01", {"2026-01-02", "2026-01-03", "2026-01-04", "2026-01-09"}},
      {"0 0 * fEb,March Sat-SUN", "2026-01-01", {"2026-02-01", "2026-02-07"}},
      {"0 0 13 * fri", "2026-01-05", {"2026-01-09", "2026-01-13", "2026-01-16"}},
      {"0 0 */2 * fri", "2026-01-01", {"2026-01-09", "2026-01-23"}},
      {"0 0 30 2 mon", "2026-01-01", {"2026-02-02"}},
      {"0 0 29 2 *", "2096-03-01", {"2104-02-29"}},
      {"0 0 * * 5L", "2026-01-01", {"2026-01-30"}},
      {"@hourly", "2026-01-01", {"2026-01-01 01:00"}},
      {"@Daily", "2026-01-01", {"2026-01-01 23:00"}, berlin},
      {"@weekly", "2026-01-01", {"2026-01-04"}},
      {"@monthly", "2026-01-01", {"2026-02-01"}},
      {"@yearly", "9998-01-01", {"9999-01-01", "end"}},
  });
}

TEST(Cron, SixOrSevenFieldsAreQuartzs) {
  expect_slots({
      {"5/25 * * * * *", "2026-01-01 00:00:30", {"2026-01-01 00:00:55", "2026-01-01 00:01:05"}},
      {"0 /30 * * * ?", "2026-01-01", {"2026-01-01 00:30"}},
      {"0 0 0 ? * 1", "2026-01-01", {"2026-01-04"}},
      {"0 0 0 * * L", "2026-01-01", {"2026-01-03"}},
      {"0 0 0 L * ?", "2028-01-31", {"2028-02-29", "2028-03-31"}},
      {"0 0 0 L-3 * ?", "2026-01-01", {"2026-01-28", "2026-02-25"}},
      {"0 0 0 L-30 * ?", "2026-01-01", {"2026-03-01", "2026-05-01"}},
      {"0 0 0 LW * ?", "2026-04-01", {"2026-04-30", "2026-05-29"}},
      {"0 0 0 L-1W * ?", "2026-05-01", {"2026-05-29"}},
      {"0 0 0 15W * ?", "2026-01-01", {"2026-01-15", "2026-02-16"}},
      {"0 0 0 1W 8 ?", "2026-01-01", {"2026-08-03"}},
      {"0 0 0 31W * ?", "2026-04-01", {"2026-05-29", "2026-07-31"}},
      {"0 0 0 ? * 6L", "2026-01-01", {"2026-01-30", "2026-02-27"}},
      {"0 0 0 ? * 6#3", "2026-01-01", {"2026-01-16", "2026-02-20"}},
      {"0 0 0 ? * wed#5", "2026-01-01", {"2026-04-29"}},
      {"0 0 22-2/2 * * ?", "2026-01-01 03:00", {"2026-01-01 22:00", "2026-01-02", "2026-01-02 02:00"}},
      {"0 0 0 1 DEC-FEB ?", "2026-01-01", {"2026-02-01", "2026-12-01", "2027-01-01"}},
      {"0 0 0 ? * 7-1", "2026-01-01", {"2026-01-03", "2026-01-04", "2026-01-10"}},
      {"0 0 0 1 1 ? 2080,2197/2", "2026-01-01", {"2080-01-01", "2197-01-01", "2199-01-01", "end"}},
  });
}

TEST(Cron, FixedHoursFireOnceOnTheDaysThatClocksChange) {
  expect_slots({
      {"30 2 * * *", "2026-03-28", {"2026-03-28 01:30", "2026-03-29 01:00", "2026-03-30 00:30"}, berlin},
      {"30 2 * * *", "2026-10-24", {"2026-10-24 00:30", "2026-10-25 00:30", "2026-10-26 01:30"}, berlin},
      {"30 2 * * *", "2026-10-25 01:10", {"2026-10-26 01:30"}, berlin},
      {"30 2 * * *", "2040-03-24", {"2040-03-24 01:30", "2040-03-25 01:00", "2040-03-26 00:30"}, berlin},
      {"30 2 * * *", "2040-10-28", {"2040-10-28 00:30", "2040-10-29 01:30"}, berlin},
      {"0 12 1 1,7 *", "2999-01-01", {"2999-01-01 11:00", "2999-07-01 10:00"}, berlin},
      {"0,30 2,3 * * *", "2026-03-29", {"2026-03-29 01:00", "2026-03-29 01:30", "2026-03-30 00:00"}, berlin},
  });
}

TEST(Cron, EveryHourFollowsRealTime) {
  expect_slots({
      {"30 * * * *", "2026-03-29", {"2026-03-29 00:30", "2026-03-29 01:30", "2026-03-29 02:30"}, berlin},
      {"30 * * * *", "2040-10-28", {"2040-10-28 00:30", "2040-10-28 01:30", "2040-10-28 02:30"}, berlin},
      {"* * * * *", "2026-10-25 00:58", {"2026-10-25 00:59", "2026-10-25 01:00", "2026-10-25 01:01"}, berlin},
  });
}

TEST(Cycles, CountFromTheirStartOrTheOrigin) {
  expect_slots({
      {"R/PT5S", "2026-01-01 00:00:00.25", {"2026-01-01 00:00:05.25", "2026-01-01 00:00:10.25"}},
      {"r2/pt10m", "2026-01-01", {"2026-01-01 00:10", "2026-01-01 00:20", "end"}},
      {"R/PT0,001S", "2026-01-01", {"2026-01-01 00:00:00.001"}},
      {"R2/2026-03-01T09:00:00/P1W", "2026-01-01", {"2026-03-01 08:00", "2026-03-08 08:00", "end"}, berlin},
      {"R3/2026-03-01T09:00:00Z/P1D", "2026-03-02 09:00", {"2026-03-03 09:00", "end"}, berlin},
      {"R/P1DT12H", "2026-01-01", {"2026-01-02 12:00", "2026-01-04"}},
      {"R/P1000Y", "8026-01-01", {"9026-01-01", "end"}},
  });
}

TEST(Cycles, FollowTheCalendarWithNoDrift) {
  expect_slots({
      {"R/P1M", "2026-01-31", {"2026-02-28", "2026-03-31", "2026-04-30"}},
      {"R/2024-02-29/P2Y", "2025-01-01", {"2026-02-28", "2028-02-29"}},
      {"R/2026-03-01T00:00:00+02:00/P1M", "2026-03-01", {"2026-03-31 22:00", "2026-04-30 22:00"}},
      {"R/2026-03-01T09:00:00/P1D", "2040-03-24", {"2040-03-24 08:00", "2040-03-25 07:00"}, berlin},
      {"R/2026-03-28T09:00:00/PT24H", "2026-03-28", {"2026-03-28 08:00", "2026-03-29 08:00"}, berlin},
      {"R/2026-03-29T02:30:00/P1D", "2026-03-28", {"2026-03-29 01:00", "2026-03-30 00:30"}, berlin},
      {"R/2026-03-01T02:30:00/P1D", "2026-10-25", {"2026-10-25 00:30", "2026-10-26 01:30"}, berlin},
  });
}

TEST(Calendars, SayWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"", "it has 0 fields"},
      {"* * * *", "it has 4 fields, but needs 5"},
      {"60 * * * *", "the minute field has \"60\", but takes 0 to 59"},
      {"0 24 * * *", "the hour field has \"24\", but takes 0 to 23"},
      {"0 0 0 * *", "the day-of-month field has \"0\", but takes 1 to 31"},
      {"0 0 1, * *", "the day-of-month field has \"\""},
      {"0 0 1 juli *", "1 to 12 or JAN to DEC"},
      {"0 0 * * 8", "takes 0 to 7"},
      {"*/0 * * * *", "a step must be from 1 to 60"},
      {"*/90 * * * *", "a step must be from 1 to 60"},
      {"1,,2 * * * *", "the minute field"},
      {"-1 * * * *", "the minute field"},
      {"? 0 0 * * ?", "the second field"},
      {"0 0 0 ? * 0", "1 is Sunday"},
      {"0 0 0 ? * 6#6", "6#1 to 6#5"},
      {"0 0 0 L-31 * ?", "L-1 to L-30"},
      {"0 0 0 W * ?", "the day-of-month field"},
      {"0 0 0 1 * MON", "write ? in the other"},
      {"0 0 0 1 1 ? 2200", "takes 1970 to 2199"},
      {"0 0 0 1 1 ? 2030-2020", "the earlier year first"},
      {"0 0 30 2 *", "never fire"},
      {"0 0 0 29 2 ? 2100", "never fire"},
      {"@reboot", "@daily"},
      {"R5", "R5/PT10M"},
      {"R0/PT1S", "1 or more"},
      {"R/PT0S", "at least 1 ms"},
      {"R/PT0.0009S", "at least 1 ms"},
      {"R/P65535Y", "at most"},
      {"R/5s", "not a period"},
      {"R/P", "not a period"},
      {"R/P1DT", "not a period"},
      {"R/P0.5M", "not a period"},
      {"R/2026-02-30T00:00:00/P1D", "the start"},
  };
  for (const auto& [text, message] : mistakes) {
    const auto calendar = parse(text);
    EXPECT_THAT(calendar ? "accepted" : calendar.error().message, HasSubstr(message)) << text;
  }
  EXPECT_THAT(parse("@daily", "Berlin").error().message, HasSubstr("no time zone"));
  EXPECT_THAT(parse("R/P1D", "localtime").error().message, HasSubstr("no time zone"));
}

TEST(IsoDurations, HaveAFixedLength) {
  EXPECT_EQ(parse_iso_duration("PT5M"), minutes{5});
  EXPECT_EQ(parse_iso_duration("p1w2dt3h4m5.5s"), days{9} + hours{3} + minutes{4} + milliseconds{5500});
  EXPECT_EQ(parse_iso_duration("PT0S"), Duration{});
  for (const char* text : {"", "P", "PT", "P1M", "P1Y", "PT5", "PTS", "PT-1S", "PT1S1M", "P1H", "P9999999999D"}) {
    EXPECT_EQ(parse_iso_duration(text), std::nullopt) << text;
  }
}

TEST(LatestSlots, CostNothingForTheSlotsLeftOut) {
  struct Counting : Calendar {
    [[nodiscard]] std::optional<Instant> next(Instant instant, Instant origin) const override {
      ++calls;
      return inner->next(instant, origin);
    }
    std::unique_ptr<Calendar> inner;
    mutable int calls = 0;
  };
  const Instant from = at("2026-01-01");
  const Instant to = at("2046-06-01");
  for (const auto& [text, last] :
       {std::pair{"R/PT1S", to}, std::pair{"* * * * * ?", to}, std::pair{"* * * * 1 ?", at("2046-01-31 22:59:59")}}) {
    Counting calendar;
    calendar.inner = parse(text, berlin).value();
    const std::vector<Instant> slots = latest_slots(calendar, from, to, from, 1000);
    ASSERT_EQ(slots.size(), 1000);
    EXPECT_EQ(slots.front(), last - seconds{999});
    EXPECT_EQ(slots.back(), last);
    EXPECT_LT(calendar.calls, 2200);
    EXPECT_TRUE(latest_slots(calendar, from, to, from, 0).empty());
    EXPECT_TRUE(latest_slots(calendar, to, from, from, 1).empty());
    EXPECT_EQ(latest_slots(calendar, Instant::min(), never, from, 2).size(), 2);
  }
}

// The second opinion knows Berlin's rule by heart, and walks the clock where the calendars jump.
class SecondOpinion : public ::testing::Test {
 protected:
  static Instant change(year when, month which) { return sys_days{when / which / Sunday[last]} + hours{1}; }

  static Instant wall(Instant instant) {
    const year when = year_month_day{floor<days>(instant)}.year();
    return instant + hours{instant >= change(when, March) && instant < change(when, October) ? 2 : 1};
  }

  int pick(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }

  Instant near_a_change() {
    const year when{pick(2020, 2190)};
    const month which = pick(0, 1) == 0 ? March : October;
    return change(when, which) - minutes{pick(0, 2000)};
  }

  struct Column {
    std::string text;
    std::set<std::int64_t> values;
  };

  Column column(int least, int most, int percent_of_stars) {
    const bool star = pick(1, 100) <= percent_of_stars;
    Column result{star ? "*" : "", {}};
    for (int value = least; star && value <= most; ++value) result.values.insert(value);
    for (int items = star ? 0 : pick(1, 3); items > 0; --items) {
      const int first = pick(least, most);
      const int final = pick(least, most);
      const int step = pick(1, 5);
      result.text += fmt::format("{}-{}/{}{}", first, final, step, items > 1 ? "," : "");
      for (int value = first, place = 0;; value = value == most ? least : value + 1, ++place) {
        if (place % step == 0) result.values.insert(value);
        if (value == final) break;
      }
    }
    return result;
  }

  // `slots` are all that lie in (`from`, `to`], and `from` is the origin.
  void expect_agreement(const std::string& text, Instant from, Instant to, const std::vector<Instant>& slots) {
    SCOPED_TRACE(text + " from " + timestamp_text(from));
    const std::unique_ptr<Calendar> calendar = parse(text, berlin).value();
    const auto most = std::min<std::ptrdiff_t>(pick(1, 400), std::ssize(slots));
    EXPECT_EQ(latest_slots(*calendar, from, to, from, most), std::vector(slots.end() - most, slots.end()));
    for (int probe = 0; probe < 100; ++probe) {
      const Duration span = probe % 2 == 0 ? to - from : std::min<Duration>(to - from, hours{36});
      const Instant instant = from + Duration{random_() % span.count()};
      const auto expected = std::ranges::upper_bound(slots, instant);
      ASSERT_EQ(std::min(calendar->next(instant, from).value(), to + seconds{1}),
                expected == slots.end() ? to + seconds{1} : *expected)
          << timestamp_text(instant);
    }
  }

 private:
  std::mt19937_64 random_{1};
};

TEST_F(SecondOpinion, AgreesOnCron) {
  for (int round = 0; round < 150; ++round) {
    const Column minute = column(0, 59, 10);
    const Column hour = column(0, 23, 30);
    const Column day = column(1, 31, 60);
    const Column day_of_week = column(0, 6, 60);
    const auto matches = [&](Instant shown) {
      const sys_days date = floor<days>(shown);
      const hh_mm_ss time{shown - date};
      if (!minute.values.contains(time.minutes().count()) || !hour.values.contains(time.hours().count())) return false;
      const bool by_month = day.values.contains(static_cast<unsigned>(year_month_day{date}.day()));
      const bool by_week = day_of_week.values.contains(weekday{date}.c_encoding());
      return day.text == "*" || day_of_week.text == "*" ? by_month && by_week : by_month || by_week;
    };
    const Instant from = near_a_change();
    const Instant to = from + days{2};
    std::vector<Instant> slots;
    Instant reached = wall(from);
    for (Instant now = from + minutes{1}; now <= to; now += minutes{1}) {
      const Instant shown = wall(now);
      bool fires = hour.values.size() == 24 && matches(shown);
      for (; hour.values.size() < 24 && reached < shown; reached += minutes{1}) fires |= matches(reached + minutes{1});
      if (fires) slots.push_back(now);
    }
    expect_agreement(fmt::format("{} {} {} * {}", minute.text, hour.text, day.text, day_of_week.text), from, to, slots);
  }
}

TEST_F(SecondOpinion, AgreesOnCycles) {
  for (int round = 0; round < 150; ++round) {
    const int month_count = pick(0, 1) * pick(1, 14);
    const int day_count = pick(month_count == 0 ? 1 : 0, 3);
    const int second_count = pick(0, 1) * pick(1, 100'000);
    const Instant origin = near_a_change();
    const sys_days first_day = floor<days>(wall(origin));
    const year_month_day first{first_day};
    std::vector<Instant> slots;
    for (int index = 1; index <= 40; ++index) {
      year_month_day date = first + months{index * month_count};
      if (!date.ok()) date = date.year() / date.month() / last;
      const Instant shown = sys_days{date} + days{index * day_count} + (wall(origin) - first_day);
      Instant slot = shown - hours{2};
      while (wall(slot) < shown) slot += minutes{1};
      slots.push_back(slot + seconds{index * second_count});
    }
    expect_agreement(fmt::format("R/P{}M{}DT{}S", month_count, day_count, second_count), origin, slots.back(), slots);
  }
}

}  // namespace
}  // namespace pawl::detail
