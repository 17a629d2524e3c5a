"""The examples of jobs, as their comments say to run them."""

import shutil
from datetime import UTC, datetime, timedelta

from project import ROOT


def copy_example(pawl, name):
    shutil.copytree(ROOT / "examples" / name, pawl.folder, dirs_exist_ok=True)
    settings = (pawl.folder / "pawl.yaml").read_text()
    if pawl.postgres:
        settings = settings.replace("datetime(at, '+24 hours')", "at + interval '24 hours'")
    pawl.write("pawl.yaml", f"store: {pawl.store}\n{settings}")


def test_a_reminder_comes_24_hours_after_a_sign_up_that_was_not_confirmed(pawl):
    copy_example(pawl, "reminder")
    signed_up = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=23)
    pawl.append("events.jsonl", f'{{"event": "signed_up", "user_id": "u3", "at": "{signed_up.isoformat()}"}}\n')
    pawl("run", "--drain")
    assert pawl.column("SELECT user_id FROM reminders") == ["u2"]
    (waiting,) = pawl.json("job", "list")
    assert datetime.fromisoformat(waiting["run_at"]) == signed_up + timedelta(hours=24)
    pawl("job", "run", str(waiting["id"]))
    assert pawl.column("SELECT user_id FROM reminders ORDER BY 1") == ["u2", "u3"]


def test_a_python_handler_of_ten_lines(pawl):
    copy_example(pawl, "python")
    assert len((pawl.folder / "handler.py").read_text().splitlines()) == 10
    pawl("job", "add", "receipt", '{"id": 17, "cents": 250}')
    pawl("job", "add", "receipt", '{"id": 18, "cents": 0}')
    pawl("run", "--drain", code=3)
    assert pawl.rows("SELECT * FROM receipts") == [(1, "receipt for order 17")]
    (incident,) = pawl.json("incident", "list")
    assert "there is nothing to pay" in incident["reason"]
