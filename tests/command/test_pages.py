"""What holds for every page: its commands are run and exist, its settings are valid, and its links lead somewhere."""

import functools
import importlib
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml
from pages import PAGES, Block, Terminal, anchors, blocks, follows, prose
from project import PAWL, ROOT
from untried import UNTRIED

BLOCKS = [block for page in PAGES for block in blocks(page)]
FLAG = re.compile(r"(?<![\w-])--?[a-zA-Z][\w-]*")


def test_every_shell_block_is_run_by_a_test_or_has_a_reason():
    files = (path for path in Path(__file__).parent.glob("test_*.py") if "\n@follows(" in path.read_text())
    tests = (each for path in files for each in vars(importlib.import_module(path.stem)).values())
    run = {block for test in tests if hasattr(test, "followed") for block in test.followed()}
    left = [f"{block} #{block.anchor}" for block in BLOCKS if block.is_shell and not block.excuse and block not in run]
    assert left == [], "give each a test with @follows, or an entry in untried.py"


def test_no_command_hides_in_a_block_of_no_language():
    command = re.compile(r"(pawl|sudo|curl|docker|kubectl|cmake) [a-z-]|(scripts|bench|\.ci)/")
    assert [str(block) for block in BLOCKS if not block.language and command.match(block.text)] == []


def test_each_reason_is_for_one_block_and_names_files_that_exist():
    assert sorted(block.excuse for block in BLOCKS if block.is_shell and block.excuse) == sorted(UNTRIED)
    named = [name for reason in UNTRIED.values() for name in re.findall("`(.*?)`", reason)]
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("commands", ["pawl statsu\ntrue", "false && true", "false | cat", "true  # Exits 3"])
def test_a_block_fails_if_any_command_exits_otherwise_than_it_says(lite, tmp_path_factory, commands):
    with pytest.raises(AssertionError):
        Terminal(lite, tmp_path_factory.mktemp("terminal")).run(Block("page", 1, "", "sh", commands))


def test_a_test_fails_if_it_leaves_out_a_block_that_it_follows(lite):
    with pytest.raises(AssertionError, match="did not run"):
        follows("docs/runbooks.md#backlog")(lambda lite, reader: None)(lite=lite)


@functools.cache
def usage(*command):
    """Its subcommands and its flags."""
    text = subprocess.check_output([PAWL, *command, "--help"], text=True).partition("\nExamples:")[0]
    options, _, subcommands = text.partition("\nSubcommands:")
    flags = FLAG.findall(" ".join(re.findall(r"^  (-\S+)", options, re.MULTILINE)))
    return re.findall(r"^  (\w+)", subcommands, re.MULTILINE), set(flags)


def commands(*above):
    below = usage(*above)[0]
    return [command for name in below for command in commands(*above, name)] if below else [above]


def unknown(words, *above):
    """The commands and flags among `words` that Pawl lacks. `a|b` is each of the two, and `WORD` any."""
    below, flags = usage(*above)
    if not (below and words and re.fullmatch(r"[a-z|]+", words[0])):
        return [flag for flag in FLAG.findall(" ".join(words)) if flag not in flags]
    names = words[0].split("|")
    return [each for name in names for each in (unknown(words[1:], *above, name) if name in below else [name])]


