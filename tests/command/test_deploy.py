"""What can be checked of deploy/ without systemd as init, a Docker engine or a cluster."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import yaml
from api import ADMIN, Api
from conftest import needs, needs_debians_libraries
from project import PAWL, ROOT, eventually, numbers
from sender import Hook, is_open

DEPLOY = ROOT / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()


def shutdown_seconds(settings):
    return int(yaml.safe_load(settings)["shutdown_timeout"].removesuffix("s"))


def test_systemd_accepts_the_unit_and_finds_it_confined(tmp_path):
    needs(shutil.which("systemd-analyze"), "systemd-analyze")
    unit = tmp_path / "pawl.service"
    unit.write_text((DEPLOY / "systemd/pawl.service").read_text().replace("ExecStart=pawl", f"ExecStart={PAWL}"))
    verified = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (verified.returncode, "pawl" in verified.stderr) == (0, False), verified.stderr
    subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=20", unit], check=True)


def test_the_units_command_runs_its_settings_with_its_credential(lite):
    unit = dict(re.findall(r"^(\w+)=(.*)$", (DEPLOY / "systemd/pawl.service").read_text(), re.MULTILINE))
    api = Api(lite, ADMIN)

    def moved(text):
        return re.sub("/etc/pawl|/var/lib/pawl", str(lite.folder), text).replace("127.0.0.1:7295", api.address)

    settings = (DEPLOY / "systemd/pawl.yaml").read_text()
    assert int(unit["TimeoutStopSec"]) > shutdown_seconds(settings)
    lite.write("pawl.yaml", moved(settings))
    lite.write("orders/1.jsonl", numbers([1]))
    name, original = unit["LoadCredential"].split(":")
    lite.write(f"credentials/{name}", f"{ADMIN}\n")
    environment = os.environ | {"CREDENTIALS_DIRECTORY": str(lite.folder / "credentials")}
    api.start(*moved(unit["ExecStart"]).split()[1:], env=environment)
    eventually(lambda: api.pipeline("orders")["done"] == 1)
    api.stop()
    # Outside the service, a command reads the original.
    lite.write(moved(original), f"{ADMIN}\n")
    assert lite.json("status")[0]["pipelines"]["orders"]["state"] == "stopped"


@needs_debians_libraries
def test_the_image_has_a_package_for_each_library_of_the_binary_and_is_not_root():
    needs(shutil.which("dpkg-query"), "dpkg-query")
    linked = re.findall(r"NEEDED\s+(lib\S+)", subprocess.check_output(["objdump", "-p", PAWL], text=True))
    # Debian 12 files some libraries under /lib and some under /usr/lib, and a pattern would take seconds.
    folder = f"lib/{sysconfig.get_config_var('MULTIARCH')}"
    paths = [f"{prefix}/{folder}/{name}" for name in linked for prefix in ("", "/usr")]
    owners = subprocess.run(["dpkg-query", "--search", *paths], capture_output=True, text=True).stdout
    last_stage = DOCKERFILE.rpartition("\nFROM ")[2]
    listed = set(re.findall(r"(?<= )z?lib\S+", last_stage.partition("apt-get install")[2]))
    assert listed == {line.partition(":")[0] for line in owners.splitlines()}
    assert re.search(r"^USER [1-9]", last_stage, re.MULTILINE)
    for kept in re.findall(r"^!(.*)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.MULTILINE):
        assert (ROOT / kept).exists()


def test_the_manifests_pod_runs_its_settings_and_answers_its_probes(in_postgres):
    pawl = in_postgres.pawl
    objects = {one["kind"]: one for one in yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())}
    pod = objects["Deployment"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    settings = objects["ConfigMap"]["data"]["pawl.yaml"]
    wait = int(container["lifecycle"]["preStop"]["exec"]["command"][1])
    assert pod["terminationGracePeriodSeconds"] > wait + shutdown_seconds(settings)

    api, hook = Api(pawl), Hook(pawl)
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert {port["targetPort"] for port in objects["Service"]["spec"]["ports"]} == set(ports)
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}

    def moved(text):
        for path in mounts.values():
            text = text.replace(path, f"{pawl.folder}{path}")
        return text.replace(f":{ports['admin']}", f":{api.port}").replace(f":{ports['webhooks']}", f":{hook.port}")

    secrets = {"store": pawl.store, "admin_token": ADMIN, "webhook_token": "the-senders-token"}
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    for item in volumes["secrets"]["secret"]["items"]:
        pawl.write(Path(moved(mounts["secrets"]), item["path"]), secrets[item["key"]])
    pawl.write(Path(moved(mounts["settings"]), "pawl.yaml"), moved(settings))
    api.start(*map(moved, container["args"]))

    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        request = container[probe]["httpGet"]
        # The kubelet names the pod's own address, and has no token.
        assert (request["port"], api.send("GET", request["path"], None, {"Host": "pod.example"})) == ("admin", 200)
    api.get("/api/status", 401)
    eventually(lambda: is_open(hook.port))
    assert hook.post(b'{"id": "a"}', {"Authorization": f"Bearer {secrets['webhook_token']}"}, "/orders") == 200
    api.token = ADMIN
    eventually(lambda: api.pipeline("orders")["done"] == 1)
    api.stop()
