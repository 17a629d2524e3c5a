// pawl.yaml, and the small languages in it.

#include <arpa/inet.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>

#include <pawl/engine.hpp>

#include "codec/json.hpp"
#include "config/node.hpp"
#include "core/text.hpp"
#include "fuzz/fuzz.hpp"
#include "io/address.hpp"
#include "jobs/calendar.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail::fuzz {
namespace {

void settings(Input input) {
  write_scratch_file("pawl.yaml", input.rest);
  const std::filesystem::path file = scratch_folder() / "pawl.yaml";
  const Result<Settings> loaded = load_settings(file);
  if (!loaded) PAWL_CHECK(loaded.error().message.starts_with(file.string() + ":") && is_utf8(loaded.error().message));
}

void yaml(Input input) {
  const std::filesystem::path file = scratch_folder() / "pawl.yaml";
  write_scratch_file("pawl.yaml", input.rest);
  if (const Result<Node> node = read_yaml(file)) PAWL_CHECK(is_valid_json(node_to_json(*node)));

  if (!is_utf8(input.rest) || input.rest.contains('\0')) return;
  write_scratch_file("pawl.yaml", "key: " + yaml_text(input.rest));
  PAWL_CHECK(read_yaml(file).value().children.at(0).text == input.rest);
}

void sql(Input input) {
  constexpr std::array dialects{Dialect::sqlite, Dialect::postgres};
  static const Relation relation{.columns = {{.name = "a"}, {.name = "b c"}}};
  const Dialect dialect = input.pick(dialects);
  const Sql whole{std::string{input.rest}};
  const std::vector<Statement> statements = split_statements(whole, dialect).value();
  for (const Statement& statement : statements) {
    PAWL_CHECK(input.rest.substr(statement.offset).starts_with(statement.text));
    const std::vector<Statement> again = split_statements(statement.text, dialect).value();
    PAWL_CHECK(again.size() == 1 && again[0].text == statement.text);
    // SQLite agrees on where it ends, unless it has a trigger's body.
    if (dialect == Dialect::sqlite && &statement != &statements.back() && !statement.text.contains('\0') &&
        !mentions(statement.text, "create")) {
      PAWL_CHECK(sqlite3_complete((statement.text + ";").c_str()) == 1);
    }
  }

  const Result<std::vector<Statement>> bound = split_statements(whole, dialect, &relation);
  if (!bound) return;
  PAWL_CHECK(bound->size() == statements.size());
  for (const Statement& statement : *bound) {
    for (const Column& column : statement.parameters) {
      const std::string text = lower(input.rest);
      PAWL_CHECK(text.contains(":" + column.name) || text.contains(":" + quote_stored_name(column.name)));
    }
  }
}

// Whether it is a loopback address decides if it may be served without a token.
void address(Input input) {
  const Result<ListenAddress> parsed = ListenAddress::parse(std::string{input.rest});
  if (!parsed) return;
  if (parsed->storage.ss_family == AF_INET) {
    const auto* four = reinterpret_cast<const sockaddr_in*>(&parsed->storage);
    PAWL_CHECK(four->sin_port != 0 && parsed->loopback == (ntohl(four->sin_addr.s_addr) >> 24U == 127));
  } else {
    const auto* six = reinterpret_cast<const sockaddr_in6*>(&parsed->storage);
    PAWL_CHECK(six->sin6_port != 0 && parsed->loopback == (IN6_IS_ADDR_LOOPBACK(&six->sin6_addr) != 0));
  }
}

template <auto Parse>
void calendar(Input input) {
  using namespace std::chrono;
  static const std::array<std::string, 4> zones{"", "Europe/Berlin", "Australia/Lord_Howe", "Pacific/Apia"};
  // Around the changes of those zones' clocks, and at the ends of time.
  constexpr std::array<Instant, 7> starts{now,
                                          sys_days{2026y / 3 / 29},
                                          sys_days{2026y / 10 / 25} + 30min,
                                          sys_days{2026y / 4 / 4} + 14h + 45min,
                                          sys_days{2011y / 12 / 29},
                                          sys_days{9999y / 12 / 31},
                                          sys_days{1y / 1 / 1}};
  const std::string& zone = input.pick(zones);
  const Instant start = input.pick(starts);
  const Result<std::unique_ptr<Calendar>> parsed = Parse(input.rest, zone);
  if (!parsed) return;
  const Calendar& slots = **parsed;
  std::vector<Instant> found;
  for (Instant from = start; found.size() < 3; from = found.back()) {
    const std::optional<Instant> next = slots.next(from, start);
    if (!next) break;
    PAWL_CHECK(*next > from && slots.next(from + ((*next - from) / 2), start) == next);
    found.push_back(*next);
  }
  if (!found.empty()) PAWL_CHECK(latest_slots(slots, start, found.back(), start, 4) == found);
}

const std::array setting_targets{Target{"settings", settings},
                                 Target{"yaml", yaml},
                                 Target{"sql", sql},
                                 Target{"address", address},
                                 Target{"cron", calendar<parse_cron>},
                                 Target{"cycle", calendar<parse_cycle>}};

}  // namespace
}  // namespace pawl::detail::fuzz
