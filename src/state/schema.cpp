#include "state/schema.hpp"

#include <array>

// A migration that has been released never changes. Times are microseconds since 1970, by the store's clock.
namespace pawl::detail {
namespace {

constexpr std::string_view pipelines = R"(
  CREATE TABLE pawl_migrations (
    version    bigint PRIMARY KEY,
    name       text NOT NULL,
    written_by text NOT NULL,
    applied_at bigint NOT NULL
  );

  CREATE TABLE pawl_pipelines (
    name         text PRIMARY KEY,
    generation   bigint NOT NULL DEFAULT 0,  -- Rises with each action of an operator.
    paused       bigint NOT NULL DEFAULT 0,
    skip_at      text NOT NULL DEFAULT '',
    skip_reason  text NOT NULL DEFAULT '',
    state        text NOT NULL DEFAULT 'created',
    reason       text NOT NULL DEFAULT '',
    blocked_at   text NOT NULL DEFAULT '',
    run          text NOT NULL DEFAULT '',
    seen_at      bigint,
    committed_at bigint,
    last_commit  text NOT NULL DEFAULT '',
    logic        text NOT NULL DEFAULT '',
    next_seq     bigint NOT NULL DEFAULT 0,
    done         bigint NOT NULL DEFAULT 0,
    duplicate    bigint NOT NULL DEFAULT 0,
    ignored      bigint NOT NULL DEFAULT 0,
    dead         bigint NOT NULL DEFAULT 0
  );

  -- Never deleted, or an old revision could become valid again.
  CREATE TABLE pawl_revisions (
    pipeline text NOT NULL,
    scope    text NOT NULL,
    revision bigint NOT NULL,
    PRIMARY KEY (pipeline, scope)
  ) {clustered};

  CREATE TABLE pawl_checkpoints (
    pipeline    text NOT NULL,
    shard       text NOT NULL,
    part        bigint NOT NULL,
    next_offset bigint NOT NULL,
    detail      {bytes} NOT NULL,
    updated_at  bigint NOT NULL,
    PRIMARY KEY (pipeline, shard)
  );

  CREATE TABLE pawl_inbox (
    pipeline text NOT NULL,
    id       {bytes} NOT NULL,
    content  bigint NOT NULL,
    part     bigint NOT NULL,
    seen_at  bigint NOT NULL,
    PRIMARY KEY (pipeline, id)
  ) {clustered};
  CREATE INDEX pawl_inbox_expiry ON pawl_inbox (seen_at, pipeline);

  -- state: dead | ready | leased. While leased, run_at is the lease's end.
  CREATE TABLE pawl_work (
    id              {id},
    pipeline        text NOT NULL,
    state           text NOT NULL,
    run_at          bigint NOT NULL DEFAULT 0,
    token           bigint NOT NULL DEFAULT 0,
    class           text NOT NULL,
    reason          text NOT NULL,
    attempts        bigint NOT NULL,
    first_failed_at bigint NOT NULL,
    last_failed_at  bigint NOT NULL,
    version         text NOT NULL,
    replayable      bigint NOT NULL,
    trace_id        text NOT NULL,
    shard           text NOT NULL,
    part            bigint NOT NULL,
    record_offset   bigint NOT NULL,
    file            text NOT NULL,
    line            bigint NOT NULL,
    seq             bigint NOT NULL,
    csv_header      {bytes} NOT NULL,
    payload         {bytes},
    record_key      {bytes},
    headers         {bytes} NOT NULL,
    record_time     bigint
  );
  CREATE INDEX pawl_work_turn ON pawl_work (pipeline, state, seq);

  CREATE TABLE pawl_key_history (
    pipeline text NOT NULL,
    id       {bytes} NOT NULL,
    seq      bigint NOT NULL,
    PRIMARY KEY (pipeline, id)
  ) {clustered};

