"""Runs that lose a driver, an actor or a node, or share an output, on a cluster of two nodes."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from fixtures.cheap_models import caption_of, make_photos
from fixtures.jobs import captions
from scenetale_core.table import Table

PHOTOS = 400
EVERY_CAPTION = {f"library/{n}.png": caption_of(n) for n in range(PHOTOS)}


@pytest.fixture(scope="module")
def cluster(ray_guard):
    from ray.cluster_utils import Cluster

    cluster = Cluster(initialize_head=True, head_node_args={"include_dashboard": False})
    yield cluster
    cluster.shutdown()


@pytest.fixture
def start(cluster, tmp_path):
    make_photos(tmp_path / "library", range(PHOTOS))
    Table(tmp_path / "out", create=True)
    drivers = []

    def start(**fields):
        arguments = [tmp_path / "library", tmp_path / "out", cluster.address, json.dumps(fields)]
        command = [sys.executable, "-m", "fixtures.jobs", *arguments]
        drivers.append(subprocess.Popen(command, cwd=Path(__file__).parent))
        return drivers[-1]

    yield start
    for driver in drivers:
        driver.kill()
        driver.wait()


def wait_for_some_rows(driver, out, luck):
    deadline, wanted = time.monotonic() + 240, luck.randint(1, PHOTOS // 3)
    while (done := len(captions(out))) < wanted:
        assert driver.poll() is None and time.monotonic() < deadline
        time.sleep(0.2)
    assert done < PHOTOS
    time.sleep(luck.uniform(0, 0.3))


def test_after_the_driver_is_killed_a_rerun_leaves_one_row_a_file(start, tmp_path, luck):
    driver = start(seconds_a_photo=0.03)
    wait_for_some_rows(driver, tmp_path / "out", luck)
    driver.kill()
    driver.wait()
    assert 0 < len(captions(tmp_path / "out")) < PHOTOS
    assert start().wait(240) == 0
    assert captions(tmp_path / "out") == EVERY_CAPTION


def test_two_runs_share_an_output(start, tmp_path, luck):
    first = start()
    time.sleep(luck.uniform(0, 2))
    assert [driver.wait(240) for driver in (start(), first)] == [0, 0]
    assert captions(tmp_path / "out") == EVERY_CAPTION


def test_an_actor_that_dies_is_replaced(start, tmp_path, cheap, luck):
    fatal = luck.randrange(PHOTOS)
    assert start(dies_on=fatal, trace=str(cheap.trace)).wait(240) == 0
    assert cheap.noted("death") == [str(fatal)]
    assert captions(tmp_path / "out") == EVERY_CAPTION


def test_a_run_outlives_the_node_that_holds_its_gpu(start, cluster, tmp_path, cheap, luck):
    node = cluster.add_node(num_gpus=1)
    driver = start(seconds_a_photo=0.02, trace=str(cheap.trace))
    wait_for_some_rows(driver, tmp_path / "out", luck)
    cluster.remove_node(node, allow_graceful=False)
    node = cluster.add_node(num_gpus=1)
    try:
        assert driver.wait(240) == 0
    finally:
        cluster.remove_node(node)
    assert cheap.noted("load") == ["0", "0"], "an encoder on each node's GPU"
    assert captions(tmp_path / "out") == EVERY_CAPTION
