#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <charconv>

#include "cli/commands.hpp"
#include "cli/usage.hpp"
#include "core/text.hpp"
#include "jobs/job_queries.hpp"

namespace pawl::detail {
namespace {

constexpr std::string_view examples_heading = "Examples:\n";

Usage::Argument argument_of(const CLI::Option& option) {
  Usage::Argument argument{.summary = option.get_description(),
                           .required = option.get_required(),
                           .repeated = option.get_items_expected_max() > 1};
  for (const std::string& name : option.get_snames()) argument.flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) argument.flags.push_back("--" + name);
  if (option.get_positional()) argument.place = option.get_name(true);
  if (option.get_items_expected_max() == 0) return argument;

  // CLI11 tells of a validator only in the type's name, as in TEXT:{text,json}.
  const std::string type = option.get_type_name();
  argument.value = type.substr(0, type.find(':'));
  if (const std::size_t open = type.find('{'); open != std::string::npos)
    argument.choices = CLI::detail::split(type.substr(open + 1, type.find('}') - open - 1), ',');
  return argument;
}

Usage usage_of(const CLI::App& app) {  // NOLINT(misc-no-recursion)
  Usage usage{.name = app.get_name(), .summary = app.get_description()};
  const std::string footer = app.get_footer();
  const std::string examples = footer.substr(0, footer.find("\n\n")).substr(examples_heading.size());
  for (const std::string& line : CLI::detail::split(examples, '\n'))
    usage.examples.push_back(CLI::detail::trim_copy(line));
  for (const CLI::Option* option : app.get_options()) usage.arguments.push_back(argument_of(*option));
  for (const CLI::App* command : app.get_subcommands({})) usage.commands.push_back(usage_of(*command));
  return usage;
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", fmt::format("pawl {}", version()));
    app_.footer(fmt::format(R"({}  pawl init sales.csv && pawl run --drain    Load a file into a table
  pawl sql "SELECT count(*) FROM sales"      Look at it
  pawl COMMAND --help                        More about a command

Exit codes: {})",
                            examples_heading, exit_codes));
    add_common(app_);
    add_setup();
    add_run();
    add_reading();
    add_care();
    add_pipeline();
    add_dead_letters();
    add_topics();
    add_views();
    add_jobs();
    add_incidents();
    add_processes();
    add_help();
  }

  [[nodiscard]] Usage usage() const { return usage_of(app_); }

  std::variant<Invocation, Exit> parse(int count, const char* const* arguments) {
    try {
      app_.parse(count, arguments);
      if (given_.command != nullptr) return given_;
      fmt::print(stderr, "{}", app_.help());
    } catch (const CLI::Success& success) {
      app_.exit(success);
      return Exit::fine;
    } catch (const CLI::ParseError& error) {
      complain(error);
    }
    return Exit::misused;
  }

 private:
  void complain(const CLI::ParseError& error) {
    const CLI::App* level = &app_;
    std::string path = "pawl";
    while (!level->get_subcommands().empty()) {
      level = level->get_subcommands().front();
      path += " " + level->get_name();
    }
    std::vector<std::string> known;
    for (const CLI::App* command : level->get_subcommands({})) known.push_back(command->get_name());
    for (const CLI::Option* option : level->get_options()) known.push_back(option->get_name());
    const std::vector<std::string> extras = level->remaining();
    const std::string problem =
        extras.empty() ? error.what()
                       : fmt::format("unknown argument \"{}\"{}", extras.front(), did_you_mean(extras.front(), known));
    fmt::print(stderr, "pawl: {}\nSee `{} --help`.\n", printable(problem), path);
  }

  void add_common(CLI::App& app) {
    app.add_option("-c,--config", given_.settings_file, "The settings file (default: pawl.yaml)")->type_name("FILE");
    app.add_flag_callback("--json", [this] { given_.json = true; }, "Print JSON: one object, or one a line for a list");
  }

  CLI::App& add(CLI::App& parent, const char* name, Command command, const char* summary, std::string_view examples) {
    CLI::App& app = *parent.add_subcommand(name, summary);
    parent.require_subcommand(0, 1);
    app.footer(fmt::format("{}  {}", examples_heading, examples));
    add_common(app);
    if (command != nullptr) app.callback([this, command] { given_.command = command; });
    return app;
  }

  CLI::App& add_change(CLI::App& parent, const char* name, Command command, const char* summary,
                       std::string_view examples) {
    CLI::App& app = add(parent, name, command, summary, examples);
    app.add_option("--note", given_.note, "Why, for the audit trail");
    app.add_flag("-y,--yes", given_.yes, "Do not ask before destroying data");
    return app;
  }

  void add_setup() {
    CLI::App& init = add(app_, "init", init_command, "Write a settings file that loads a sample",
                         "pawl init sales.csv\n  pawl init 'logs/*.jsonl.gz' --store postgresql://app@localhost/shop");
    init.add_option("SAMPLE", given_.sample, "A file, a folder or a pattern; all of it is read")->type_name("FILE");
    init.add_option("--store", given_.store, "A SQLite file or a PostgreSQL URL (default: pawl.db)")
        ->type_name("FILE|URL");
    init.add_option("--encoding", given_.encoding, "What the sample was saved in, if not UTF-8");
    init.add_flag("--force", given_.force, "Overwrite the settings file");
    add(app_, "check", check_command, "Validate the settings and their SQL, and explain each guarantee",
        "pawl check -c orders.yaml");
    add_verify();
    add_change(app_, "migrate", migrate_command, "Create or upgrade Pawl's own tables, and create its topics",
               "pawl migrate");
    add(app_, "settings", settings_command, "List every setting; with --json, as a JSON Schema",
        "pawl settings --json > pawl.schema.json");
  }

  void add_help() {
    add(app_, "manual", manual_command, "Print the man page", "pawl manual | man -l -");
    add(app_, "completion", completion_command, "Print the script that completes Pawl's commands in a shell",
        "pawl completion fish > ~/.config/fish/completions/pawl.fish")
        .add_option("SHELL", given_.shell, "The shell")
        ->check(CLI::IsMember({"bash", "zsh", "fish"}))
        ->required();
  }

  void add_verify() {
    VerifyArguments& verify = given_.verify;
    CLI::App& app = add(app_, "verify", verify_command,
                        "Test in a scratch store that batch sizes, crashes and the clock do not change the tables",
                        "pawl verify orders.jsonl    (and compare with orders.TABLE.expected.csv, if there is one)\n"
                        "  pawl verify --only revenue --setup tables.sql --ignore loaded_at");
    add_text(app, "SAMPLE", given_.sample, "A file of records (default: the beginning of each pipeline's own input)")
        ->type_name("FILE");
    app.add_option("--only", given_.only, "Just this pipeline; may be repeated")
        ->type_name("NAME")
        ->allow_extra_args(false);
    app.add_option("--limit", verify.limit, "The most records to use (default: 1000)")
        ->transform(whole_number())
        ->check(CLI::Range(1, 1'000'000));
    add_text(app, "--key", verify.key, "Where in each of the sample's records its key is")->type_name("POINTER");
    add_text(app, "--setup", verify.setup, "SQL that makes and fills the other tables that the pipelines use")
        ->type_name("FILE");
    app.add_option("--ignore", verify.ignored, "A column, a table or TABLE.COLUMN that may differ; may be repeated")
        ->type_name("NAME")
        ->allow_extra_args(false);
    add_text(app, "--store", verify.store, "A PostgreSQL URL to use in place of the settings', or :memory: for SQLite");
  }

  void add_run() {
    CLI::App& run =
        add(app_, "run", run_command, "Run pipelines, jobs and schedules, until SIGTERM or Ctrl-C",
            "pawl run\n  pawl run --drain --only sales --json\n  zcat old.jsonl.gz | pawl run    (with `file: \"-\"`)");
    run.add_flag("--drain", given_.drain, "Stop once the sources are at their end and no job is due");
    run.add_option("--wait", given_.wait, "With --drain: how long to wait for a retry or an outage (default: 30s)")
        ->type_name("DURATION");
    run.add_option("--only", given_.only, "Run just this pipeline, job type or schedule; may be repeated")
        ->type_name("NAME");
    run.add_option("--log-format", given_.log_format, "The form of the log on standard error")
        ->check(CLI::IsMember({"text", "json"}));
    add_text(run, "--listen", given_.listen, "In place of `listen`, or off. A drain serves only if it is given this")
        ->type_name("ADDRESS");
  }

  void add_care() {
    add(app_, "doctor", doctor_command, "Find out what is stuck and why, and what to do next", "pawl doctor");
    CLI::App& console = add(app_, "console", console_command, "Serve the console and the API, and run nothing",
                            "pawl console\n  pawl console --listen 127.0.0.1:8080");
    add_text(console, "--listen", given_.listen, "Where (default: `listen`, or else 127.0.0.1:7295)")
        ->type_name("ADDRESS");
    CLI::App& backup = add_change(app_, "backup", backup_command, "Copy a SQLite store, also while it is in use",
                                  "pawl backup backups/monday.db");
    add_text(backup, "FILE", given_.file, "The copy")->required();
    backup.add_flag("--force", given_.force, "Replace the file if it exists");
    CLI::App& restore = add_change(app_, "restore", restore_command, "Replace a SQLite store with a backup",
                                   "pawl restore backups/monday.db --yes");
    add_text(restore, "FILE", given_.file, "The backup")->required();
  }

  void add_reading() {
    add(app_, "status", status_command, "Show the state, totals and lag of each pipeline and job type",
        "pawl status --json\n  pawl status --watch")
        .add_flag("--watch", given_.watch, "Show it again every second, until Ctrl-C");
    add(app_, "sql", sql_command, "Read the store", "pawl sql \"SELECT city, total FROM revenue ORDER BY total DESC\"")
        .add_option("QUERY", given_.sql, "One statement, which can only read")
        ->required();
    add(app_, "audit", audit_command, "Show who changed what", "pawl audit --limit 20")
        .add_option("--limit", given_.limit, "Only the latest so many")
        ->check(CLI::PositiveNumber);
  }

  void add_pipeline() {
    CLI::App& pipeline = add(app_, "pipeline", nullptr, "Pause, resume, skip, seek, reset or drop a pipeline",
                             "pawl pipeline pause sales");
    const auto add_one = [&](const char* name, Command command, const char* summary, std::string_view examples,
                             int most) -> CLI::App& {
      CLI::App& app = add_change(pipeline, name, command, summary, examples);
      app.add_option("NAME", given_.pipelines, "The pipeline")
          ->required()
          ->expected(1, most)
          ->allow_extra_args(most > 1);
      return app;
    };
    add_one("pause", pause_command, "Stop it committing, also across restarts",
            "pawl pipeline pause sales --note 'index rebuild'", 1);
    add_one("resume", resume_command, "Let a paused or failed pipeline go on", "pawl pipeline resume sales", 1);
    add_one("skip", skip_command, "Set the record that it is stuck at aside as a dead letter",
            "pawl pipeline skip sales", 1);
    CLI::App& seek =
        add_one("seek", seek_command, "Move its checkpoint, leaving its tables alone: going back applies records again",
                "pawl pipeline seek sales --to latest\n  pawl pipeline seek sales --file sales.csv --line 212\n"
                "  pawl pipeline seek revenue --to 2026-03-04T09:30:00Z\n"
                "  pawl pipeline seek revenue --partition 3 --to earliest    (past offsets that have expired)\n"
                "  pawl pipeline seek revenue --partition 3 --offset 70",
                1);
    seek.add_option("--to", given_.to, "earliest or latest; for topics, also a time");
    add_text(seek, "--topic", given_.topic, "Only this one of its topics")->type_name("NAME");
    add_partition(seek, "Only this partition");
    seek.add_option("--file", given_.file, "One of its files, relative to the settings file")->type_name("FILE");
    seek.add_option("--line", given_.line, "Go on with the first record at or after this line of --file")
        ->check(CLI::PositiveNumber);
    seek.add_option("--offset", given_.offset, "The same by byte, after decompression; or an offset of --partition")
        ->transform(whole_number())
        ->check(CLI::NonNegativeNumber);
    add_one("reset", reset_command, "Empty its tables and forget its state, so that it reads everything again",
            "pawl pipeline reset sales --yes", 1000);
    add_one("drop", drop_command, "Drop its tables and forget it", "pawl pipeline drop sales --yes", 1000)
        .add_flag("--force", given_.force, "Drop a version even if it has effects left to make, or old readers");
  }

  void add_views() {
    ViewArguments& view = given_.view;
    CLI::App& views = add(app_, "view", nullptr, "List, compare or switch the versions of a view, or drop one",
                          "pawl view diff revenue\n  pawl view switch revenue revenue_v2");
    const auto with_view = [&view](CLI::App& app) -> CLI::App& {
      add_text(app, "NAME", view.name, "The view")->required();
      return app;
    };
    add(views, "list", view_list_command, "Show each version's position, lag, rate and time to catch up",
        "pawl view list");
    CLI::App& diff =
        with_view(add(views, "diff", view_diff_command, "Compare a version with the serving one, at the same position",
                      "pawl view diff revenue\n  pawl view diff revenue revenue_v3 --samples 50"));
    add_text(diff, "VERSION", view.version, "The new one (default: the last that does not serve)");
    add_text(diff, "--old", view.against, "The old one (default: the serving one)")->type_name("VERSION");
    diff.add_option("--samples", view.samples, "How many of the rows that differ to show (default: 10)")
        ->transform(whole_number())
        ->check(CLI::Range(0, 100'000));
    CLI::App& switching =
        with_view(add_change(views, "switch", view_switch_command, "Make readers see another version",
                             "pawl view switch revenue revenue_v2 --note 'leaves out cancelled orders'"));
    add_text(switching, "VERSION", view.version, "The version")->required();
    switching.add_flag("--force", given_.force, "Even if it is behind or has dead letters");
    switching.add_flag("--change-columns", view.change_columns, "Give the view that version's columns, if they differ");
    for (CLI::App* app : {&diff, &switching}) {
      app->add_option("--wait", view.wait, "How long to wait for a running version to catch up (default: 10s)")
          ->type_name("DURATION");
    }
    with_view(add_change(views, "drop", view_drop_command,
                         "Drop a view that has left the settings, and keep its tables",
                         "pawl view drop revenue --yes"));
  }

  CLI::App& with_filters(CLI::App& app) {
    app.add_option("ID", given_.ids, "Dead letters, by id");
    app.add_option("--pipeline", given_.pipeline, "Those of this pipeline")->type_name("NAME");
    app.add_option("--class", given_.failure_class, "Those of this class")
        ->check(CLI::IsMember({"reject", "conflict", "retry"}));
    app.add_option("--reason", given_.reason, "Those whose reason holds this text");
    add_text(app, "--cause", given_.cause, "Those with just this cause; see `pawl dlq causes`");
    app.add_flag("--all", given_.all, "Every one");
    return app;
  }

  void add_dead_letters() {
    CLI::App& dlq = add(app_, "dlq", nullptr, "List, show, replay, discard or import dead letters",
                        "pawl dlq list\n  pawl dlq replay --all");
    with_limit(with_filters(add(dlq, "list", dlq_list_command, "List them, oldest first",
                                "pawl dlq list --pipeline sales --class conflict")));
    add(dlq, "causes", causes_command, "Count them by what went wrong", "pawl dlq causes");
    with_filters(add(dlq, "show", dlq_show_command, "Show them with their bytes",
                     "pawl dlq show 7\n  pawl dlq show --all --raw > to-mend.jsonl"))
        .add_flag("--raw", given_.raw, "Print only the original bytes, each with a line end");
    with_stages(with_filters(
        add_change(dlq, "replay", dlq_replay_command, "Queue them for the running or the next `pawl run`",
                   "pawl dlq replay 7 9\n  pawl dlq replay --reason 'CHECK constraint' --note 'constraint relaxed'")));
    with_filters(add_change(dlq, "discard", dlq_discard_command, "Delete them for good",
                            "pawl dlq discard --class conflict --yes"));
    CLI::App& importing = with_topic(add_change(
        dlq, "import", dlq_import_command, "Copy them from a topic of Pawl's, Spring Kafka's or Kafka Connect's",
        "pawl dlq import orders.dlq\n  pawl dlq import orders-dlt --pipeline revenue"));
    add_text(importing, "--pipeline", given_.pipeline, "Whose they become (default: the one that reads their topic)")
        ->type_name("NAME");
    add_from(importing, "default: where the last import ended");
  }

  CLI::App& with_topic(CLI::App& app) {
    add_text(app, "TOPIC", given_.topic, "The topic")->required();
    return app;
  }

  CLI::Option* add_from(CLI::App& app, std::string_view otherwise) {
    return add_text(app, "--from", given_.topics.from,
                    fmt::format("earliest, latest or a time ({})", otherwise).c_str());
  }

  void add_topics() {
    TopicArguments& topic = given_.topics;
    CLI::App& topics = add(app_, "topic", nullptr, "Create, list, describe, write, read or compact topics",
                           "pawl topic produce orders --key /id < orders.jsonl\n  pawl topic describe orders");
    CLI::App& create = with_topic(add_change(topics, "create", topic_create_command, "Create one",
                                             "pawl topic create orders --partitions 6 --retention 30d"));
    create.add_option("--partitions", topic.partitions, "How many")
        ->transform(whole_number())
        ->check(CLI::Range(1, 100'000));
    create.add_option("--retention", topic.retention, "How long records are kept, or forever")->type_name("DURATION");
    create.add_option("--retention-bytes", topic.retention_bytes, "How much of each partition is kept")
        ->type_name("SIZE");
    create.add_flag("--compact", topic.compact, "Keep only the latest record of each key");
    create.add_option("--replication", topic.replication, "On Kafka: how many copies")
        ->transform(whole_number())
        ->check(CLI::Range(1, 1000));
    add(topics, "list", topic_list_command, "List them", "pawl topic list");
    with_topic(add(topics, "describe", topic_describe_command, "Show its settings, its offsets and each group's lag",
                   "pawl topic describe orders"));
    add_produce(topics);
    add_consume(topics);
    with_topic(add_change(topics, "compact", topic_compact_command,
                          "Apply retention and compaction now, to a topic in the store", "pawl topic compact prices"));
  }

  CLI::App& with_schema(CLI::App& app, const char* summary) {
    add_text(app, "--schema", given_.topics.schema, summary)->type_name("FILE");
    add_text(app, "--message", given_.topics.message, "Which message of the .proto")->type_name("NAME");
    return app;
  }

  void add_produce(CLI::App& topics) {
    TopicArguments& topic = given_.topics;
    CLI::App& app = with_topic(add_change(
        topics, "produce", topic_produce_command, "Publish each line as a record",
        "pawl topic produce orders --key /id < orders.jsonl\n  echo o-17 | pawl topic produce orders --tombstones"));
    add_text(app, "FILE", topic.input, "By default standard input; it may be gzip or zstd");
    add_text(app, "--key", topic.key, "Where in each line's JSON its key is")->type_name("POINTER");
    add_text(app, "--id", topic.id, "Where its event_id is (default: a new one)")->type_name("POINTER");
    app.add_option("--header", topic.headers, "May be repeated")->type_name("NAME=VALUE")->allow_extra_args(false);
    add_partition(app, "Publish to this one, whatever the key");
    app.add_flag("--tombstones", topic.tombstones, "Publish no values. Without --key, each line is a key");
    app.add_flag("--receipts", topic.receipts, "Print each line's partition, offset and event_id");
    add_text(app, "--rejects", topic.rejects, "A new file for the lines that fail (default: TOPIC-ID.rejects)")
        ->type_name("FILE");
    with_schema(app, "Publish each line of JSON as this .avsc, .proto or JSON Schema has it")
        .add_flag("--latest-schema", topic.latest_schema, "Or as the latest schema of the topic in the registry has it")
        ->excludes("--schema");
    app.add_option("--encoding", given_.encoding, "What the lines were saved in, if they are to become UTF-8");
    app.add_option("--wait", given_.wait, "How long to wait for an acknowledgement (default: 30s)")
        ->type_name("DURATION");
    app.add_option("-X,--kafka", topic.properties, "A property of librdkafka's, such as acks=1; may be repeated")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
  }

  void add_consume(CLI::App& topics) {
    CLI::App& app =
        with_topic(add(topics, "consume", topic_consume_command, "Print its records, and store no position",
                       "pawl topic consume orders --drain\n  pawl topic consume orders --from latest --json"));
    app.add_flag("--drain", given_.drain, "Stop where the topic ends now, instead of following it");
    with_schema(app, "Print values as JSON, by this .avsc or .proto (default: by the registry, if there is one)")
        .add_flag("--raw", given_.raw, "Print the bytes as they are")
        ->excludes("--schema");
    CLI::Option* from = add_from(app, "default: earliest");
    add_partition(app, "Only this partition");
    app.add_option("--offset", given_.offset, "Begin at this offset of --partition")
        ->transform(whole_number())
        ->check(CLI::NonNegativeNumber)
        ->needs("--partition")
        ->excludes(from);
    with_limit(app);
  }

  void with_stages(CLI::App& app) {
    StagedArguments& staged = given_.staged;
    CLI::Option* wanted =
        app.add_flag("--staged", staged.wanted, "A few first, then more and more, halting when too many fail");
    app.add_option("--stage-size", staged.size, "How many in the first stage (default: 100)")
        ->check(CLI::Range(1, 1'000'000'000))
        ->needs(wanted);
    app.add_option("--growth", staged.growth, "How many times larger each stage is than the last (default: 5)")
        ->check(CLI::Range(1, 1000))
        ->needs(wanted);
    app.add_option("--pause", staged.pause, "Between stages (default: 5s)")->type_name("DURATION")->needs(wanted);
    app.add_option("--min-success", staged.percent, "The share of a stage that must succeed (default: 99)")
        ->type_name("PERCENT")
        ->needs(wanted);
    app.add_flag("--detach", staged.detach, "Return at once, instead of following a running `pawl run`")->needs(wanted);
  }

  // An empty filter would match everything, and is most likely a shell variable that was never set.
  static CLI::Option* add_text(CLI::App& app, const char* name, std::string& text, const char* summary) {
    return app.add_option(name, text, summary)->check([](const std::string& value) {
      return value.empty() ? "it cannot be empty" : "";
    });
  }

  // CLI11 would read 010 as 8, and cut a number that is too large down to size.
  static CLI::Validator whole_number() {
    const auto normalise = [](std::string& text) -> std::string {
      std::int64_t number = 0;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
      if (error != std::errc{} || end != text.data() + text.size()) return text + " is not a whole number of 64 bits";
      text = std::to_string(number);
      return "";
    };
    return {normalise, ""};
  }

  CLI::App& with_incident_filters(CLI::App& app) {
    JobArguments& job = given_.job;
    app.add_option("ID", given_.ids, "Jobs, by id")->transform(whole_number());
    add_text(app, "--type", job.type, "Those of this type");
    add_text(app, "--key", job.key, "Those with this business, exclusive or unique key");
    add_text(app, "--unique-key", job.unique_key, "The unfinished one with this unique key");
    add_text(app, "--reason", given_.reason, "Those whose last error holds this text");
    add_text(app, "--cause", given_.cause, "Those with just this cause; see `pawl incident causes`");
    app.add_flag("--all", given_.all, "Every one that the other filters leave");
    return app;
  }

  CLI::App& with_job_filters(CLI::App& app) {
    JobArguments& job = given_.job;
    with_incident_filters(app)
        .add_option("--state", job.state, "Those in this state")
        ->check(CLI::IsMember(std::vector<std::string>{job_states.begin(), job_states.end()}));
    app.add_flag("--failed", job.failed, "Those that have failed at least once and are not done");
    app.add_flag("--no-attempts-left", job.incidents, "The incidents");
    app.add_flag("--due", job.due, "Those that are due and have not started");
    app.add_flag("--overdue", job.overdue, "Those that have been so for a minute");
    app.add_option("--due-for", job.due_for, "Those that have been so for this long")->type_name("DURATION");
    return app;
  }

  CLI::App& with_place_in_line(CLI::App& app) {
    JobArguments& job = given_.job;
    app.add_option("--priority", job.priority, "The highest goes first")->transform(whole_number());
    CLI::Option* at = app.add_option("--at", job.at, "When it is due: now, or a time, in UTC unless it has an offset");
    app.add_option("--in", job.in, "How long until it is due")->type_name("DURATION")->excludes(at->type_name("TIME"));
    return app;
  }

  void with_limit(CLI::App& app) {
    app.add_option("--limit", given_.limit, "At most so many")->check(CLI::PositiveNumber);
  }

  void add_partition(CLI::App& app, const char* summary) {
    app.add_option("--partition", given_.partition, summary)->transform(whole_number())->check(CLI::NonNegativeNumber);
  }

  void add_job_add(CLI::App& jobs) {
    JobArguments& job = given_.job;
    CLI::App& app = with_place_in_line(
        add_change(jobs, "add", job_add_command, "Add a job",
                   "pawl job add send_notice '{\"case\":17}'\n  pawl job add remind --in 24h --unique-key user-9"));
    add_text(app, "TYPE", job.type, "Its type")->required();
    app.add_option("PAYLOAD,--payload", job.payload, "JSON, or - to read it from standard input (default: {})");
    add_text(app, "--exclusive-key", job.exclusive_key, "Jobs with the same one never run at the same time");
    add_text(app, "--unique-key", job.unique_key, "Add nothing if an unfinished job of this type has it");
    add_text(app, "--business-key", job.business_key, "What to find it by");
    app.add_option("--header", job.headers, "May be repeated")->type_name("NAME=VALUE")->allow_extra_args(false);
    app.add_flag("--force", given_.force, "Add it even if neither the settings nor the store know its type");
  }

  void add_jobs() {
    CLI::App& jobs = add(app_, "job", nullptr, "Add, list, show, run, suspend, resume, change or cancel jobs",
                         "pawl job add send_notice\n  pawl job list --failed");
    add_job_add(jobs);
    with_limit(with_job_filters(add(jobs, "list", job_list_command, "List them, oldest first",
                                    "pawl job list --overdue\n  pawl job list --type send_notice --failed")));
    with_job_filters(
        add(jobs, "show", job_show_command, "Show them with their payloads and failed attempts", "pawl job show 7"));
    add_change(jobs, "run", job_run_command, "Run one here and now, even if it is not due, suspended or an incident",
               "pawl job run 7")
        .add_option("ID", given_.ids, "The job")
        ->transform(whole_number())
        ->required()
        ->expected(1)
        ->allow_extra_args(false);
    with_job_filters(add_change(jobs, "suspend", job_suspend_command,
                                "Hold jobs back; with only --type, the type itself and so its future jobs too",
                                "pawl job suspend 7\n  pawl job suspend --type send_notice --note 'mail is down'"));
    with_job_filters(add_change(jobs, "resume", job_resume_command,
                                "Let suspended jobs go on; with only --type, the type itself",
                                "pawl job resume 7\n  pawl job resume --type send_notice"));
    with_place_in_line(
        with_job_filters(add_change(jobs, "set", job_set_command, "Change their priority or due time",
                                    "pawl job set 7 --priority 100\n  pawl job set --state retrying --at now")));
    with_job_filters(add_change(jobs, "cancel", job_cancel_command, "Delete those that are not running",
                                "pawl job cancel --type remind --unique-key user-9\n  pawl job cancel --failed --yes"));
  }

  void add_incidents() {
    CLI::App& incidents = add(app_, "incident", nullptr, "List, show or retry the jobs that have no attempts left",
                              "pawl incident list\n  pawl incident retry --all --staged");
    incidents.callback([this] { given_.job.incident_command = given_.job.incidents = true; });
    with_limit(with_incident_filters(
        add(incidents, "list", job_list_command, "List them, oldest first", "pawl incident list --type send_notice")));
    add(incidents, "causes", causes_command, "Count them by what went wrong", "pawl incident causes");
    with_incident_filters(add(incidents, "show", job_show_command, "Show them with their payloads and failed attempts",
                              "pawl incident show 7"));
    with_stages(with_incident_filters(
        add_change(incidents, "retry", incident_retry_command, "Give them all their attempts again",
                   "pawl incident retry 7\n  pawl incident retry --type send_notice --staged --pause 1m")));
  }

  void add_processes() {
    ProcessArguments& given = given_.process;
    CLI::App& process = add(app_, "process", nullptr, "Check, deploy, start, show or repair Camunda 7 processes",
                            "pawl process check models/*.bpmn\n  pawl process start approval --business-key case-17");
    const auto with_variables = [&](CLI::App& app) -> CLI::App& {
      add_text(app, "JSON", given.variables, "Variables, as one object");
      return app;
    };
    const auto on_one = [&](const char* name, Command command, const char* summary, const char* example) -> CLI::App& {
      CLI::App& app = add_change(process, name, command, summary, example);
      add_text(app, "ID", given.instance, "The instance")->required();
      return app;
    };
    add(process, "check", process_check_command, "Name all that keeps a model from running, with its line",
        "pawl process check models/*.bpmn")
        .add_option("FILE", given.files, "BPMN files")
        ->required();
    add_change(process, "deploy", process_deploy_command, "Make a new version of each that has changed",
               "pawl process deploy approval.bpmn")
        .add_option("FILE", given.files, "BPMN files")
        ->required();
    CLI::App& start = add_change(process, "start", process_start_command, "Start its latest version",
                                 R"(pawl process start approval '{"amount":250}' --business-key case-17)");
    add_text(start, "KEY", given.name, "The process's id in its model")->required();
    add_text(with_variables(start), "--business-key", given.business_key, "What messages find it by");
    CLI::App& message = add_change(process, "message", process_message_command,
                                   "Send one to the instance that waits for it, or start one",
                                   "pawl process message paid --business-key case-17");
    add_text(message, "NAME", given.name, "The message")->required();
    add_text(with_variables(message), "--business-key", given.business_key, "Only to an instance with this one");
    add_text(message, "--instance", given.instance, "Only to this one")->type_name("ID");
    CLI::App& list =
        add(process, "list", process_list_command, "List instances, newest first", "pawl process list --state active");
    add_text(list, "--key", given.name, "Those of this process");
    add_text(list, "--business-key", given.business_key, "Those with this one");
    list.add_option("--state", given.state, "Those in this state")
        ->check(CLI::IsMember({"active", "suspended", "completed", "cancelled"}));
    with_limit(list);
    CLI::App& show = add(process, "show", process_show_command, "Show an instance's variables, waits and history",
                         "pawl process show ID");
    add_text(show, "ID", given.instance, "The instance")->required();
    with_variables(on_one("set", process_set_command, "Repair its variables", R"(pawl process set ID '{"amount":25}')"))
        .add_option("--unset", given.unset, "Remove this one; may be repeated")
        ->type_name("NAME")
        ->allow_extra_args(false);
    CLI::App& complete = on_one("complete", process_complete_command, "Complete a user task",
                                R"(pawl process complete ID review '{"approved":true}')");
    add_text(complete, "ACTIVITY", given.name, "The task's id in its model")->required();
    with_variables(complete);
    on_one("cancel", process_cancel_command, "End it, with those that it has called", "pawl process cancel ID --yes");
    on_one("suspend", process_suspend_command, "Hold back its jobs, tasks and messages", "pawl process suspend ID");
    on_one("resume", process_resume_command, "Let it go on", "pawl process resume ID");
  }

  CLI::App app_{"Pawl turns events into rows, calls and durable jobs, and never loses one.", "pawl"};
  Invocation given_;
};

}  // namespace

std::variant<Invocation, Exit> parse_arguments(int count, const char* const* arguments) {
  // Half a command line is not valid, so CLI11 must not see it.
  if (count > 1 && arguments[1] == candidates_request)
    return Invocation{.command = candidates_command, .typed = {arguments + 2, arguments + count}};
  return Parser{}.parse(count, arguments);
}

Usage declared_usage() { return Parser{}.usage(); }

}  // namespace pawl::detail
