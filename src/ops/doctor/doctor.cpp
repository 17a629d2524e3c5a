#include "ops/doctor.hpp"

#include <algorithm>
#include <array>

#include "core/secrets.hpp"
#include "core/text.hpp"
#include "ops/doctor/examination.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t findings_of_a_check_max = 20;

Result<> examine_all(Examination& examination) {
  PAWL_TRY(examine_store(examination));
  examination.status = PAWL_TRY(read_status(examination.desk));
  examine_runners(examination);
  PAWL_TRY(examine_sources(examination));
  PAWL_TRY(examine_jobs(examination));
  return examine_failures(examination);
}

}  // namespace

std::string_view to_string(Severity severity) {
  return std::array{"problem", "warning", "note"}.at(std::to_underlying(severity));
}

std::string Examination::when(std::optional<Instant> time) const {
  if (!time) return "never";
  return *time > status.now ? "in " + duration_text(*time - status.now) : duration_text(status.now - *time) + " ago";
}

Result<Table> Examination::ask(std::string_view sql, const Values& parameters) {
  return transact(desk.connection(), Access::read, [&](Tx& tx) { return tx.query(sql, parameters); });
}

std::string shell_word(std::string_view text) {
  const auto plain = [](char c) { return is_letter(c) || is_digit(c) || std::string_view{"_-./:"}.contains(c); };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string{text};
  std::string quoted = "'";
  for (const char c : printable(text)) quoted += c == '\'' ? R"('\'')" : std::string{c};
  return quoted + "'";
}

std::vector<Finding> diagnose(Desk& desk) {
  Examination examination{.desk = desk, .stall_time = desk.settings().stall_time};
  if (const Result<> examined = examine_all(examination); !examined) {
    const std::string& store = desk.settings().store;
    examination.report({.check = "store_down",
                        .subject = "the store",
                        .summary = "it cannot be read, so nothing can commit and the other checks were not made",
                        .evidence = {examined.error().text()},
                        .next = is_postgres(store) ? "pg_isready --dbname " + shell_word(masked(store))
                                                   : "ls -l " + shell_word(store) + "* && df -h ."});
  }
  std::vector<Finding> findings;
  std::map<std::string, std::size_t> seen;
  std::ranges::stable_sort(examination.findings, {}, &Finding::severity);
  for (Finding& finding : examination.findings) {
    if (++seen[finding.check] > findings_of_a_check_max) continue;
    std::erase(finding.evidence, "");
    for (std::string& line : finding.evidence) line = without_secrets(line);
    finding.summary = without_secrets(finding.summary);
    finding.next = without_secrets(finding.next);
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace pawl::detail
