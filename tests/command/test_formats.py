"""Files as people save them, and bad input."""

import gzip
import resource
import subprocess

import pytest
from project import counts, numbers

FIELDS = {"name": "text", "price": {"type": "int", "scale": 2}, "day": "date"}
CSV = "name,price,day\nZoë,1.50,2026-03-25\nb,20,2026-12-31\n"
OBJECTS = ['{"name":"Zo\\u00eb","price":1.50,"day":"2026-03-25"}', '{"day":"2026-12-31","price":"20","name":"b"}']


def zstd(content):
    return subprocess.check_output(["zstd", "-q"], input=content.encode())


SPELLINGS = {
    "plain.csv": CSV,
    "no_line_end.csv": CSV.strip(),
    "windows.csv": "\ufeff" + CSV.replace("\n", "\r\n"),
    "old_mac.csv": CSV.replace("\n", "\r"),
    "german.csv": "Name;PRICE ;Day\nZoë;1,50;25.03.2026\nb;20;31.12.2026\n",
    "titled.csv": "Sales, March,\n,,\n\n" + CSV + ",,\n\n",
    "tabs.tsv": CSV.replace(",", "\t"),
    "pipes.txt": CSV.replace(",", "|"),
    "padded.csv": CSV.replace(",", ", "),
    "reordered.csv": 'day,extra,"name",price\n3/25/2026,"a\nb","Zoë",1.5\n31 Dec 2026,,b,20.00\n',
    "packed.csv.gz": gzip.compress(CSV[:20].encode()) + gzip.compress(CSV[20:].encode()),
    "packed.csv.zst": zstd(CSV),
    "lines.jsonl": "\r\n\r\n".join(OBJECTS),
    "old_mac.jsonl": "\r".join(OBJECTS) + "\r",
    "array.json": "[\n  " + ",\n  ".join(OBJECTS) + "\n]\n",
    "indented.json": "\n".join(OBJECTS).replace("{", "{\n  "),
}


@pytest.mark.parametrize("name", SPELLINGS)
@pytest.mark.parametrize("piped", [False, True])
def test_every_spelling_gives_the_same_table(lite, name, piped):
    lite.write(name, SPELLINGS[name])
    lite.configure("-" if piped else name, fields=FIELDS)
    assert lite.drain(stdin=(lite.folder / name).read_bytes()) == counts(done=2)
    assert lite.rows("SELECT * FROM t") == [("Zoë", 150, "2026-03-25"), ("b", 2000, "2026-12-31")]


@pytest.mark.parametrize("name", SPELLINGS)
def test_init_loads_every_spelling(lite, name):
    lite.write(name, SPELLINGS[name])
    (written,) = lite.json("init", name)
    assert lite.drain() == counts(done=2)
    assert lite.rows(f"SELECT name, day FROM {written['pipeline']}") == [("Zoë", "2026-03-25"), ("b", "2026-12-31")]


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(lite, encoding):
    lite.write("in.csv", CSV.replace("b,", "é,").encode(encoding))
    lite.configure("in.csv", fields=FIELDS, on_failure="stop")
    assert "`encoding" in lite.failure()
    lite.configure("in.csv", fields=FIELDS, encoding=encoding)
    lite.drain()
    assert lite.column("SELECT name FROM t") == ["Zoë", "é"]


def test_every_type_and_column_of_batch(pawl):
    record = '{"s":"a\\t\\\\b","i":-7,"f":0.1,"d":1.10,"b":true,'
    record += '"ts":"2026-03-04T10:30:00.5+01:00","dt":"2026-03-04","j":{"a":[1]}}'
    types = {
        "s": "text",
        "i": "int",
        "f": "float",
        "d": "decimal",
        "b": "bool",
        "ts": "timestamp",
        "dt": "date",
        "j": "json",
    }
    pawl.write("in.jsonl", "\n" + record + "\n{}\n")
    pawl.configure(fields=types)
    pawl.drain()
    full, empty = pawl.rows("SELECT s, i, f, CAST(d AS text) AS d, b, ts, dt, j -> 'a' ->> 0 AS j FROM t")
    time, element = ("2026-03-04 09:30:00.5+00", "1") if pawl.postgres else ("2026-03-04T09:30:00.500000Z", 1)
    assert full == ("a\t\\b", -7, 0.1, "1.10", True, time, "2026-03-04", element)
    assert empty == (None,) * 8

    pawl("pipeline", "drop", "p", "--yes")
    columns = "_seq, _partition, _offset, _file, _line, _key, _time, _headers, _raw, _deleted, _live, _id"
    sql = f"CREATE TABLE IF NOT EXISTS u AS SELECT {columns} FROM batch WHERE false;"
    sql += f"INSERT INTO u SELECT {columns} FROM batch"
    pawl.configure(fields={"i": "int"}, key="i", sink={"sql": sql})
    pawl.drain()
    assert pawl.rows("SELECT * FROM u")[0] == (
        0,
        0,
        1,
        "in.jsonl",
        2,
        "-7",
        None,
        "{}",
        record,
        False,
        True,
        "in.jsonl@1",
    )