  CREATE TABLE pawl_audit (
    id       {id},
    acted_at bigint NOT NULL,
    actor    text NOT NULL,
    action   text NOT NULL,
    target   text NOT NULL,
    detail   text NOT NULL,
    note     text NOT NULL
  );
  CREATE INDEX pawl_audit_expiry ON pawl_audit (acted_at);
)";

// The work table is made anew, since SQLite cannot drop a NOT NULL. Its dead letters keep their ids, and no id is given
// out twice.
constexpr std::string_view sqlite_before_jobs = R"(
  CREATE TABLE pawl_last_id AS SELECT seq AS id FROM sqlite_sequence WHERE name = 'pawl_work';
)";

constexpr std::string_view postgres_before_jobs = R"(
  LOCK TABLE pawl_pipelines, pawl_work;
  CREATE TABLE pawl_last_id AS SELECT pg_sequence_last_value(pg_get_serial_sequence('pawl_work', 'id')) AS id;
)";

constexpr std::string_view jobs = R"(
  ALTER TABLE pawl_pipelines ADD COLUMN retried bigint NOT NULL DEFAULT 0;
  ALTER TABLE pawl_pipelines ADD COLUMN owner text NOT NULL DEFAULT '';
  ALTER TABLE pawl_pipelines ADD COLUMN priority bigint NOT NULL DEFAULT 0;  -- Of a job type.

  CREATE TABLE pawl_earlier_work AS SELECT * FROM pawl_work;
  DROP TABLE pawl_work;

  -- Jobs, parked records and dead letters. state/work.hpp explains the states.
  CREATE TABLE pawl_work (
    id              {id},
    job             bigint NOT NULL,
    priority        bigint NOT NULL DEFAULT 0,
    inherits        bigint NOT NULL DEFAULT 0,  -- That priority is its type's, and changes with it.
    precedence      bigint NOT NULL,            -- The highest goes first, then the lowest id.
    run_at          bigint NOT NULL DEFAULT 0,
    head            bigint NOT NULL DEFAULT 0,  -- It holds the turn of its key.
    suspended       bigint NOT NULL DEFAULT 0,
    attempts        bigint NOT NULL DEFAULT 0,  -- All that have failed,
    spent           bigint NOT NULL DEFAULT 0,  -- and those since an operator last retried it.
    token           bigint,
    lease_end       bigint,                     -- Or when it was done.
    pipeline        text NOT NULL,
    state           text NOT NULL,
    class           text NOT NULL DEFAULT '',   -- Set from when it first runs out of attempts.
    exclusive_key   text,
    unique_key      text,
    business_key    text,
    payload         {bytes},
    headers         {bytes},                    -- A job's are a JSON object.
    reason          text,
    history         text,                       -- Of a job: a line "attempt time reason" for each failure.
    first_failed_at bigint,
    last_failed_at  bigint,
    retry_id        bigint,                     -- The staged retry that it is part of,
    retry_stage     bigint,                     -- and its stage once that has begun.
    version         text,
    replayable      bigint,
    trace_id        text,
    shard           text,
    part            bigint,
    record_offset   bigint,
    file            text,
    line            bigint,
    seq             bigint,
    csv_header      {bytes},
    record_key      {bytes},
    record_time     bigint,
    call_number     bigint,                     -- From 1, if it is one of the calls that a record fanned out to.
    call_key        {bytes},
    call_payload    {bytes}
  );
  CREATE INDEX pawl_work_ready ON pawl_work (pipeline, precedence DESC, id) WHERE state = 'ready';
  CREATE INDEX pawl_work_timer ON pawl_work (pipeline, run_at) WHERE state = 'timer';
  CREATE INDEX pawl_work_leased ON pawl_work (lease_end) WHERE state = 'leased';
  CREATE INDEX pawl_work_blocked ON pawl_work (exclusive_key, precedence DESC, id) WHERE state = 'blocked';
  CREATE INDEX pawl_work_done ON pawl_work (pipeline, lease_end) WHERE state = 'done';
  CREATE INDEX pawl_work_failed ON pawl_work (pipeline, id) WHERE class <> '';
  CREATE INDEX pawl_work_staged ON pawl_work (retry_id, retry_stage) WHERE retry_id IS NOT NULL;
  CREATE UNIQUE INDEX pawl_work_head ON pawl_work (exclusive_key) WHERE head = 1;
  CREATE UNIQUE INDEX pawl_work_unique ON pawl_work (pipeline, unique_key)
    WHERE unique_key IS NOT NULL AND state <> 'done';

  CREATE TABLE pawl_schedules (
    name       text PRIMARY KEY,
    definition text NOT NULL,
    origin     bigint NOT NULL,
    reached    bigint NOT NULL  -- No slot up to this time fires again.
  );

  -- Its members are the rows of pawl_work with its id as their retry_id.
  CREATE TABLE pawl_staged_retries (
    id         {id},
    action     text NOT NULL,
    selection  text NOT NULL,
    state      text NOT NULL DEFAULT 'running',  -- Or halted, or finished.
    reason     text NOT NULL DEFAULT '',
    next_size  bigint NOT NULL DEFAULT 0,
    growth     bigint NOT NULL DEFAULT 0,
    pause      bigint NOT NULL DEFAULT 0,
    percent    double precision NOT NULL DEFAULT 0,
    stage      bigint NOT NULL DEFAULT 0,
    stage_size bigint NOT NULL DEFAULT 0,        -- 0 once the stage has been judged,
    judged_at  bigint NOT NULL DEFAULT 0,        -- which was then.
    retried    bigint NOT NULL DEFAULT 0
  );

  INSERT INTO pawl_work (job, precedence, state,
    id, pipeline, class, reason, attempts, first_failed_at, last_failed_at, version, replayable, trace_id, shard, part,
    record_offset, file, line, seq, csv_header, payload, record_key, headers, record_time) {own_ids}
  SELECT 0, -seq, CASE state WHEN 'dead' THEN 'dead' ELSE 'ready' END,
    id, pipeline, class, reason, attempts, first_failed_at, last_failed_at, version, replayable, trace_id, shard, part,
    record_offset, file, line, seq, csv_header, payload, record_key, headers, record_time
  FROM pawl_earlier_work;
  DROP TABLE pawl_earlier_work;
)";

