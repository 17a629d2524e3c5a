# Case events into a table of cases. Line 4 has a blank case id, 5 is broken, 6 repeats 3, and 8 contradicts 7.
store: "${PAWL_STORE:-pawl.db}"

pipelines:
  cases:
    source: {file: events.jsonl}
    fields:
      event_id: {type: text, required: true}
      case_id: {type: text, required: true}
      type: {type: text, required: true}
      assignee: text
    dedupe: event_id
    sink:
      owns: [cases]
      setup: |
        CREATE TABLE IF NOT EXISTS cases (
          case_id  TEXT PRIMARY KEY CONSTRAINT case_id_is_not_blank CHECK (trim(case_id) <> ''),
          status   TEXT NOT NULL,
          assignee TEXT,
          events   BIGINT NOT NULL
        )
      each: |
        INSERT INTO cases VALUES (:case_id, :type, :assignee, 1)
        ON CONFLICT (case_id) DO UPDATE
        SET status = excluded.status,
            assignee = coalesce(excluded.assignee, cases.assignee),
            events = cases.events + 1