def test_types_arrive_alike_in_a_table_with_no_decimal(pawl):
    pawl.write("in.csv", 'i,f,b,ts,dt,j\n-7,-0.25,no,1969-07-20 20:17:40.000001,1969-07-20,"[""é""]"\n')
    pawl.configure(
        "in.csv", fields={"i": "int", "f": "float", "b": "bool", "ts": "timestamp", "dt": "date", "j": "json"}
    )
    pawl.drain()
    assert pawl.rows("SELECT i, f, b, dt, j FROM t WHERE ts = '1969-07-20T20:17:40.000001Z'") == [
        (-7, -0.25, False, "1969-07-20", '["é"]')
    ]


def test_large_numbers_are_exact_or_rejected_by_name(pawl):
    forty = "1234567890123456789012345678901234567.891"
    pawl.write(
        "in.jsonl", f'{{"n":{2**53 + 1},"d":{forty}}}\n{{"n":{2**63},"d":1}}\n{{"n":1,"d":{2**64},"unread":1e999}}\n'
    )
    pawl.configure(fields={"n": "int", "d": "decimal"})
    assert pawl.drain(code=3) == counts(done=2, dead=1)
    assert pawl.rows("SELECT n, CAST(d AS text) FROM t") == [(2**53 + 1, forty), (1, str(2**64))]
    assert 'field "n"' in pawl.dead()[0]["reason"]


def test_nul_and_invalid_utf8_are_never_cut_and_their_dead_letters_are_stored(pawl):
    lines = [b'{"s":"a\\u0000b"}', b'{"s":"\xff"}', b'{"s":"a\x00b"}', b'{"n":"\\u0000x"}', b'{"s":"fine"}']
    pawl.write("in.jsonl", b"\n".join(lines) + b"\n")
    pawl.configure(fields={"s": "text", "n": "int"})
    pawl.drain(code=3)
    assert pawl.column("SELECT s FROM t") == (["fine"] if pawl.postgres else ["a\0b", "fine"])
    assert pawl("dlq", "show", "--all", "--raw").stdout.splitlines() == lines[0 if pawl.postgres else 1 : 4]
    assert not pawl.postgres or 'field "s"' in pawl.dead()[0]["reason"]


@pytest.mark.parametrize(
    "broken", ['{"n":2', '{"n":2,"unread":tru}', '{"n":2}}', "[2]", "two", '{"n":2.5}', '{"n":{}}']
)
def test_a_malformed_record_is_one_dead_letter_with_its_line(lite, broken):
    lite.write("in.jsonl", f'{{"n":1}}\n\n{broken}\n{{"n":3}}\n')
    lite.configure()
    assert lite.drain(code=3) == counts(done=2, dead=1)
    assert lite.dead()[0]["origin"] == "in.jsonl:3"


@pytest.mark.parametrize("stray", ['2,"open', '2,"a"b"', "2,a,b", "2"])
@pytest.mark.parametrize("later", ["plain", '"quoted, once"'])
def test_a_stray_quote_does_not_swallow_the_rows_after_it(lite, stray, later):
    lite.write("in.csv", f'n,s\n1,5" nail\n{stray}\n3,c\n4,{later}\n5,e\n')
    lite.configure("in.csv", fields={"n": "int", "s": "text"})
    assert lite.drain(code=3) == counts(done=4, dead=1)
    assert lite.column() == [1, 3, 4, 5]
    assert lite.dead()[0]["origin"] == "in.csv:3"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.csv", "nom,price,day\nx,1,\n", 'in.csv:1: the header lacks "name"'),
        ("in.csv", "a,b\n1,2\n", "no header row holds the columns"),
        ("in.csv", "name,name,price,day\n", "2 columns named"),
        ("in.xlsx", b"PK\x03\x04....", "save it as CSV"),
        ("in.csv.gz", b"\x1f\x8b" + b"x" * 50, "gzip data is damaged"),
        ("in.jsonl", CSV * 100, "`max_rejected`"),
    ],
)
def test_a_wrong_file_is_a_message_and_commits_nothing(lite, name, content, message):
    lite.write(name, content)
    lite.configure(name, fields=FIELDS)
    assert message in lite.failure()
    assert lite.rows("SELECT 1 FROM t UNION SELECT 1 FROM pawl_checkpoints UNION SELECT 1 FROM pawl_work") == []


