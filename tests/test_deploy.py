"""What can be checked of deploy/ without Docker or Kubernetes."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from kubernetes_validate import validate
from typer.main import get_command

from scenetale.cli import build_app

DEPLOY = Path(__file__).parent.parent / "deploy"
KUBERNETES = "1.33"
KUBERAY = "github.com/ray-project/kuberay/ray-operator@v1.7.0"

SERVICE, JOB, LIVE = (
    yaml.safe_load((DEPLOY / "kubernetes" / f"{name}.yaml").read_text())
    for name in ("ray-service", "ray-job", "live")
)
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
CLUSTERS = SERVICE["spec"]["rayClusterConfig"], JOB["spec"]["rayClusterSpec"]
PODS = [
    LIVE["spec"]["template"],
    *(g["template"] for c in CLUSTERS for g in (c["headGroupSpec"], *c["workerGroupSpecs"])),
]


def test_the_live_worker_is_a_valid_deployment():
    assert validate(LIVE, KUBERNETES, strict=True)


@pytest.mark.skipif(not shutil.which("go"), reason="KubeRay's CRDs come as a Go module")
def test_the_ray_manifests_fit_kuberays_crds(tmp_path):
    download = subprocess.check_output(["go", "mod", "download", "-json", KUBERAY], cwd=tmp_path)
    crds = Path(json.loads(download)["Dir"], "config", "crd", "bases")
    said = subprocess.check_output([sys.executable, DEPLOY / "check_crds.py", crds], text=True)
    assert said.splitlines() == ["ray-job.yaml: valid", "ray-service.yaml: valid"]


@pytest.mark.parametrize("template", PODS)
def test_pods_are_valid_not_root_and_hold_no_secret(template):
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": template["spec"]}
    assert validate(pod, KUBERNETES, strict=True)
    user = template["spec"]["securityContext"]["runAsUser"]
    assert user and f"\nUSER {user}\n" in (DEPLOY / "Dockerfile").read_text()
    assert not any("env" in container for container in template["spec"]["containers"])


def test_the_manifests_name_the_images_ray():
    pinned = re.search(r"ARG RAY=(\S+)", (DEPLOY / "Dockerfile").read_text())[1]
    assert {cluster["rayVersion"] for cluster in CLUSTERS} == {pinned}


@pytest.mark.parametrize(
    "command",
    [
        shlex.split(JOB["spec"]["entrypoint"]),
        LIVE["spec"]["template"]["spec"]["containers"][0]["command"],
        *(COMPOSE[name]["command"] for name in ("serve", "ingest", "live")),
    ],
    ids=" ".join,
)
def test_every_command_is_one_that_the_command_line_takes(command):
    program, name, *arguments = command
    assert program == "scenetale"
    assert get_command(build_app()).commands[name].make_context(name, arguments).params


def test_compose_publishes_on_loopback_only():
    ports = [port for service in COMPOSE.values() for port in service.get("ports", [])]
    assert ports and all(port.startswith("127.0.0.1:") for port in ports)
