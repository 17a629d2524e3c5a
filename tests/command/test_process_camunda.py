"""Pawl answers as Camunda 7 did. scripts/compare-camunda records camunda.json, and docs/camunda.md explains."""

import json

import pytest
from conftest import new_store
from differences import expected_of
from engine_rest import configure_processes, serve
from project import Project
from sample import read_sample, run_sample
from scenarios import RECORDED, SCENARIOS
from transcript import play

CAMUNDA = json.loads(RECORDED.read_text())


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def engine(request, tmp_path_factory):
    with Project(tmp_path_factory.mktemp("engine"), new_store(request.param)) as pawl:
        configure_processes(pawl)
        pawl("migrate")
        yield serve(pawl, command="console")


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_scenario_goes_as_on_camunda_but_for_the_listed_differences(engine, name):
    assert play(SCENARIOS[name], engine) == expected_of(name, CAMUNDA[name])


def test_each_real_model_deploys_and_runs_to_an_end_by_camunda_s_path(lite, data):
    models = read_sample(data)
    assert len(models) == 46
    lite("process", "check", *(data / "bpmn").glob("*.bpmn"))
    configure_processes(lite)
    lite("migrate")
    rest = serve(lite, command="console")
    assert len(rest.deploy(*models.values())) == 46
    assert run_sample(rest, models) == CAMUNDA["sample"]
    assert rest.count("/process-instance") == rest.count("/incident") == rest.count("/external-task") == 0
