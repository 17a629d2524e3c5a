"""`pawl verify` on pipelines that are right, and on each kind of mistake."""

import json

import pytest
from project import numbers

SETUP = "CREATE TABLE IF NOT EXISTS total (city TEXT PRIMARY KEY, n BIGINT)"
UPSERT = " ON CONFLICT (city) DO UPDATE SET n = "
SUMS = "INSERT INTO total SELECT city, sum(n) FROM batch GROUP BY city" + UPSERT
ADD = "total.n + excluded.n"
ORDERS = [{"id": i, "city": f"c{i if i < 25 else i - 20}", "n": i} for i in range(30)]


def configure(pawl, sink, orders=ORDERS, **pipeline):
    pawl.write("in.jsonl", "".join(json.dumps(order) + "\n" for order in orders))
    fields = {"id": "int", "city": "text", "n": "int"}
    pawl.configure(**{"fields": fields, "sink": {"owns": ["total"], "setup": SETUP} | sink} | pipeline)


def verify(pawl, *arguments, code=0):
    (report,) = pawl.json("verify", *arguments, code=code)
    assert report["ok"] == (code == 0)
    return report["pipelines"]["p"]


def finding(pawl, *arguments):
    found = verify(pawl, *arguments, code=1)["finding"]
    return found["kind"], [json.loads(line["record"])["id"] for line in found["smallest_input"]]


def test_a_right_pipeline_passes_and_leaves_no_trace(pawl, service):
    configure(pawl, {"sql": SUMS + ADD}, dedupe="id")
    caller = f"  calls: {{source: {{file: in.jsonl}}, sink: {{http: '{service.url}'}}}}\n"
    pawl.append("pawl.yaml", caller)
    report = pawl.json("verify")[0]["pipelines"]
    assert {"a second later", "batches of 1", "crashes", "redelivery"} <= set(report["p"]["tried"])
    assert (report["p"]["records"], "is not called" in report["calls"]["skipped"]) == (30, True)
    assert not service.calls
    assert not (pawl.folder / "pawl.db").exists()
    if pawl.postgres:
        assert pawl.column("SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'pawl_verify%'") == [0]
    pawl("sql", "SELECT * FROM total", code=2)


def test_a_counter_that_overwrites(pawl):
    configure(pawl, {"sql": SUMS + "excluded.n"})
    assert finding(pawl) == ("batches", [5, 25])


@pytest.mark.parametrize("kind", ["batches", "null"])
def test_a_null_that_poisons_a_sum(pawl, kind):
    each = "INSERT INTO total VALUES (:city, :n)" + UPSERT + ADD
    configure(
        pawl, {"sql": SUMS + ADD} if kind == "batches" else {"each": each}, [*ORDERS[:9], {"id": 99, "city": "c7"}]
    )
    assert finding(pawl) == (kind, [7, 99])


def test_a_null_that_is_only_stored_is_no_mistake(lite):
    configure(lite, {"each": "INSERT INTO total VALUES (:city, :n)" + UPSERT + "excluded.n"}, [*ORDERS, {"city": "c7"}])
    assert "NULLs first and last" in verify(lite)["tried"]


def test_the_clock(pawl):
    setup = "CREATE TABLE IF NOT EXISTS total (city TEXT, seen TEXT)"
    now = "now()" if pawl.postgres else "CURRENT_TIMESTAMP"
    configure(pawl, {"setup": setup, "sql": f"INSERT INTO total SELECT city, {now} FROM batch"})
    assert finding(pawl) == ("clock", [0])
    assert "reads the clock" in verify(pawl, "--ignore", "total.seen")["notes"][0]


def test_the_day(lite):
    configure(lite, {"sql": SUMS + ADD}, where="date('now') > '2000'")
    assert finding(lite) == ("clock", [])


def test_a_setup_that_forgets_at_each_start(pawl):
    configure(pawl, {"setup": SETUP + "; DELETE FROM total", "sql": SUMS + ADD})
    assert finding(pawl) == ("crashes", [0])


def test_numbered_rows_and_sums_of_floats_are_no_mistake(pawl):
    number = "BIGSERIAL" if pawl.postgres else "INTEGER"
    setup = SETUP.replace("BIGINT", "DOUBLE PRECISION")
    setup += f"; CREATE TABLE IF NOT EXISTS seen (at {number} PRIMARY KEY, id INT)"
    sql = "INSERT INTO seen (id) SELECT id FROM batch ORDER BY _seq;"
    sql += f"INSERT INTO total SELECT 'all', sum(n / 7.0) FROM batch GROUP BY 1 {UPSERT} {ADD}"
    configure(pawl, {"owns": [], "setup": setup, "sql": sql})
    verify(pawl)


