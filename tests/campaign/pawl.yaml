# The chain under test. Every table that it writes to is in shop.sql.
store: ${STORE}
kafka: {bootstrap.servers: "${BROKER}", session.timeout.ms: 3000}
admin_token: only-inside-the-campaign
# Short, for a steady state. An id must outlast the longest outage and the largest jump of the store's clock together.
keep: {inbox: 4m, jobs: 1m, audit: 2m}
# A lost lease costs an attempt, and no job may run out of them. Under libfaketime the database's processes disagree for
# up to two seconds after a jump, in which each new lease may look expired to another: that can cost over fifty.
retry: &retry {attempts: 1000, delay: 200ms, max_delay: 1s}

topics:
  orders: {partitions: 6}
  invoices: {partitions: 3}

views:
  totals: {versions: [v1, v2], key: [account]}

pipelines:
  relay: {source: {outbox: pawl_outbox}, sink: {topic: "{topic}"}}

  v1:
    source: {topic: orders}
    fields: &order {id: int, account: int, cents: int}
    dedupe: id
    sink:
      owns: [totals_v1]
      sql: |
        INSERT INTO applied_v1 (id, account, cents) SELECT id, account, cents FROM batch ORDER BY _seq;
        INSERT INTO totals_v1 SELECT account, count(*), sum(cents), 'v1' FROM batch GROUP BY 1 ORDER BY 1
        ON CONFLICT (account) DO UPDATE
        SET orders = totals_v1.orders + excluded.orders, cents = totals_v1.cents + excluded.cents;
        INSERT INTO pawl_outbox (topic, key, payload) SELECT 'invoices', account, _raw FROM batch WHERE _live

  # Leaves refunds out of the sum.
  v2:
    source: {topic: orders}
    fields: *order
    dedupe: id
    sink:
      owns: [totals_v2]
      sql: |
        INSERT INTO applied_v2 (id, account, cents) SELECT id, account, cents FROM batch ORDER BY _seq;
        INSERT INTO totals_v2 SELECT account, count(*), sum(greatest(cents, 0)), 'v2' FROM batch GROUP BY 1 ORDER BY 1
        ON CONFLICT (account) DO UPDATE
        SET orders = totals_v2.orders + excluded.orders, cents = totals_v2.cents + excluded.cents;
        INSERT INTO pawl_outbox (topic, key, payload) SELECT 'invoices', account, _raw FROM batch WHERE _live

  # By the id of the outbox row and not of the order, so that an effect which fires twice shows.
  billing:
    source: {topic: invoices}
    fields: {event_id: {type: text, from: "header:event_id", required: true}}
    dedupe: event_id
    sink: {sql: "INSERT INTO pawl_enqueue (type, payload) SELECT 'bill', _raw FROM batch"}

  mail:
    source: {topic: orders, start: earliest}
    fields: *order
    dedupe: id
    concurrency: 4
    retry: *retry
    sink:
      http: ${HANDLER}/mailed
      on_result: INSERT INTO mailed (id, account, cents) SELECT id, account, cents FROM batch

jobs:
  book:
    fields: *order
    lease: 3s
    handler: {sql: "INSERT INTO booked (id, account, cents) SELECT id, account, cents FROM batch"}
  bill:
    fields: *order
    lease: 3s
    handler: {sql: "INSERT INTO billed (id, account, cents) SELECT id, account, cents FROM batch"}
  notify:
    fields: *order
    lease: 3s
    concurrency: 4
    handler: {http: "${HANDLER}/notified"}
    on_result: INSERT INTO notified (id, account, cents) SELECT id, account, cents FROM batch
