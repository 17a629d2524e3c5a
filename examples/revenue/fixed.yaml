# The same, with a second version that counts only the paid orders.
topics:
  orders: {partitions: 3, retention: forever}

pipelines:
  revenue_v1:
    source: {topic: orders}
    fields: {city: text, status: text, amount: {type: int, required: true}}
    sink:
      owns: [revenue_v1]
      setup: CREATE TABLE IF NOT EXISTS revenue_v1 (city TEXT PRIMARY KEY, total BIGINT)
      sql: |
        INSERT INTO revenue_v1 SELECT city, sum(amount) FROM batch GROUP BY city
        ON CONFLICT (city) DO UPDATE SET total = revenue_v1.total + excluded.total

  revenue_v2:
    source: {topic: orders}
    fields: {city: text, status: text, amount: {type: int, required: true}}
    where: status = 'paid'
    sink:
      owns: [revenue_v2]
      setup: CREATE TABLE IF NOT EXISTS revenue_v2 (city TEXT PRIMARY KEY, total BIGINT)
      sql: |
        INSERT INTO revenue_v2 SELECT city, sum(amount) FROM batch GROUP BY city
        ON CONFLICT (city) DO UPDATE SET total = revenue_v2.total + excluded.total

views:
  revenue: {versions: [revenue_v1, revenue_v2], key: [city]}
