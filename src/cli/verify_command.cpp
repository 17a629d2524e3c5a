#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/text.hpp"
#include "verify/verification.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t rows_shown = 20;

std::string rows_json(const Mismatch& mismatch, const std::vector<Values>& rows) {
  std::vector<std::string> objects;
  for (const Values& row : rows) objects.push_back(row_json({.columns = mismatch.columns}, row).text());
  return json_array(objects);
}

std::string finding_json(const Flaw& finding, const std::vector<SampleLine>& smallest) {
  std::vector<std::string> records;
  for (const auto& [origin, text] : smallest)
    records.push_back(JsonObject{}.add("origin", origin).add("record", text).text());
  JsonObject tables;
  for (const Mismatch& mismatch : finding.mismatches) {
    tables.add_json(mismatch.table, JsonObject{}
                                        .add_json(finding.first_label, rows_json(mismatch, mismatch.first))
                                        .add_json(finding.second_label, rows_json(mismatch, mismatch.second))
                                        .text());
  }
  JsonObject object;
  object.add("kind", finding.kind).add("problem", finding.problem).add("advice", or_null(finding.advice));
  return object.add_json("smallest_input", json_array(records)).add_json("tables", tables.text()).text();
}

std::string verification_json(const Verification& one) {
  JsonObject object;
  object.add("ok", !one.finding).add("skipped", or_null(one.skipped)).add("records", one.records);
  object.add_json("tried", json_strings(one.tried)).add_json("notes", json_strings(one.notes));
  return object.add_json("finding", one.finding ? finding_json(*one.finding, one.smallest) : "null").text();
}

void print_mismatch(const Flaw& finding, const Mismatch& mismatch) {
  Table table{.columns = mismatch.columns};
  table.columns.insert(table.columns.begin(), mismatch.table);
  const auto add = [&](const std::string& label, const std::vector<Values>& rows) {
    const auto add_row = [&](const Values& values, const std::string& first) {
      Values& row = table.rows.emplace_back(Values{first});
      row.insert(row.end(), values.begin(), values.end());
      row.resize(table.columns.size(), "");
    };
    for (const Values& row : std::span{rows}.first(std::min(rows.size(), rows_shown))) add_row(row, label);
    if (rows.empty()) add_row({}, label + ": no such row");
    if (rows.size() > rows_shown) add_row({}, fmt::format("{}: {} more", label, rows.size() - rows_shown));
  };
  add(finding.first_label, mismatch.first);
  add(finding.second_label, mismatch.second);
  fmt::print("\n");
  print_table(table, false);
}

void print_verification(const Verification& one) {
  if (!one.skipped.empty()) {
    fmt::print("{}: skipped: {}\n", one.pipeline, one.skipped);
  } else if (one.finding) {
    fmt::print("{}: FAILED: {}\n", one.pipeline, printable(one.finding->problem));
  } else {
    fmt::print("{}: ok: {} always gave the same rows ({})\n", one.pipeline, counted(one.records, "record"),
               printable(join(one.tried)));
  }
  for (const std::string& note : one.notes) fmt::print("  note: {}\n", printable(note));
  if (!one.finding) return;
  if (!one.smallest.empty()) fmt::print("\nThe smallest input that shows it:\n");
  for (const auto& [origin, text] : one.smallest) fmt::print("  {}: {}\n", origin, printable(text));
  for (const Mismatch& mismatch : one.finding->mismatches) print_mismatch(*one.finding, mismatch);
  if (!one.finding->advice.empty()) fmt::print("\n{}\n", one.finding->advice);
  fmt::print("\n");
}

}  // namespace

Result<Exit> verify_command(const Invocation& invocation) {
  const VerifyArguments& given = invocation.verify;
  const std::vector<Verification> all =
      PAWL_TRY(verify_pipelines(PAWL_TRY(settings_for(invocation)),
                                {.sample = {.file = invocation.sample, .key = given.key, .limit = given.limit},
                                 .only = invocation.only,
                                 .setup_file = given.setup,
                                 .ignored = given.ignored,
                                 .store = given.store}));
  const bool ok = std::ranges::none_of(all, [](const Verification& one) { return one.finding.has_value(); });
  JsonObject pipelines;
  for (const Verification& one : all) {
    pipelines.add_json(one.pipeline, verification_json(one));
    if (!invocation.json) print_verification(one);
  }
  if (invocation.json) print_json(JsonObject{}.add("ok", ok).add_json("pipelines", pipelines.text()));
  return ok ? Exit::fine : Exit::failed;
}

}  // namespace pawl::detail