// Nothing in pawl_enqueue can make one writer wait for another. Its checks refuse at once what could not be admitted
// later.
constexpr std::string_view sqlite_after_jobs = R"(
  DELETE FROM sqlite_sequence WHERE name = 'pawl_work';
  INSERT INTO sqlite_sequence SELECT 'pawl_work', id FROM pawl_last_id;
  DROP TABLE pawl_last_id;

  CREATE TABLE pawl_enqueue (
    id            integer PRIMARY KEY,
    type          text NOT NULL CONSTRAINT "type has 1 to 100 bytes"
                  CHECK (length(CAST(type AS blob)) BETWEEN 1 AND 100),
    payload       text CONSTRAINT "payload has at most 16 MiB" CHECK (length(CAST(payload AS blob)) <= 16777216),
    run_at        CONSTRAINT "run_at is a time such as datetime() or unixepoch() gives"
                  CHECK (run_at IS NULL OR julianday(run_at, 'auto') IS NOT NULL),
    priority      integer CONSTRAINT "priority is a whole number" CHECK (typeof(priority) IN ('null', 'integer')),
    exclusive_key text CONSTRAINT "exclusive_key has at most 1000 bytes"
                  CHECK (length(CAST(exclusive_key AS blob)) <= 1000),
    unique_key    text CONSTRAINT "unique_key has at most 1000 bytes"
                  CHECK (length(CAST(unique_key AS blob)) <= 1000),
    business_key  text CONSTRAINT "business_key has at most 1000 bytes"
                  CHECK (length(CAST(business_key AS blob)) <= 1000),
    headers       text CONSTRAINT "headers is a JSON object of at most 16 KiB"
                  CHECK (headers IS NULL OR CASE WHEN length(CAST(headers AS blob)) <= 16384 AND json_valid(headers)
                                                 THEN json_type(headers) = 'object' ELSE 0 END),
    enqueued_at   text DEFAULT (strftime('%Y-%m-%d %H:%M:%f'))
  );
  CREATE INDEX pawl_enqueue_ordered ON pawl_enqueue (id)
    WHERE priority IS NOT NULL OR exclusive_key IS NOT NULL OR unique_key IS NOT NULL;
)";

