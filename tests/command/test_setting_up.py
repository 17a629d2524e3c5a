"""Settings, init, check, help and the terminal."""

import json
import os
import pty
import re
import subprocess

import jsonschema
import pytest
import yaml
from project import PAWL, ROOT, SUM, counts, numbers

HEAD = "pipelines:\n  p:\n    source: {file: in.jsonl}\n    fields: {n: int}\n"
TABLE = HEAD + "    sink: {table: t}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE + "    dedup: n", 'pawl.yaml:6: unknown key "dedup" in pipeline "p"; did you mean "dedupe"?'),
        (TABLE + "    fields: {m: int}", 'pawl.yaml:6: the key "fields" is repeated; it is also on line 4'),
        (TABLE + "    dedupe: m", 'pawl.yaml:6: pipeline "p": `dedupe` names "m"'),
        (TABLE + "    batch: {size: 0}", "`batch.size` must be from 1"),
        (TABLE + "    retry: {delay: 5}", "pawl.yaml:6: `delay` must be a duration"),
        (TABLE + "    rewritten: ${PAWL_UNSET}", "PAWL_UNSET is not set"),
        (TABLE.replace("int", "integer"), "pawl.yaml:4: `type` must be one of"),
        (TABLE.replace("int", "{type: timestamp, zone: Berlin}"), "no time zone"),
        (TABLE.replace("n: int", "_seq: int"), "has a column of that name"),
        (HEAD, 'pawl.yaml:2: pipeline "p": it needs a sink'),
        (HEAD + "    sink: {table: t, sql: x}", "exactly one of"),
        (HEAD + "    sink: {sql: x}\n    rewritten: replace", "needs a `table` sink"),
        (HEAD + "\tsink: 1", "pawl.yaml:5: not valid YAML"),
        ("store: mysql://host/db", "postgresql://"),
        ("a: " + "[" * 5000, "not valid YAML"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}x]\n" for i in range(9)), "too many"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_names_its_line_and_exits_2(lite, text, message):
    lite.write("pawl.yaml", text)
    assert message in lite("check", code=2).err
    assert message in lite("run", code=2).err
    assert not (lite.folder / "pawl.db").exists()


def test_values_are_expanded_and_paths_are_relative_to_the_file(lite):
    lite.write("sub/name", "in.jsonl\n")
    lite.write("sub/in.jsonl", numbers([1]))
    lite.write(
        "sub/x.yaml",
        HEAD.replace("in.jsonl", '"${file:name}"') + '    sink: {table: "${T}"}\nstore: ${PAWL_UNSET:-my.db}',
    )
    options = {"env": os.environ | {"T": "no: [yaml"}}
    lite.drain("-c", "sub/x.yaml", **options)
    assert lite.json("-c", "sub/x.yaml", "sql", 'SELECT * FROM "no: [yaml"', **options) == [{"n": 1}]
    assert (lite.folder / "sub/my.db").exists()


def test_check_explains_warns_and_changes_nothing(lite):
    lite.write("in.jsonl", numbers([1, '"x"']))
    lite.configure(fields={"n": "decimal"}, sink=SUM, rewritten="reread")
    report = lite.json("check")[0]["pipelines"]["p"]
    assert "exactly once" in report["guarantee"]
    assert [w[:14] for w in report["warnings"]] == ["`rewritten: re", "SQLite compute", "1 of the first"]
    assert not (lite.folder / "pawl.db").exists()
    lite.drain(code=3)
    lite.configure(sink={"table": "t"})
    assert "edited since its checkpoint" in lite("check").out
    lite("sql", "SELECT * FROM t", code=2)


def test_a_password_is_never_shown(lite, own_postgres):
    lite.store = own_postgres("start").replace("pawl@", "pawl:hunter2@")
    lite.configure()
    assert "pawl:***@" in lite("check").out
    own_postgres("stop")
    result = lite("run", "--drain", "--wait", "0", code=1)
    assert "hunter2" not in result.out + result.err


def test_init_picks_types_that_load_the_whole_sample_unchanged(lite):
    header = "zip,Unit Price (€),late,when,us,either,flag,big,_seq,empty,${x}\n"
    rows = [f"01234,1.50,{n},2026-01-02 03:04,01/02/2026,01/02/2026,TRUE,{2**70},1,,0.125\n" for n in range(20_000)]
    lite.write("my data/2026 Sales.csv", header + "".join(rows) + "99999,2,n/a,,12/31/2026,,false,1,2,,1\n")
    (written,) = lite.json("init", "my data/2026 Sales.csv")
    assert written["fields"] == {
        "zip": "text",
        "unit_price_€": "float",
        "late": "text",
        "when": "timestamp",
        "us": "date",
        "either": "text",
        "flag": "bool",
        "big": "decimal",
        "_seq_2": "int",
        "empty": "text",
        "x": "float",
    }
    assert lite.drain() == counts(done=20_001)
    assert lite.rows("SELECT zip, us, big FROM events_2026_sales LIMIT 1") == [("01234", "2026-01-02", str(2**70))]
    assert 'late: text  # mostly numbers, but also "n/a"' in (lite.folder / "pawl.yaml").read_text()
    assert "--force" in lite("init", code=2).err
    lite("init", "--force")
    lite("check")


def test_every_command_has_help_with_examples(lite):
    def commands(*path):
        text = lite(*path, "--help").out
        assert "Examples:\n  pawl " in text
        found = re.findall(r"^  (\w+) ", text.partition("Subcommands:")[2].partition("Examples:")[0], re.M)
        return 1 + sum(commands(*path, name) for name in found)

    assert commands() > 20
    assert 'did you mean "status"' in lite("stauts", code=2).err
    assert "`pawl init` writes one" in lite("status", code=2).err
    lite(code=2)


def test_a_terminal_gets_a_progress_bar_with_rate_and_time_left(lite):
    lite.write("in.jsonl", numbers(range(300_000)))
    lite.configure(batch={"size": 1})
    ours, theirs = pty.openpty()
    with subprocess.Popen([PAWL, "run", "--drain"], cwd=lite.folder, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        seen = ""
        while not re.search(r"\[[# ]+\] +\d+%  [\d,]+ records  [\d,]+/s  \S+ left", seen):
            seen += os.read(ours, 4096).decode()
        process.terminate()
    os.close(ours)
    assert process.returncode == 0


def test_the_settings_page_is_generated_and_the_schema_fits_the_examples(lite):
    assert (ROOT / "docs/settings.md").read_text() == lite("settings").out, (
        "run: build/pawl settings > docs/settings.md"
    )
    schema = json.loads(lite("settings", "--json").out)
    jsonschema.validate(yaml.safe_load((ROOT / "examples/cases/pawl.yaml").read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(TABLE + "    dedup: n"), schema)


def test_the_readmes_pipeline_runs(lite):
    lite.write("pawl.yaml", re.findall(r"```yaml\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[0])
    order = '{"id":"a","city":"Oslo","total":{"amount":12.34}}\n'
    lite.write("orders/1.jsonl", order + order + order.replace('"a"', '"b"'))
    assert lite.drain() == counts(done=2, duplicate=1)
    assert lite.rows("SELECT * FROM revenue") == [("Oslo", 2468)]
