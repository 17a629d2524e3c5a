#include "ops/explain/check.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>

#include "core/text.hpp"
#include "engine/assembly.hpp"
#include "engine/edges.hpp"
#include "io/system.hpp"
#include "jobs/job_control.hpp"
#include "jobs/scheduler.hpp"
#include "ops/desk.hpp"
#include "ops/explain/processes.hpp"
#include "runner/runner.hpp"
#include "sources/outbox/outbox_table.hpp"
#include "sources/table/cursor_table.hpp"
#include "state/pipelines.hpp"
#include "state/work.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t slots_previewed = 5;

Result<> try_first_file(const FileOptions& options, Decoder& decoder, std::vector<std::string>& warnings) {
  const std::vector<FoundFile> files = PAWL_TRY(options.find());
  if (files.empty()) return fatal(fmt::format("no file matches {} yet", options.source.file));
  const std::unique_ptr<OpenFile> open = PAWL_TRY(OpenFile::open(options, files.front().name));
  PAWL_TRY(open->reader.adopt({.path = files.front().name}));
  Batch batch;
  PAWL_TRY(open->reader.read(batch, {.records = 1000, .bytes = std::size_t{4} << 20U}, Ending::drain));
  decoder.decode(batch);
  if (batch.undecoded) return Failure{*batch.undecoded};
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

// Looks where a child would: `directory` is its working directory.
void try_program(const AnySink& sink, const std::filesystem::path& directory, std::vector<std::string>& warnings) {
  const auto* handler = std::get_if<HandlerSink>(&sink);
  const auto* exec = handler != nullptr ? std::get_if<Exec>(&handler->call) : nullptr;
  if (exec == nullptr) return;
  const std::string& program = exec->command.front();
  const auto is_in = [&](const std::string& folder) {
    return access((directory / folder / program).c_str(), X_OK) == 0;
  };
  if (program.contains('/')) {
    if (!is_in("")) warnings.push_back(fmt::format("{} is missing, or is not executable", program));
    return;
  }
  const char* path = std::getenv("PATH");
  std::istringstream folders{path != nullptr ? path : "/bin:/usr/bin"};
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (is_in(folder)) return;
  }
  warnings.push_back(
      fmt::format("there is no program {0} on the PATH; for one beside the settings, write ./{0}", program));
}

// Each with what to add to its errors.
using Runners = std::vector<std::pair<std::string, std::unique_ptr<Runner>>>;

Runners runners_for(Desk& desk, Log& log) {
  const Settings& settings = desk.settings();
  Runners runners;
  const auto add = [&](const auto& part, const std::string& queue, std::string_view noun) {
    const World world{.clock = steady_clock(), .log = log, .pipeline = queue, .run = ""};
    runners.emplace_back(
        fmt::format(" ({} \"{}\")", noun, part.name),
        std::make_unique<Runner>(make_plan(settings, part, world, desk.store()), world, desk.connection(), RunMode{}));
  };
  for (const Pipeline& pipeline : settings.pipelines) add(pipeline, pipeline.name, "pipeline");
  for (const JobType& type : settings.jobs) add(type, queue_of(type.name), "job type");
  if (!settings.processes.empty()) add(*find_job_type(settings, bpmn_type), queue_of(bpmn_type), "job type");
  return runners;
}

// All the setup comes first, since one may use another's tables.
Result<> try_sql(const Runners& runners, Tx& tx) {
  for (const auto phase : {&Runner::set_up, &Runner::check}) {
    for (const auto& [whose, runner] : runners) {
      Result<> tried = (*runner.*phase)(tx);
      if (tried) continue;
      tried.error().message += whose;
      return tried;
    }
  }
  return {};
}

