import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scenetale_core.cluster import applied, guarded_environment

PROGRAM = """
import json, os, pathlib, time
import ray  # before the guard, as a user's own program may
from scenetale_core.cluster import running_ray

with running_ray():
    seen = ray.get(ray.remote(lambda: dict(os.environ)).remote())
    assert ray.data.range(1).take_all() == [{"id": 0}]
    logs = pathlib.Path(ray._private.worker._global_node.get_logs_dir_path())
    # The head writes this line just after the moment at which it would ask for the cloud.
    while "Usage reporting is disabled" not in (logs / "dashboard.log").read_text():
        time.sleep(0.1)
    print(json.dumps({"worker": seen["HOME"], "driver": os.environ["HOME"]}))
assert not logs.parent.exists(), "the session's files are left behind"
"""


def test_the_private_home_points_back_at_the_real_one(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_CONFIG_FILE", "~/elsewhere")
    for name in ("HF_HOME", "XDG_CACHE_HOME", "SCENETALE_CACHE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws" / "config").write_text("[default]")
    before = dict(os.environ)
    with guarded_environment() as guard, applied(guard):
        private = Path.home()
        assert private != tmp_path
        assert (private / "ray_bootstrap_config.yaml").read_text() == "{}"
        assert (private / ".aws" / "config").read_text() == "[default]"
        assert guard["HF_HOME"] == str(tmp_path / ".cache" / "huggingface")
        assert guard["SCENETALE_CACHE"].startswith(str(tmp_path))
        assert guard["AWS_CONFIG_FILE"] == str(tmp_path / "elsewhere")
        assert guard["AWS_SHARED_CREDENTIALS_FILE"] == str(tmp_path / ".aws" / "credentials")
        assert guard["RAY_USAGE_STATS_ENABLED"] == guard["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] == "0"
        assert "AWS_EC2_METADATA_DISABLED" not in guard
    assert all(os.environ.get(name) == before.get(name) for name in guard)
    assert not private.exists()
    assert sorted(path.name for path in tmp_path.rglob("*")) == [".aws", "config"]


def test_an_embedded_start_connects_to_loopback_only(tmp_path):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    trace, home = tmp_path / "trace", tmp_path / "home"
    home.mkdir()
    watch = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect", "-o", trace]
    environment = {k: v for k, v in os.environ.items() if not re.match("RAY_[A-Z]", k)}
    done = subprocess.run(
        [*watch, sys.executable, "-c", PROGRAM],
        env={**environment, "HOME": str(home)},
        capture_output=True,
        text=True,
        timeout=280,
    )
    assert done.returncode == 0, done.stderr
    homes = json.loads(done.stdout.splitlines()[-1])
    assert homes["driver"] == str(home) != homes["worker"]
    assert not list(home.iterdir())
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace.read_text()))
    assert addresses
    assert "htons(9090)" not in trace.read_text(), "Ray Data looked for Prometheus"
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