constexpr std::string_view postgres_after_jobs = R"(
  SELECT setval(pg_get_serial_sequence('pawl_work', 'id'), id) FROM pawl_last_id;
  DROP TABLE pawl_last_id;

  CREATE TABLE pawl_enqueue (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    type          text NOT NULL CONSTRAINT "type has 1 to 100 bytes" CHECK (octet_length(type) BETWEEN 1 AND 100),
    payload       text CONSTRAINT "payload has at most 16 MiB" CHECK (octet_length(payload) <= 16777216),
    run_at        timestamptz CONSTRAINT "run_at is in the years 1 to 9999"
                  CHECK (run_at >= '0001-01-01Z' AND run_at < '10000-01-01Z'),
    priority      bigint,
    exclusive_key text CONSTRAINT "exclusive_key has at most 1000 bytes" CHECK (octet_length(exclusive_key) <= 1000),
    unique_key    text CONSTRAINT "unique_key has at most 1000 bytes" CHECK (octet_length(unique_key) <= 1000),
    business_key  text CONSTRAINT "business_key has at most 1000 bytes" CHECK (octet_length(business_key) <= 1000),
    headers       text CONSTRAINT "headers is a JSON object of at most 16 KiB"
                  CHECK (octet_length(headers) <= 16384 AND json_typeof(CAST(headers AS json)) = 'object'),
    enqueued_at   timestamptz DEFAULT statement_timestamp()
  );
  CREATE INDEX pawl_enqueue_ordered ON pawl_enqueue (id)
    WHERE priority IS NOT NULL OR exclusive_key IS NOT NULL OR unique_key IS NOT NULL;

  CREATE FUNCTION pawl_announce() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    PERFORM pg_notify('pawl_' || md5(TG_TABLE_SCHEMA), 'job:' || type) FROM (SELECT DISTINCT type FROM added) AS types;
    RETURN NULL;
  END $$;
  CREATE TRIGGER pawl_announce AFTER INSERT ON pawl_enqueue REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION pawl_announce();

  -- A queue's tables are small and all their rows soon die, so a share of their size is no measure.
  ALTER TABLE pawl_enqueue SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000,
                                vacuum_truncate = false);
  ALTER TABLE pawl_work SET (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 10000,
                             vacuum_truncate = false);
)";

constexpr std::string_view topics = R"(
  -- Tells this store from others in what it leaves in Kafka.
  CREATE TABLE pawl_store (id text NOT NULL);

  ALTER TABLE pawl_work ADD COLUMN consumer_group text;
  ALTER TABLE pawl_work ADD COLUMN forward_to text;    -- The retry or dead-letter topic that it has yet to reach,
  ALTER TABLE pawl_work ADD COLUMN forward_at bigint;  -- and until when a node that is sending it is left alone.
  CREATE INDEX pawl_work_forward ON pawl_work (pipeline, id) WHERE forward_to IS NOT NULL;

  CREATE TABLE pawl_topics (
    id              {id},
    name            text NOT NULL UNIQUE,
    partitions      bigint NOT NULL,
    retention       bigint,  -- NULL is no limit.
    retention_bytes bigint,
    compact         bigint NOT NULL
  );

  -- Offsets come from this row, whose lock makes them commit in order. A sequence would leave holes that fill later.
  CREATE TABLE pawl_partitions (
    topic        bigint NOT NULL,
    part         bigint NOT NULL,
    first_offset bigint NOT NULL DEFAULT 0,
    next_offset  bigint NOT NULL DEFAULT 0,
    bytes        bigint NOT NULL DEFAULT 0,  -- As stored.
    compacted    bigint NOT NULL DEFAULT 0,  -- What next_offset was at the last compaction.
    PRIMARY KEY (topic, part)
  ) {clustered};

  -- The batches of a partition cover its offsets without a gap, also where compaction has removed the records.
  CREATE TABLE pawl_log (
    topic        bigint NOT NULL,
    part         bigint NOT NULL,
    first_offset bigint NOT NULL,
    last_offset  bigint NOT NULL,
    records      bigint NOT NULL,
    latest_time  bigint NOT NULL,
    size         bigint NOT NULL,  -- Before compression.
    data         {bytes} NOT NULL,
    PRIMARY KEY (topic, part, last_offset)
  );
)";