// The table may come later, and its database may be down.
void try_table(const TableOptions& options, Tx& own, std::vector<std::string>& warnings) {
  const auto inspect = [&options](Tx& tx) -> Result<std::vector<std::string>> {
    const CursorTable table = PAWL_TRY(CursorTable::open(tx, options.source));
    PAWL_TRY(table.horizon(tx));
    return table.warnings(tx);
  };
  const auto found = options.database.address.empty()
                         ? own.savepoint([&] { return inspect(own); })
                         : transact(*open_store(options.database)->connect(), Access::read, inspect);
  std::ranges::copy(found ? *found : std::vector{found.error().message}, std::back_inserter(warnings));
}

Result<> consult_store(const Settings& settings, Tx& tx, Explanations& explanations) {
  for (std::size_t i = 0; i < settings.pipelines.size(); ++i) {
    const Pipeline& pipeline = settings.pipelines[i];
    if (std::holds_alternative<TableSource>(pipeline.source))
      try_table(table_options(settings, pipeline), tx, explanations.pipelines[i].warnings);
    const auto* outbox = std::get_if<OutboxSource>(&pipeline.source);
    if (outbox != nullptr) {
      // The application may create it later.
      const Result<OutboxTable> table = OutboxTable::open(tx, *outbox, source_gives_topic(pipeline));
      if (!table && !PAWL_TRY(tx.columns_of(outbox->table)).empty()) return Failure{table.error()};
      if (!table) explanations.pipelines[i].warnings.push_back(table.error().message);
      continue;
    }
    const std::string logic = PAWL_TRY(read_pipeline(tx, pipeline.name)).value_or(PipelineRow{}).logic;
    if (!logic.empty() && logic != logic_of(pipeline)) {
      explanations.pipelines[i].warnings.push_back(
          fmt::format("its fields or SQL were edited since its checkpoint, and earlier rows stay as they were made; "
                      "`pawl pipeline reset {}` redoes them",
                      pipeline.name));
    }
  }
  for (std::size_t i = 0; i < settings.schedules.size(); ++i) {
    Explanation& explanation = explanations.schedules[i];
    explanation.next = PAWL_TRY(coming_slots(tx, settings.schedules[i], slots_previewed));
    if (explanation.next.empty()) explanation.warnings.emplace_back("it has no slots left, so it will not fire");
  }
  return {};
}

Result<> try_on_store(Settings settings, Explanations& explanations) {
  if (!is_postgres(settings.store) && !stat_file(store_address(settings))) settings.store = ":memory:";
  Desk desk{settings, Actor{}};
  const std::unique_ptr<Log> log = make_log({.level = LogLevel::off}, "");
  const Runners runners = runners_for(desk, *log);
  Tx tx = PAWL_TRY(Tx::begin(desk.connection()));
  if (PAWL_TRY(store_version(tx)) < latest_store_version()) PAWL_TRY(migrate(tx));
  PAWL_TRY(declare_store_topics(settings, tx));
  PAWL_TRY(try_sql(runners, tx));
  return consult_store(settings, tx, explanations);
}

}  // namespace

Result<Explanations> check_settings(const Settings& settings) {
  Explanations explanations;
  for (const Pipeline& pipeline : settings.pipelines) {
    std::vector<std::string>& warnings = explanations.pipelines.emplace_back(explain(settings, pipeline)).warnings;
    try_program(pipeline.sink, settings.directory, warnings);
    const auto* source = std::get_if<FileSource>(&pipeline.source);
    if (source == nullptr || source->file == "-") continue;
    const Result<> tried =
        try_first_file(file_options(settings, pipeline, *source), *decoders_of(settings, pipeline)(), warnings);
    if (!tried) warnings.push_back(tried.error().message);
  }
  for (const JobType& type : settings.jobs) {
    if (type.name == bpmn_type) continue;
    try_program(type.handler, settings.directory, explanations.jobs.emplace_back(explain(settings, type)).warnings);
  }
  for (const Schedule& schedule : settings.schedules) explanations.schedules.push_back(explain(settings, schedule));
  if (!settings.processes.empty()) explanations.jobs.push_back(PAWL_TRY(explain_processes(settings)));
  PAWL_TRY(try_on_store(settings, explanations));
  return explanations;
}

}  // namespace pawl::detail
