#include <fmt/core.h>

#include <set>

#include "codec/times.hpp"
#include "config/checker.hpp"
#include "core/relation.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t name_size_max = 63;  // PostgreSQL cuts longer ones.

void check_field(Checker& checker, const Field& field) {
  const auto require = [&](bool condition, const char* key, const std::string& message) {
    checker.require(condition, {"fields", field.name, key},
                    fmt::format("field \"{}\": {}", printable(field.name), message));
  };
  const bool timed = field.type == Type::timestamp || field.type == Type::date;
  const bool exact = field.type == Type::integer || field.type == Type::decimal;
  require(!field.name.empty() && field.name.size() <= name_size_max && !field.name.contains('"') &&
              printable(field.name) == field.name,
          "", "a name needs 1 to 63 bytes and no double quote; choose another, and put this one in `from`");
  require(Relation{.columns = system_columns()}.find(field.name) == nullptr, "",
          "`batch` has a column of that name already; choose another, and put this one in `from`");
  require(timed || field.format.empty(), "format", "`format` is for a timestamp or a date");
  require(field.format.empty() || field.format.contains('%') ||
              std::set<std::string>{"unix", "unix_ms", "unix_us", "unix_ns"}.contains(field.format),
          "format", R"(`format` must be unix, unix_ms, unix_us, unix_ns, or a pattern such as "%d/%m/%Y %H:%M")");
  require(field.type == Type::timestamp || field.zone.empty(), "zone", "`zone` is for a timestamp");
  require(field.zone.empty() || TimeReader::zone_exists(field.zone), "zone",
          fmt::format("there is no time zone \"{}\"; write a name such as Europe/Berlin", printable(field.zone)));
  require(exact || !field.scale, "scale", "`scale` is for an int or a decimal");
  const int scale_max = field.type == Type::integer ? 18 : 1000;
  require(field.scale.value_or(0) >= 0 && field.scale.value_or(0) <= scale_max, "scale",
          fmt::format("`scale` must be from 0 to {}", scale_max));
  require(is_decimal_mark(field.decimal_mark), "decimal_mark", R"(`decimal_mark` must be "." or ",")");
}

}  // namespace

void check_fields(Checker& checker, const std::vector<Field>& fields) {
  const std::set<std::string> reserved{"cmax", "cmin", "ctid", "tableoid", "xmax", "xmin"};
  std::set<std::string> seen;
  for (const Field& field : fields) {
    check_field(checker, field);
    checker.require(seen.insert(lower(field.name)).second, {"fields", field.name},
                    fmt::format("two fields are named \"{}\", since SQL ignores letter case", printable(field.name)));
    checker.require(
        !checker.postgres || !reserved.contains(lower(field.name)), {"fields", field.name},
        fmt::format("PostgreSQL keeps the column name \"{}\" for itself; choose another, and put this one in `from`",
                    field.name));
  }
}

}  // namespace pawl::detail
