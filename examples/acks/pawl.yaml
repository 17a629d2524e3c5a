# Reads one topic of the experiment twice: as it is, and through the inbox. run.py sets the variables.
store: "${STORE}"
kafka: {bootstrap.servers: "${PAWL_TEST_KAFKA}"}
log: {level: warning}

pipelines:
  plain:
    source: {topic: "${TOPIC}", group: "${TOPIC}-plain"}
    fields: {n: int}
    sink: {table: plain}

  inbox:
    source: {topic: "${TOPIC}", group: "${TOPIC}-inbox"}
    fields:
      n: int
      event_id: {type: text, from: "header:event_id", required: true}
    dedupe: event_id
    sink: {table: inbox}
