#include "ops/check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "codec/decoder.hpp"
#include "core/text.hpp"
#include "engine/assembly.hpp"
#include "io/system.hpp"
#include "ops/desk.hpp"
#include "runner/runner.hpp"

namespace pawl::detail {
namespace {

Result<> try_first_file(const FileOptions& options, std::vector<std::string>& warnings) {
  const std::vector<FoundFile> files = PAWL_TRY(options.find());
  if (files.empty()) return fatal(fmt::format("no file matches {} yet", options.source.file));
  const std::unique_ptr<OpenFile> open = PAWL_TRY(OpenFile::open(options, files.front().name));
  PAWL_TRY(open->reader.adopt({.path = files.front().name}));
  Batch batch;
  PAWL_TRY(open->reader.read(batch, {.records = 1000, .bytes = std::size_t{4} << 20U}, Ending::drain));
  make_decoder(options.read)->decode(batch);
  if (!batch.faults.empty()) {
    const auto& [row, fault] = *batch.faults.begin();
    warnings.push_back(fmt::format("{} of the first {} would be rejected. The first: {}: {}",
                                   grouped(std::ssize(batch.faults)), counted(batch.size(), "record"),
                                   batch.origin(row), fault.error.text()));
  }
  for (std::size_t field = 0; field < batch.seen.size() && batch.faults.size() < batch.size(); ++field) {
    if (batch.seen[field]) continue;
    warnings.push_back(fmt::format("none of the first {} has the field \"{}\"", counted(batch.size(), "record"),
                                   options.read.fields[field].name));
  }
  return {};
}

Result<> about(const Pipeline& pipeline, Result<> result) {
  if (!result) result.error().message += fmt::format(" (pipeline \"{}\")", pipeline.name);
  return result;
}

Result<> try_sql(Settings settings, std::vector<Explanation>& explanations) {
  if (!is_postgres(settings.store) && !stat_file(store_address(settings))) settings.store = ":memory:";
  Desk desk{settings, {}};
  const std::unique_ptr<Log> log = make_log({.level = LogLevel::off}, "");
  std::vector<std::unique_ptr<Runner>> runners;
  Tx tx = PAWL_TRY(Tx::begin(desk.connection()));
  if (PAWL_TRY(store_version(tx)) < latest_store_version()) PAWL_TRY(migrate(tx));
  for (const Pipeline& pipeline : settings.pipelines) {
    const World world{.clock = steady_clock(), .log = *log, .pipeline = pipeline.name, .run = ""};
    runners.push_back(
        std::make_unique<Runner>(make_plan(settings, pipeline, world), world, desk.connection(), RunMode{}));
    PAWL_TRY(about(pipeline, runners.back()->set_up(tx)));
  }
  for (std::size_t i = 0; i < runners.size(); ++i) {
    const Pipeline& pipeline = settings.pipelines[i];
    PAWL_TRY(about(pipeline, runners[i]->check(tx)));
    const std::string logic = PAWL_TRY(read_pipeline(tx, pipeline.name)).value_or(PipelineRow{}).logic;
    if (!logic.empty() && logic != logic_of(pipeline)) {
      explanations[i].warnings.push_back(
          fmt::format("its fields or SQL were edited since its checkpoint, and earlier rows stay as they were made; "
                      "`pawl pipeline reset {}` redoes them",
                      pipeline.name));
    }
  }
  return {};
}

}  // namespace

Result<std::vector<Explanation>> check_pipelines(const Settings& settings) {
  std::vector<Explanation> explanations;
  for (const Pipeline& pipeline : settings.pipelines) {
    std::vector<std::string>& warnings = explanations.emplace_back(explain(settings, pipeline)).warnings;
    const auto& source = std::get<FileSource>(pipeline.source);
    if (source.file == "-") continue;
    const Result<> tried = try_first_file(file_options(settings, pipeline, source), warnings);
    if (!tried) warnings.push_back(tried.error().message);
  }
  PAWL_TRY(try_sql(settings, explanations));
  return explanations;
}

}  // namespace pawl::detail
