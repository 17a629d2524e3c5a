# An order service's outbox goes to a topic, which one pipeline sums and another passes on to a notifier.
# For Kafka and PostgreSQL, add the two lines that README.md shows.
topics:
  orders: {partitions: 3}

pipelines:
  relay:
    source: {outbox: pawl_outbox}
    sink: {topic: "{topic}"}

  revenue:
    source: {topic: orders}
    fields:
      event_id: {type: text, from: "header:event_id", required: true}
      city: {type: text, required: true}
      cents: {type: int, required: true}
    dedupe: event_id # Into Kafka, the relay may repeat an event after a crash.
    sink:
      owns: [revenue]
      setup: |
        CREATE TABLE IF NOT EXISTS revenue (city TEXT PRIMARY KEY, region TEXT NOT NULL, cents BIGINT)
      sql: |
        INSERT INTO revenue
        SELECT city, region, sum(cents) FROM batch LEFT JOIN cities USING (city) GROUP BY city, region
        ON CONFLICT (city) DO UPDATE SET cents = revenue.cents + excluded.cents

  notify:
    source: {topic: orders, start: earliest}
    sink: {exec: [python3, notifier.py]}
    concurrency: 4
    retry: {attempts: 5, delay: 100ms}
