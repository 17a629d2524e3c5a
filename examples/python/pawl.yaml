jobs:
  receipt:
    concurrency: 4
    retry: R5/PT1M
    handler:
      exec: [python3, handler.py]
      setup: CREATE TABLE IF NOT EXISTS receipts (job BIGINT, receipt TEXT)
      on_result: INSERT INTO receipts SELECT id, result FROM batch