// pawl_outbox refuses no row, since that would fail the application's own transaction. One that cannot be published
// becomes a dead letter.
constexpr std::string_view sqlite_after_topics = R"(
  INSERT INTO pawl_store VALUES (lower(hex(randomblob(16))));

  CREATE TABLE pawl_outbox (
    id         integer PRIMARY KEY AUTOINCREMENT,
    topic      text NOT NULL,
    key        text,
    payload    text,
    event_id   text DEFAULT (lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' ||
                                   substr(hex(randomblob(2)), 2) || '-8' || substr(hex(randomblob(2)), 2) || '-' ||
                                   hex(randomblob(6)))),
    event_type text,
    headers    text,
    created_at text DEFAULT (strftime('%Y-%m-%d %H:%M:%f'))
  );
)";

constexpr std::string_view postgres_after_topics = R"(
  INSERT INTO pawl_store VALUES (md5(CAST(gen_random_uuid() AS text)));
  ALTER TABLE pawl_log ALTER COLUMN data SET STORAGE EXTERNAL;

  CREATE TABLE pawl_outbox (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    topic      text NOT NULL,
    key        text,
    payload    text,
    event_id   text DEFAULT gen_random_uuid(),
    event_type text,
    headers    text,
    created_at timestamptz DEFAULT statement_timestamp()
  ) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000, vacuum_truncate = false);

  CREATE FUNCTION pawl_announce_outbox() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    PERFORM pg_notify('pawl_' || md5(TG_ARGV[0]), 'outbox:');
    RETURN NULL;
  END $$;
  DO $$ BEGIN
    EXECUTE format('CREATE TRIGGER pawl_announce AFTER INSERT ON pawl_outbox
                    FOR EACH STATEMENT EXECUTE FUNCTION pawl_announce_outbox(%L)', current_schema());
  END $$;
)";

constexpr std::string_view views = R"(
  -- On PostgreSQL the database view reads `serving`, so a switch needs no lock on it.
  CREATE TABLE pawl_views (
    name       text PRIMARY KEY,
    serving    text NOT NULL,
    definition text NOT NULL DEFAULT ''  -- Of the database view, once Pawl has made it.
  );

  CREATE TABLE pawl_versions (
    pipeline    text PRIMARY KEY,
    view_name   text NOT NULL,
    table_name  text NOT NULL,
    behind_at   bigint NOT NULL DEFAULT 0,  -- When it last had a backlog while serving.
    meets       text NOT NULL DEFAULT '',   -- The version whose position it is to stop at,
    meets_until bigint NOT NULL DEFAULT 0   -- until then.
  );

  -- The offsets of a partition or a file for which `_live` is true in a version. views/boundaries.hpp explains them.
  CREATE TABLE pawl_boundaries (
    view_name    text NOT NULL,
    site         text NOT NULL,
    aliases      {bytes} NOT NULL,
    pipeline     text NOT NULL,
    first_offset bigint NOT NULL,
    end_offset   bigint  -- NULL is no end.
  );
)";

constexpr std::string_view edges = R"(
  -- The rows of a table source that have been read, and are within its lookback: a hash of each one's cursor.
  CREATE TABLE pawl_recent_rows (
    pipeline text NOT NULL,
    id       {bytes} NOT NULL,
    PRIMARY KEY (pipeline, id)
  ) {clustered};

  -- How much of a file sink's output has committed.
  CREATE TABLE pawl_outputs (
    pipeline text NOT NULL,
    path     text NOT NULL,
    number   bigint NOT NULL,
    length   bigint NOT NULL,
    PRIMARY KEY (pipeline, path)
  );
)";

