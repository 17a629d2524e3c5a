# Reminds each user 24 hours after their sign-up, unless they have confirmed by then.
pipelines:
  accounts:
    source: {file: events.jsonl}
    fields: {event: text, user_id: text, at: timestamp}
    sink:
      owns: [confirmed]
      setup: CREATE TABLE IF NOT EXISTS confirmed (user_id TEXT PRIMARY KEY)
      # The timer commits with the event, so a crash can neither lose it nor set it twice.
      sql: |
        INSERT INTO confirmed SELECT DISTINCT user_id FROM batch WHERE event = 'confirmed' ON CONFLICT DO NOTHING;
        -- On PostgreSQL, write: at + interval '24 hours'
        INSERT INTO pawl_enqueue (type, payload, unique_key, run_at)
        SELECT 'remind', user_id, user_id, datetime(at, '+24 hours') FROM batch WHERE event = 'signed_up'

jobs:
  remind:
    handler:
      setup: CREATE TABLE IF NOT EXISTS reminders (user_id TEXT)
      sql: INSERT INTO reminders SELECT payload FROM batch WHERE payload NOT IN (SELECT user_id FROM confirmed)
