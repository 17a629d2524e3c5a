import pytest
from project import SUM, counts, numbers

CHECKED = "CREATE TABLE IF NOT EXISTS t (n BIGINT CHECK (n <> 77))"
SINKS = {
    "table": {"table": "t"},
    "keyed": {"table": "t", "key": "n"},
    "sql": {"sql": "INSERT INTO t SELECT n FROM batch"},
    "each": {"each": "INSERT INTO t VALUES (:n)"},
}


@pytest.mark.parametrize("kind", SINKS)
def test_one_row_of_200_breaks_a_constraint(pawl, kind):
    pawl.write("in.jsonl", numbers(range(1, 201)))
    pawl.configure(sink=SINKS[kind] | {"setup": CHECKED.replace("BIGINT", "BIGINT UNIQUE")})
    assert pawl.drain(code=3) == counts(done=199, dead=1)
    assert pawl.column() == [n for n in range(1, 201) if n != 77]
    assert [letter["origin"] for letter in pawl.dead()] == ["in.jsonl:77"]
    # Pawl stamps all that a transaction writes with one time.
    assert pawl.column("SELECT count(*) FROM pawl_work, pawl_pipelines WHERE last_failed_at = committed_at") == [1]
    assert pawl.drain() == counts()


def test_a_constraint_that_fails_only_at_commit_costs_one_record(pawl):
    pawl.execute(
        """CREATE TABLE parent (n BIGINT PRIMARY KEY); INSERT INTO parent VALUES (1);
           CREATE TABLE t (n BIGINT REFERENCES parent DEFERRABLE INITIALLY DEFERRED)"""
    )
    pawl.write("in.jsonl", numbers([1] * 20 + [2] + [1] * 20))
    pawl.configure()
    assert pawl.drain(code=3) == counts(done=40, dead=1)
    assert pawl.column() == [1] * 40


def test_a_constraint_that_rolls_the_transaction_back_costs_one_record(lite):
    lite.execute("CREATE TABLE t (n INT UNIQUE ON CONFLICT ROLLBACK)")
    lite.write("in.jsonl", numbers([1, 2, 3, 2, 4]))
    lite.configure()
    assert lite.drain(code=3) == counts(done=4, dead=1)
    assert (lite.column(), lite.dead()[0]["line"]) == ([1, 2, 3, 4], 4)


@pytest.mark.parametrize("size", [1, 2, 3, 10_000])
def test_put_delete_put_ends_with_the_last_at_every_batch_size(pawl, size):
    pawl.write("in.csv", "k,op,n\na,put,1\na,del,\na,put,3\nb,put,4\nb,del,\n")
    sink = {"table": "t", "key": ["k"], "delete_when": "op = 'del'"}
    pawl.configure("in.csv", fields={"k": "text", "op": "text", "n": "int"}, sink=sink, batch={"size": size})
    pawl.drain()
    assert pawl.rows("SELECT k, n FROM t") == [("a", 3)]


def test_adding_a_field_adds_its_column(pawl):
    pawl.write("in.jsonl", '{"n":1,"my \'order\'; --":"a"}\n')
    pawl.configure()
    pawl.drain()
    pawl.append("in.jsonl", '{"n":2,"my \'order\'; --":"\'); DROP TABLE t; --"}\n')
    pawl.configure(fields={"n": "int", "my 'order'; --": "text"})
    pawl.drain()
    assert pawl.rows("SELECT * FROM t") == [(1, None), (2, "'); DROP TABLE t; --")]


def test_a_column_that_would_round_is_refused(pawl):
    pawl.execute("CREATE TABLE t (n REAL)")
    pawl.write("in.jsonl", numbers([1]))
    pawl.configure(fields={"n": "decimal"})
    assert "would change its values" in pawl.failure()


def test_a_table_of_the_users_takes_what_fits_its_own_types(pawl):
    pawl.execute("CREATE TABLE t (extra TEXT DEFAULT 'x', s VARCHAR(5), n INTEGER)")
    pawl.write("in.jsonl", '{"n":1,"s":"a"}\n')
    pawl.configure(fields={"n": "int", "s": "text"})
    pawl.drain()
    assert pawl.rows("SELECT * FROM t") == [("x", "a", 1)]


def test_where_ignores_records_and_one_that_breaks_it_is_a_dead_letter(pawl):
    pawl.write("in.jsonl", numbers([1, -5, "null", -(2**63), 7]))
    pawl.configure(where="abs(n) > 2 -- large ones")
    assert pawl.drain(code=3) == counts(done=2, ignored=2, dead=1)
    assert pawl.column() == [-5, 7]


@pytest.mark.parametrize(
    ("sink", "message"),
    [
        ("sql: |\n        INSERT INTO t\n        SELECT amout FROM batch", "pawl.yaml:10: "),
        ("sql: INSERT INTO nowhere SELECT n FROM batch", "create it in the sink's `setup`"),
        ("sql: INSERT INTO t SELECT n FROM batch; COMMIT", "remove BEGIN, COMMIT"),
        ("sql: INSERT INTO t VALUES (77)", "pawl.yaml:8: "),
        (
            "each: INSERT INTO t VALUES (:m)",
            'pawl.yaml:8: the parameter :m is not one of the `fields`; did you mean "n"?',
        ),
        ("each: INSERT INTO t VALUES ($1)", "pawl.yaml:8: write a parameter as :name"),
        ("table: t\n      key: n", "no primary key or unique index on (n)"),
    ],
)
def test_wrong_sql_names_its_line_and_commits_nothing(pawl, sink, message):
    pawl.write("in.jsonl", numbers([1]))
    head = f"store: {pawl.store}\npipelines:\n  p:\n    source: {{file: in.jsonl}}\n    fields: {{n: int}}\n    sink:\n"
    pawl.write("pawl.yaml", f"{head}      setup: {CHECKED}\n      {sink}\n")
    assert message in pawl("check", code=2).err
    assert message in pawl.failure()
    assert pawl.rows("SELECT 1 FROM t UNION SELECT 1 FROM pawl_checkpoints UNION SELECT 1 FROM pawl_work") == []


