"""Each record is `_live` once, in one version."""

import gzip
import random

import pytest
from logs import LogProject
from project import eventually, numbers
from versions import Versions


def test_the_boundary_is_the_further_of_the_two_positions(versions):
    versions.configure("v1", "v2")
    versions.send(6)
    versions.run()
    versions.send(6)
    versions.run("v2")
    versions.switch("v2")
    versions.send(6)
    versions.run("v2")
    assert "has yet to read" in versions.pawl("pipeline", "drop", "v1", "--yes", code=1).err
    assert "it is behind" in versions.switch("v1", "--force").out
    versions.send(6)
    versions.run()
    assert versions.effects() == [(n, "v2" if 12 < n <= 18 else "v1") for n in range(1, 25)]


def test_boundaries_that_both_versions_have_passed_do_not_pile_up(stored):
    stored.configure("v1", "v2")
    kept = []
    for version in ("v2", "v1") * 3:
        stored.send(6)
        stored.run()
        stored.switch(version)
        kept += stored.pawl.column("SELECT count(*) FROM pawl_boundaries")
    assert kept[-1] <= kept[1]
    assert stored.effects() == [(n, "v2" if (n - 1) // 6 % 2 else "v1") for n in range(1, 37)]


def test_a_dead_letter_keeps_its_effect_through_a_switch_and_a_reset(stored):
    pawl = stored.pawl
    stored.configure("v1", "v2")
    stored.run()
    pawl.execute("INSERT INTO refused VALUES (2, 'v1'), (3, 'v2'), (8, 'v2'), (9, 'v1')")
    stored.send(6)
    stored.run(code=3)
    stored.switch("v2", "--force")
    stored.send(6)
    stored.run(code=3)
    assert "has 1 dead letter that it alone" in pawl("pipeline", "drop", "v1", "--yes", code=1).err
    pawl.execute("DELETE FROM refused")
    pawl("dlq", "replay", "--pipeline", "v1")
    pawl("pipeline", "reset", "v2", "--yes")
    stored.run()
    assert stored.effects() == [(n, "v1" if n <= 6 else "v2") for n in range(1, 13)]
    assert stored.total() == 2 * stored.whole()


@pytest.mark.parametrize("files", [False, True])
@pytest.mark.parametrize("seed", [1, 2])
def test_whatever_an_operator_does(pawl, files, seed):
    versions, choose, names = Versions(LogProject(pawl), files), random.Random(seed), ["v1", "v2", "v3"]
    versions.configure(*names)
    versions.send(3)
    versions.run()

    def run(*only):
        pawl("run", "--drain", *(f"--only={name}" for name in only), code=(0, 3))

    for _ in range(40):
        name = choose.choice(names)
        match choose.choice(["send", "send", "run", "run", "switch", "switch", "reset", "refuse", "replay"]):
            case "send":
                versions.send(choose.randint(1, 5))
            case "run":
                run(name)
            case "switch":
                versions.switch(name, "--force")
            case "reset":
                pawl("pipeline", "reset", name, "--yes")
            case "refuse":
                pawl.execute(f"INSERT INTO refused VALUES ({versions.sent + 1}, '{name}')")
            case "replay":
                pawl.execute(f"DELETE FROM refused WHERE version = '{name}'")
                pawl("dlq", "replay", "--pipeline", name)
    pawl.execute("DELETE FROM refused")
    pawl("dlq", "replay", "--all")
    versions.run()
    versions.assert_each_effect_once()
    assert [pawl.column(f"SELECT sum(n) FROM {name}")[0] for name in names] == [f * versions.whole() for f in (1, 2, 3)]


def test_a_seek_back_repeats_no_effect(versions):
    versions.configure("v1")
    versions.send(5)
    versions.run()
    versions.pawl("pipeline", "seek", "v1", "--to", "earliest")
    versions.send(1)
    versions.run()
    assert versions.total() == 36
    versions.assert_each_effect_once()


def test_versions_know_a_file_that_they_first_saw_under_different_names(lite):
    versions, folder = Versions(LogProject(lite), files=True), lite.folder / "in"
    versions.configure("v1", "v2")
    lite.write("in/log", numbers([1, 2, 3]))
    versions.run("v1")
    lite.write("in/log.1.gz", gzip.compress((folder / "log").read_bytes()))
    (folder / "log").unlink()
    lite.write("in/log", numbers([4]))
    versions.run("v1")
    versions.run()
    assert versions.diff()["sums"] == {"n": 10}
    versions.switch("v2")
    (folder / "log.1.gz").rename(folder / "log.2.gz")
    lite.append("in/log", numbers([5]))
    (folder / "log").rename(folder / "log.1")
    lite.write("in/log", numbers([6]))
    lite("pipeline", "reset", "v2", "--yes")
    versions.run("v2")
    lite("pipeline", "reset", "v2", "--yes")
    versions.run()
    assert versions.effects() == [(n, "v1" if n <= 4 else "v2") for n in range(1, 7)]


def test_a_process_that_knows_no_view_yet_heeds_the_switch(stored):
    pawl = stored.pawl
    stored.configure("v1", "v2")
    settings = (pawl.folder / "pawl.yaml").read_text()
    pawl.write("old.yaml", settings[: settings.index("views:")])
    stored.send(5)
    pawl.start("-c", "old.yaml", "--only", "v1")
    eventually(lambda: stored.listed()["v1"]["position"] == 5)
    pawl.start("--only", "v2")
    eventually(lambda: stored.listed()["v2"]["position"] == 5)
    stored.switch("v2")
    stored.send(5)
    eventually(lambda: [row["position"] for row in stored.listed().values()] == [10, 10])
    assert stored.effects() == [(n, "v1" if n <= 5 else "v2") for n in range(1, 11)]