def test_a_missing_file_and_a_field_that_no_record_has_are_reported(lite):
    lite.configure(fields={"n": "int", "amout": "int"})
    assert "in.jsonl: there is no such file" in lite.failure()
    lite.write("in.jsonl", numbers([1]))
    assert lite.drain()["never_seen"] == ["amout"]


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))


def test_a_record_over_the_size_limit_is_one_dead_letter_in_bounded_memory(lite):
    megabyte = gzip.compress(b"x" * (1 << 20))
    lite.write("in.jsonl.gz", gzip.compress(b'{"n":1}\n{"s":"') + megabyte * 400 + gzip.compress(b'"}\n{"n":3}\n'))
    lite.configure("in.jsonl.gz")
    assert lite.drain(code=3, preexec_fn=capped) == counts(done=2, dead=1)
    (letter,) = lite.dead()
    assert "16MiB; raise `limits.record_size`" in letter["reason"]
    assert (letter["line"], letter["replayable"]) == (2, False)
    assert lite.drain() == counts()


@pytest.mark.parametrize(
    ("name", "content", "setting", "enough"),
    [
        ("in.jsonl", '{"n":1,"s":"' + "x" * (17 << 20) + '"}\n', "record_size", "20MiB"),
        ("in.jsonl", '{"n":1,"a":' + "[" * 200 + "]" * 200 + "}\n", "nesting", 300),
        ("in.csv", "n,s\n1,a" + "," * 2000 + "\n", "columns", 3000),
    ],
    ids=["size", "nesting", "columns"],
)
def test_each_limit_is_named_and_can_be_raised(lite, name, content, setting, enough):
    lite.write(name, content)
    lite.configure(name, on_failure="stop")
    assert f"`limits.{setting}`" in lite.failure(preexec_fn=capped)
    lite.configure(name, limits={setting: enough})
    assert lite.drain() == counts(done=1)


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("in.jsonl", '{"a":' + "[" * 5_000_000 + "]" * 5_000_000 + "}\n", 3),
        ("in.csv", "n\n1" + "," * 10_000_000 + "\n", 3),
        ("in.csv", "n" + ",x" * 5_000_000 + "\n", 1),
        ("in.csv", "x" * 40_000_000, 1),
    ],
    ids=["deep", "wide row", "wide header", "endless header"],
)
def test_extreme_input_is_refused_in_bounded_memory(lite, name, content, code):
    lite.write(name, content)
    lite.configure(name)
    assert "`limits." in lite("run", "--drain", code=code, preexec_fn=capped).err


def test_two_stray_quotes_do_not_silently_join_the_rows_between_them(lite):
    lite.write("in.csv", 'n,s\n1,"a\n' + "2,b\n" * 10 + '3,TV 32"\n4,d\n')
    lite.configure("in.csv", fields={"n": "int", "s": "text"})
    assert lite.drain(code=3) == counts(done=1, dead=1)
    lite.configure("in.csv", fields={"n": "int", "s": "text"}, format="csv")
    lite("dlq", "replay", "--all")
    assert lite.drain() == counts(done=1)


def test_files_joined_end_to_end_read_as_one(lite):
    lite.write("in/a.csv", 'n,s\n1,a\n\ufeff"N","S"\n2,b\n')
    lite.write("in/b.gz", gzip.compress('{"n":3}\n\ufeff{"n":4}\n'.encode()) + bytes(100))
    lite.configure("in", fields={"n": "text"})
    lite.drain()
    assert lite.column() == ["1", "2", "3", "4"]


@pytest.mark.parametrize("content", ["name,city,\na,x,\nb,y,note\nc,z,\n", ",name\n0,a\n1,b\n2,c\n"])
def test_init_does_not_take_a_row_for_a_header_with_an_unnamed_column(lite, content):
    lite.write("in.csv", content)
    assert "name" in lite.json("init", "in.csv")[0]["fields"]


def test_init_says_which_lines_it_took_for_a_title(lite):
    lite.write("in.csv", SPELLINGS["titled.csv"])
    assert "line 4 of in.csv is taken as the header" in lite("init", "in.csv").err