// Only a query that repeats the predicate of pawl_work_listed word for word uses it, so claims keep to their own
// indexes. Leases are left out of it, since a busy queue's jobs are never in another state.
constexpr std::string_view operations = R"(
  ALTER TABLE pawl_work ADD COLUMN cause text;  -- As core/cause.hpp has it.
  ALTER TABLE pawl_pipelines ADD COLUMN stop_took bigint;

  -- How each live runner of a pipeline or a job type is doing.
  CREATE TABLE pawl_runners (
    pipeline        text NOT NULL,
    run             text NOT NULL,
    host            text NOT NULL,
    seen_at         bigint NOT NULL,
    polled_at       bigint,
    failures        bigint NOT NULL,
    queued          bigint NOT NULL,
    workers         bigint NOT NULL,
    busy_workers    bigint NOT NULL,
    oldest_call_at  bigint,
    oldest_call_job bigint NOT NULL,
    commit_took     bigint NOT NULL,
    waiting_for     text NOT NULL,
    lone_record     text NOT NULL,
    priority_min    bigint NOT NULL,
    priority_max    bigint NOT NULL,
    PRIMARY KEY (pipeline, run)
  );

  CREATE INDEX pawl_work_listed ON pawl_work (state, pipeline, id)
    WHERE state || '' <> 'leased' AND (state || '' <> 'timer' OR spent = 0);
  CREATE INDEX pawl_work_tried ON pawl_work (state, pipeline, id) WHERE attempts * job > 0;
  CREATE INDEX pawl_work_class ON pawl_work (class, pipeline, id) WHERE class <> '' AND job = 0;
  CREATE INDEX pawl_work_cause ON pawl_work (cause, pipeline, id) WHERE class <> '';
)";

constexpr std::string_view sqlite_after_operations = R"(
  UPDATE pawl_work SET cause = substr(reason, 1, min(instr(reason || ' (', ' (') - 1, 200)) WHERE reason IS NOT NULL;
)";

constexpr std::string_view postgres_after_operations = R"(
  UPDATE pawl_work SET cause = left(split_part(reason, ' (', 1), 200) WHERE reason IS NOT NULL;
)";

