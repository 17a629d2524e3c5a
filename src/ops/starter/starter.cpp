#include "ops/starter/starter.hpp"

#include <fmt/core.h>

#include <fstream>

#include "config/node.hpp"
#include "core/text.hpp"
#include "io/transcoder.hpp"
#include "store/store.hpp"

namespace pawl::detail {
namespace {

namespace fs = std::filesystem;

std::string name_after(const fs::path& sample) {
  const std::string file = sample.has_filename() ? sample.filename() : sample.parent_path().filename();
  std::string name;
  for (const char c : lower(file.substr(0, std::min<std::size_t>(file.find('.'), 40)))) {
    const bool plain = is_letter(c) || is_digit(c);
    if (plain || !(name.empty() || name.ends_with('_'))) name += plain ? c : '_';
  }
  if (name.ends_with('_')) name.pop_back();
  if (name.empty()) return "events";
  return is_digit(name.front()) || name == "batch" || name.starts_with("pawl_") || name.starts_with("sqlite_")
             ? "events_" + name
             : name;
}

std::string field_line(const GuessedField& guessed) {
  const Field& field = guessed.field;
  std::string extras;
  for (const auto& [key, value] :
       {std::pair{"from", field.from}, {"format", field.format}, {"decimal_mark", field.decimal_mark}}) {
    if (!value.empty()) extras += fmt::format(", {}: {}", key, value == "." ? R"(".")" : yaml_text(value));
  }
  if (field.required == false) extras += ", required: false";
  const std::string type{type_name(field.type)};
  return fmt::format("      {}: {}{}\n", yaml_text(field.name), extras.empty() ? type : "{type: " + type + extras + "}",
                     guessed.remark.empty() ? "" : "  # " + guessed.remark);
}

std::string settings_text(const StarterRequest& request, const std::string& pattern, const Starter& starter) {
  std::string text = fmt::format(
      "# `pawl check` explains this file, and `pawl settings` lists every key.\n"
      "store: {}\n\npipelines:\n  {}:\n    source: {{file: {}}}\n",
      yaml_text(request.store), yaml_text(starter.name), yaml_text(pattern));
  if (!request.encoding.empty()) text += fmt::format("    encoding: {}\n", yaml_text(request.encoding));
  text += "    fields:\n";
  for (const GuessedField& field : starter.sample.fields) text += field_line(field);
  return text + fmt::format("    sink: {{table: {}}}  # add `key: [FIELD]` to keep one row for each key\n",
                            yaml_text(starter.name));
}

}  // namespace

Result<Starter> write_starter(const StarterRequest& request) {
  if (!request.overwrite && stat_file(request.settings_file)) {
    return fatal(request.settings_file.string() + " exists already; --force overwrites it, and -c names another file");
  }
  if (!request.encoding.empty() && !Transcoder::exists(request.encoding)) {
    return fatal(fmt::format("there is no encoding \"{}\"; `iconv -l` lists them", printable(request.encoding)));
  }
  Starter starter{.name = name_after(request.sample)};
  fs::path pattern = request.sample;
  if (request.sample.empty()) {
    pattern = "events/*.jsonl";
    starter.sample.fields = {{.field = {.name = "id"}}, {.field = {.name = "time", .type = Type::timestamp}}};
  } else {
    starter.sample = PAWL_TRY(study_sample(
        {.source = {.file = request.sample}, .read = {.decoding = {.encoding = request.encoding}}, .directory = "."}));
    // SQLite would sort and compare a decimal as text, and still sum it as a float.
    for (GuessedField& guessed : starter.sample.fields) {
      if (guessed.like_money && is_postgres(request.store)) guessed.field.type = Type::decimal;
      if (guessed.like_money && !is_postgres(request.store))
        guessed.remark = "to sum it exactly: {type: int, scale: 2}";
    }
    if (pattern.is_relative()) {
      const fs::path folder = absolute(pattern).parent_path();
      pattern =
          (relative(folder, absolute(request.settings_file).parent_path()) / pattern.filename()).lexically_normal();
    }
  }
  std::ofstream file{request.settings_file};
  if (!(file << settings_text(request, pattern, starter) << std::flush)) {
    return fatal(
        fmt::format("cannot write {}: {}", request.settings_file.string(), std::generic_category().message(errno)));
  }
  return starter;
}

}  // namespace pawl::detail
