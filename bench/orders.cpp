// Writes order events of 200 bytes as JSON Lines, and four of their values as the rows of COPY's text format. Prints
// what each city's paid orders add up to. Usage: bench_orders COUNT JSONL [ROWS]

#include <fmt/os.h>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <string>

namespace {

void write_orders(std::int64_t count, const char* events_path, const char* rows_path) {
  constexpr std::size_t line_size = 200;
  constexpr std::array statuses{"paid", "paid", "paid", "pending", "refunded"};
  auto events = fmt::output_file(events_path);
  std::optional<fmt::ostream> rows;
  if (rows_path != nullptr) rows.emplace(fmt::output_file(rows_path));
  std::mt19937_64 random{1};
  std::map<std::string, std::int64_t> totals;
  for (std::int64_t id = 1; id <= count; ++id) {
    const std::string event_id = fmt::format("{:016x}", random());
    const std::string city = fmt::format("city-{:03}", random() % 200);
    const std::string_view status = statuses.at(random() % statuses.size());
    const auto amount = static_cast<std::int64_t>(random() % 100'000);
    const std::uint64_t customer = random() % 1'000'000;
    const std::string head =
        fmt::format(R"({{"event_id":"{}","order_id":{},"customer":"c-{:06}","city":"{}","status":"{}",)"
                    R"("total":{{"amount":{},"currency":"EUR"}},"at":"2026-03-04T{:02}:{:02}:{:02}Z","note":")",
                    event_id, id, customer, city, status, amount, id / 3600 % 24, id / 60 % 60, id % 60);
    events.print("{:x<{}}\"}}\n", head, line_size - 3);
    if (rows) rows->print("{}\t{}\t{}\t{}\n", event_id, city, status, amount);
    if (status == "paid") totals[city] += amount;
  }
  for (const auto& [city, total] : totals) fmt::print("{} {}\n", city, total);
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 3) return 2;
  try {
    write_orders(std::stoll(arguments[1]), arguments[2], arguments[3]);
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