constexpr std::string_view processes = R"(
  CREATE TABLE pawl_deployments (id text PRIMARY KEY, name text NOT NULL, source text, deployed_at bigint NOT NULL);

  CREATE TABLE pawl_resources (
    deployment text NOT NULL,
    name       text NOT NULL,
    content    {bytes} NOT NULL,
    PRIMARY KEY (deployment, name)
  );

  CREATE TABLE pawl_definitions (
    id          text PRIMARY KEY,
    key         text NOT NULL,
    version     bigint NOT NULL,
    latest      bigint NOT NULL,
    name        text,
    version_tag text,
    category    text,
    deployment  text NOT NULL,
    resource    text NOT NULL,
    suspended   bigint NOT NULL DEFAULT 0,
    UNIQUE (key, version)
  );

  -- The message start events of the latest versions.
  CREATE TABLE pawl_starts (message text PRIMARY KEY, key text NOT NULL, activity text NOT NULL);

  CREATE TABLE pawl_job_definitions (
    id            text PRIMARY KEY,
    definition    text NOT NULL,
    activity      text NOT NULL,
    type          text NOT NULL,
    configuration text,
    priority      bigint,  -- An operator's override.
    suspended     bigint NOT NULL DEFAULT 0
  );
  CREATE INDEX pawl_job_definitions_of ON pawl_job_definitions (definition);

  CREATE TABLE pawl_instances (
    number       {id},
    id           text NOT NULL UNIQUE,
    definition   text NOT NULL,
    parent       text,
    business_key text,
    state        text NOT NULL,  -- active, suspended, completed or cancelled.
    started_at   bigint NOT NULL,
    ended_at     bigint,
    reason       text,
    family       text,           -- Of a live root: all its state and that of those it has called (bpmn/instance.hpp),
    suspensions  text,           -- and which of them are suspended, each followed by a space.
    activities   text NOT NULL,  -- A JSON array of those that are active.
    variables    text,           -- Once it has ended.
    history      text NOT NULL   -- A line "time event type activity" for each passage.
  );
  CREATE INDEX pawl_instances_live ON pawl_instances (definition, number) WHERE ended_at IS NULL;
  CREATE INDEX pawl_instances_ended ON pawl_instances (ended_at) WHERE ended_at IS NOT NULL;
  CREATE INDEX pawl_instances_keyed ON pawl_instances (business_key) WHERE business_key IS NOT NULL;
  CREATE INDEX pawl_instances_called ON pawl_instances (parent) WHERE parent IS NOT NULL;

  -- User tasks and messages that are waited for. Every other wait is a job.
  CREATE TABLE pawl_waits (
    family       text NOT NULL,
    wait         bigint NOT NULL,
    kind         text NOT NULL,
    instance     text NOT NULL,
    definition   text NOT NULL,
    activity     text NOT NULL,
    name         text NOT NULL,
    business_key text NOT NULL,
    created_at   bigint NOT NULL,
    priority     bigint NOT NULL,
    assignee     text,
    form_key     text,
    candidates   text NOT NULL,  -- A line "group NAME" or "user NAME" for each.
    PRIMARY KEY (family, wait)
  );
  CREATE INDEX pawl_waits_named ON pawl_waits (kind, name, business_key);

  -- Of a job that a process waits for. That of a timer start event has the family '' and the wait -1.
  ALTER TABLE pawl_work ADD COLUMN family text;
  ALTER TABLE pawl_work ADD COLUMN wait bigint;
  ALTER TABLE pawl_work ADD COLUMN instance text;
  ALTER TABLE pawl_work ADD COLUMN definition text;
  ALTER TABLE pawl_work ADD COLUMN activity text;
  ALTER TABLE pawl_work ADD COLUMN job_definition text;
  ALTER TABLE pawl_work ADD COLUMN created_at bigint;
  ALTER TABLE pawl_work ADD COLUMN own_attempts bigint;  -- In place of its type's `retry`,
  ALTER TABLE pawl_work ADD COLUMN own_cycle text;       -- and for the waits between them.
  ALTER TABLE pawl_work ADD COLUMN worker text;          -- Of an external task,
  ALTER TABLE pawl_work ADD COLUMN details text;         -- with what it said of its last failure.
  CREATE INDEX pawl_work_family ON pawl_work (family, wait) WHERE family IS NOT NULL;
)";

constexpr std::string_view inbox_pages = R"(
  -- See state/id_pages.hpp.
  CREATE TABLE pawl_inbox_pages (
    pipeline text NOT NULL,
    number   bigint NOT NULL,
    stamp    bigint NOT NULL,
    part     bigint NOT NULL,
    seen_at  bigint NOT NULL,
    ids      {bytes} NOT NULL,
    PRIMARY KEY (pipeline, number)
  );
  CREATE INDEX pawl_inbox_pages_expiry ON pawl_inbox_pages (seen_at, pipeline);
)";

constexpr std::array all{
    Migration{.name = "pipelines", .sql = pipelines},
    Migration{.name = "jobs",
              .before = {.sqlite = sqlite_before_jobs, .postgres = postgres_before_jobs},
              .sql = jobs,
              .after = {.sqlite = sqlite_after_jobs, .postgres = postgres_after_jobs}},
    Migration{
        .name = "topics", .sql = topics, .after = {.sqlite = sqlite_after_topics, .postgres = postgres_after_topics}},
    Migration{.name = "views", .sql = views},
    Migration{.name = "edges", .sql = edges},
    Migration{.name = "operations",
              .sql = operations,
              .after = {.sqlite = sqlite_after_operations, .postgres = postgres_after_operations}},
    Migration{.name = "processes", .sql = processes},
    Migration{.name = "inbox pages", .sql = inbox_pages},
};

}  // namespace

std::span<const Migration> migrations() { return all; }

}  // namespace pawl::detail
