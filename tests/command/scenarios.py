"""All scenarios. As a program, it plays them on Camunda 7 and records the transcripts: see scripts/compare-camunda."""

import inspect
import json
import re
import subprocess
from pathlib import Path

import scenarios_data
import scenarios_flow
import scenarios_jobs
import scenarios_rest
from engine_rest import Rest
from project import ROOT
from sample import read_sample, run_sample
from sender import free_port
from transcript import play

RECORDED = Path(__file__).with_name("camunda.json")
SCENARIOS = {
    name: function
    for module in (scenarios_flow, scenarios_data, scenarios_jobs, scenarios_rest)
    for name, function in vars(module).items()
    if inspect.isfunction(function) and function.__module__ == module.__name__ and not name.startswith("_")
}


def play_sample(rest):
    # Camunda 7.24 takes no year in a cron expression.
    sample = read_sample(ROOT.parent / "shared/data")
    models = {name: re.sub(r"(>(?:\S+ ){5}\S+) \S+(</bpmn:timeCycle)", r"\1\2", xml) for name, xml in sample.items()}
    rest.deploy(*models.values())
    return run_sample(rest, models)


def record(rest):
    """A step to a line, so that a change is easy to review."""
    transcripts = {name: play(scenario, rest) for name, scenario in SCENARIOS.items()} | {"sample": play_sample(rest)}
    blocks = []
    for name, steps in transcripts.items():
        assert not any(action.endswith("broke off") for action in steps), (name, steps)
        lines = [f"{json.dumps(action)}:{json.dumps(step, separators=(',', ':'))}" for action, step in steps.items()]
        blocks.append(f'"{name}":{{\n ' + ",\n ".join(lines) + "}")
    RECORDED.write_text("{" + ",\n".join(blocks) + "}\n")


if __name__ == "__main__":
    port = free_port()
    command = [ROOT / "bench/peers/camunda/run", str(port)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as engine:
        assert engine.stdout.readline() == "ready\n", "Camunda did not start"
        record(Rest(port))
