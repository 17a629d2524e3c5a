-- The application's own tables.
CREATE TABLE accounts (account bigint PRIMARY KEY);
CREATE TABLE orders (id bigint PRIMARY KEY, account bigint NOT NULL, cents bigint NOT NULL);

-- A row for each time that Pawl applies an order. Nothing here is unique, so no constraint can hide a repeat.
CREATE TABLE applied_v1 (id bigint, account bigint, cents bigint, arrival bigint GENERATED ALWAYS AS IDENTITY);
CREATE INDEX ON applied_v1 (id);
CREATE TABLE applied_v2 (LIKE applied_v1 INCLUDING ALL);
CREATE TABLE mailed (LIKE applied_v1 INCLUDING ALL);
CREATE TABLE booked (LIKE applied_v1 INCLUDING ALL);
CREATE TABLE billed (LIKE applied_v1 INCLUDING ALL);
CREATE TABLE notified (LIKE applied_v1 INCLUDING ALL);

-- The versions of the view `totals`.
CREATE TABLE totals_v1 (account bigint PRIMARY KEY, orders bigint, cents bigint, version text);
CREATE TABLE totals_v2 (LIKE totals_v1 INCLUDING ALL);