def test_other_tables_come_from_a_file(pawl):
    configure(
        pawl, {"sql": "INSERT INTO total SELECT city, sum(n * rate) FROM batch, rates GROUP BY city" + UPSERT + ADD}
    )
    assert "--setup" in verify(pawl, code=1)["finding"]["advice"]
    pawl.write("rates.sql", "CREATE TABLE rates (rate INT); INSERT INTO rates VALUES (2)")
    verify(pawl, "--setup", "rates.sql")


def test_even_sql_that_names_a_real_table_changes_nothing(in_postgres):
    pawl = in_postgres.pawl
    (schema,) = pawl.column("SELECT current_schema()")
    pawl.execute("CREATE TABLE real_one (n BIGINT)")
    configure(pawl, {"sql": f"INSERT INTO {schema}.real_one SELECT n FROM batch; {SUMS}{ADD}"})
    verify(pawl)
    assert pawl.column("SELECT count(*) FROM real_one") == [0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("csv", "city,n\nc1,1\nc0,0\n"),
        ("CSV", "\ufeffTotals\r\n\r\nN; City\r\n0; c0\r\n;\r\n1.0; c1\r\n"),
        ("jsonl", '{"city": "c0"}\n{"city": "c1"}\n'),
    ],
)
def test_expected_rows_as_people_save_them(lite, name, content):
    configure(lite, {"sql": SUMS + ADD}, ORDERS[:2])
    lite.write(f"in.total.expected.{name}", content)
    assert f"in.total.expected.{name}" in verify(lite, "in.jsonl")["tried"]


def test_rows_that_are_not_the_expected_ones(pawl):
    fields = {"at": "timestamp", "day": "date", "price": "decimal", "x": "float", "paid": "bool", "zip": "text"}
    pawl.configure(fields=fields)
    pawl.write("s.csv", "at,day,price,x,paid,zip\n2026-03-04T10:30:00+01:00,2026-03-04,1.50,0.1,true,01\n")
    pawl.write("s.t.expected.csv", "at,day,price,x,paid,zip\n2026-03-04 09:30:00,2026-03-04,1.5,0.10,TRUE,01\n")
    verify(pawl, "s.csv")
    pawl.write("s.t.expected.csv", "zip,x\n1,\n")
    tables = verify(pawl, "s.csv", code=1)["finding"]["tables"]
    assert tables == {"t": {"expected": [{"zip": "1", "x": None}], "got": [{"zip": "01", "x": 0.1}]}}


def test_nothing_passes_for_want_of_a_comparison(lite):
    configure(lite, {"sql": SUMS + ADD}, ORDERS[:2])
    assert "no such file" in lite("verify", "typo.jsonl", code=2).err
    lite.write("bad.jsonl", '{"n": "x"}\n')
    assert "applied none" in lite("verify", "bad.jsonl", code=1).out
    for name, content, code, message in [
        ("total", "city,n\n", 1, "not those of"),
        ("total", "city,m\nc0,0\n", 2, 'no column "m"'),
        ("totl", "city,n\nc0,0\n", 2, "names no table"),
    ]:
        lite.write(f"in.{name}.expected.csv", content)
        result = lite("verify", code=code)
        assert message in result.out + result.err
        (lite.folder / f"in.{name}.expected.csv").unlink()


def test_a_topic_in_the_store_is_its_own_sample_and_a_file_can_give_keys(stored):
    topics, pawl = stored.topics, stored.pawl
    sql = "INSERT INTO total SELECT _key, count(*) FROM batch GROUP BY 1" + UPSERT + ADD
    topics.run_as(sink={"owns": ["total"], "setup": SETUP.replace("TEXT", "TEXT NOT NULL"), "sql": sql})
    assert "has no records at hand" in pawl("verify", code=2).err
    topics.produce(numbers([1, 2, 1]), "--key", "/n")
    report = verify(pawl, "--limit", "2")
    assert (report["records"], report["notes"]) == (2, ["only the first 2 records were used; see --limit"])
    pawl.write("s.jsonl", numbers([1]))
    verify(pawl, "s.jsonl", "--key", "/n")