def spans(page):
    return [" ".join(span.replace("\\|", "|").split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def mentions(page):
    """The words after each `pawl`, and those of a span such as `dlq list`, which leaves it out."""
    groups = "|".join({command[0] for command in commands() if len(command) > 1})
    texts = [f"pawl {span}" if re.match(f"({groups}) [a-z]", span) else span for span in spans(page)]
    for block in blocks(page):
        texts += block.commands() if block.is_shell else re.findall(r"\$ (pawl .*)", block.text)
    for text in texts:
        unquoted = re.sub(r"'[^']*'|\"[^\"]*\"| #.*", "", text)
        for words in re.findall(r"(?:^|sudo |&& |\| |\(|/bin/|build/)pawl (.*?)(?= [|&<>]|\)|$)", unquoted, re.DOTALL):
            yield words.split()


def test_every_command_and_flag_that_a_page_names_exists():
    assert unknown(["dlq", "list|lsit", "--all", "--drain"]) == ["--drain", "lsit"]
    named = [(page, words) for page in PAGES for words in mentions(page)]
    assert len(named) > 200
    assert [(page, " ".join(words), wrong) for page, words in named if (wrong := unknown(words))] == []


def test_a_flag_that_stands_alone_is_pawl_s_or_a_script_s():
    files = subprocess.check_output(
        ["find", "scripts", "bench", "examples", "tests/campaign", "-maxdepth", "2", "-type", "f"], cwd=ROOT
    )
    scripts = "".join(
        (ROOT / name).read_text(errors="replace") for name in files.decode().splitlines() if ".md" not in name
    )
    known = {flag for command in [(), *commands()] for flag in usage(*command)[1]} | set(FLAG.findall(scripts))
    alone = [(page, FLAG.match(span)[0]) for page in PAGES for span in spans(page) if re.match(r"--\w", span)]
    assert [(page, flag) for page, flag in alone if flag not in known] == []


def links():
    """Each one's page, the path that it names, and its anchor."""
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
            yield page, os.path.normpath(Path(page).parent / path) if path else page, anchor


def test_every_link_leads_somewhere():
    assert [link for link in links() if not (ROOT / link[1]).exists()] == []
    assert [(page, path, anchor) for page, path, anchor in links() if anchor and anchor not in anchors(path)] == []


def test_every_page_is_linked_to():
    linked = {path + ending for page, path, _ in links() if path != page for ending in ("", "/README.md")}
    assert sorted(PAGES.keys() - linked - {"README.md"}) == []


def test_every_path_of_the_repository_that_a_page_names_exists():
    path = re.compile(r"(scripts|bench|deploy|examples|tests|src|include|docs|\.ci)/[\w./*-]*")
    paths = [(page, found[0]) for page in PAGES for span in spans(page) if (found := path.match(span))]
    patterns = [(page, re.sub(r"/[A-Z]+(?=/|$)", "/*", name).rstrip("/")) for page, name in paths]  # WORD is any name.
    assert [(page, pattern) for page, pattern in patterns if not list(ROOT.glob(pattern))] == []


def whole(settings):
    """Adds what an excerpt takes for granted: the pipeline around it, or the versions of its view."""
    fields = {"id": "int", "updated_at": "timestamp"}
    pipeline = {"source": {"file": "in.jsonl"}, "fields": fields, "sink": {"table": "t"}}
    if settings.keys() & {"source", "fields", "sink"}:
        return {"pipelines": {"p": pipeline | settings}}
    versions = [name for view in settings.get("views", {}).values() for name in view["versions"]]
    return (
        {"pipelines": {name: pipeline | {"sink": {"table": name}} for name in versions}} if versions else {}
    ) | settings


def mistake(pawl, text):
    """A wrong --listen is noticed just after the settings have passed, so no server that they name is contacted."""
    for name in re.findall(r"\w+\.avsc", text):
        pawl.write(name, '{"type": "record", "name": "Order", "fields": [{"name": "city", "type": "string"}]}')
    variables = {name: f"{name}-0123456789abcdef" for name in re.findall(r"\$\{(\w+)\}", text)}
    for number, reference in enumerate(re.findall(r"\$\{file:.*?\}", text)):
        pawl.write(f"secret-{number}", f"0123456789abcdef{number}")
        text = text.replace(reference, f"${{file:secret-{number}}}")
    pawl.write("pawl.yaml", yaml.safe_dump(whole(yaml.safe_load(text))))
    said = pawl("run", "--listen", "nowhere", code=2, env=os.environ | variables).err
    return None if "with that --listen" in said else said


def test_every_block_of_settings_and_every_example_s_file_is_valid(lite):
    assert "dedup" in mistake(lite, "sink: {table: t}\ndedup: id")
    texts = {str(block): block.text for block in BLOCKS if block.language == "yaml"}
    texts |= {str(path): path.read_text() for path in ROOT.glob("examples/*/*.yaml")}
    assert {place: said for place, text in texts.items() if (said := mistake(lite, text))} == {}


def test_the_library_page_s_excerpts_compile(tmp_path):
    _, *excerpts = blocks("docs/library.md", "cpp")  # The first is a whole program, which is built once installed.
    includes = [f"#include <{name}>\n" for name in ("cassert", "iostream", "pawl/pawl.hpp", "pawl/testing/testing.hpp")]
    functions = [f"void at_line_{block.line}() {{\n{block.text}}}\n" for block in excerpts]
    (tmp_path / "excerpts.cpp").write_text("".join(includes + functions))
    subprocess.run(
        ["c++", "-std=c++23", "-fsyntax-only", "-I", ROOT / "include", tmp_path / "excerpts.cpp"], check=True
    )


def test_the_chart_shows_the_page_s_figures():
    drawn = subprocess.check_output(["python3", ROOT / "bench/chart.py"], text=True)
    assert "Sum by city, SQLite / DuckDB" in drawn
    assert drawn == (ROOT / "docs/benchmarks.svg").read_text()