def test_too_many_rejections_stop_the_pipeline_before_they_commit(pawl):
    pawl.write("in.jsonl", numbers([1] * 100 + [77] * 51 + [1] * 49))
    pawl.configure(sink={"table": "t", "setup": CHECKED}, batch={"size": 100})
    assert "51 of the last 100 records failed" in pawl.failure()
    assert (len(pawl.column()), pawl.dead()) == (100, [])
    pawl.configure(sink={"table": "t", "setup": CHECKED}, max_rejected="60%")
    assert pawl.drain(code=3) == counts(done=49, dead=51)


def test_dedupe_tells_duplicates_from_conflicts_across_runs_and_spellings(pawl):
    pawl.configure(fields={"id": "text", "n": "int"}, dedupe="id", sink=SUM)
    pawl.write("in.jsonl", '{"id":"a","n":1}\n{"id":"b","n":2}\n')
    pawl.drain()
    pawl.append("in.jsonl", '{ "n": 1, "id": "a" }\n{"id":"b","n":2,"unread":0}\n{"n":3}\n')
    assert pawl.drain(code=3) == counts(duplicate=1, dead=2)
    assert [letter["class"] for letter in pawl.dead()] == ["conflict", "reject"]
    assert pawl.column("SELECT n FROM total") == [3]

    pawl.configure(fields={"id": "text", "n": "int"}, dedupe="id", sink=SUM, top={"keep": {"inbox": "1ms"}})
    pawl.append("in.jsonl", '{"id":"a","n":1}\n')
    assert pawl.drain() == counts(done=1)


def test_one_pipeline_may_use_anothers_table_and_a_wrong_one_stops_alone(pawl):
    pawl.write("in.jsonl", numbers([1, 2]))
    source = {"source": {"file": "in.jsonl"}}
    pipelines = {
        "first": source
        | {"fields": {"m": {"type": "int", "from": "n"}}, "sink": {"sql": "INSERT INTO t SELECT -m FROM batch"}},
        "second": source | {"fields": {"n": "int"}, "sink": SINKS["sql"] | {"setup": CHECKED}},
    }
    pawl.configure(top={"pipelines": pipelines})
    pawl("check")
    pawl.configure(top={"pipelines": pipelines | {"wrong": source | {"sink": {"sql": "nonsense"}}}})
    pawl("run", "--drain", code=1)
    assert pawl.column() == [-2, -1, 1, 2]
    pawl("run", "--drain", "--only", "first", "--only", "second")


def test_a_child_that_moves_before_its_parent_is_deleted_survives(pawl):
    pawl.execute("CREATE TABLE t (n INT PRIMARY KEY, parent INT REFERENCES t ON DELETE CASCADE, op TEXT)")
    pawl.write("in.csv", "n,parent,op\n1,,\n2,,\n3,1,\n4,3,\n")
    sink = {"table": "t", "key": "n", "delete_when": "op = 'd'"}
    pawl.configure("in.csv", fields={"n": "int", "parent": "int", "op": "text"}, sink=sink)
    pawl.drain()
    pawl.append("in.csv", "3,2,\n1,,d\n")
    pawl.drain()
    assert pawl.column() == [2, 3, 4]


@pytest.mark.parametrize("pawl", ["postgres"], indirect=True)
def test_a_keyed_table_with_postgres_own_types_takes_what_fits_and_rounds_nothing(pawl):
    pawl.execute(
        """CREATE TYPE "Op" AS ENUM ('put', 'del');
           CREATE TABLE t (id uuid PRIMARY KEY, op "Op", price numeric(10,2), at timestamptz(0))"""
    )
    a, b = ("00000000-0000-0000-0000-00000000000" + last for last in "ab")
    rows = [f"{a},put,1.500,2026-01-02", f"{b},put,1,2026-01-01", f"{a},put,1.505,2026-01-03"]
    rows += [f"{a},put,2,2026-01-03 10:00:00.9", f"{a},put,3,2026-01-01", f"{b},del,,2026-01-02"]
    pawl.write("in.csv", "id,op,price,at\n" + "\n".join(rows))
    sink = {"table": "t", "key": "id", "newer": "at", "delete_when": "op = 'del'"}
    fields = {"id": "text", "op": "text", "price": "decimal", "at": "timestamp"}
    pawl.configure("in.csv", fields=fields, sink=sink, batch={"size": 2})
    assert pawl.drain(code=3) == counts(done=3, ignored=1, dead=2)
    assert pawl.rows("SELECT id, price FROM t") == [(a, 1.5)]


@pytest.mark.parametrize("pawl", ["postgres"], indirect=True)
def test_a_value_that_postgres_calls_a_syntax_error_is_a_dead_letter(pawl):
    pawl.write("in.csv", "q\nfine\ntwo words\n")
    pawl.configure("in.csv", fields={"q": "text"}, sink={"sql": "SELECT count(to_tsquery(q)) FROM batch"})
    assert pawl.drain(code=3) == counts(done=1, dead=1)
