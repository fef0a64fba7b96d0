"""The Serve config of deploy/'s RayService, on a Ray with declared cores and a declared GPU."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
import yaml

from fixtures.kafka_broker import free_port, wait_for
from fixtures.server import Client
from scenetale_core.cluster import running_ray
from serving.media import CAT

MANIFEST = Path(__file__).parent.parent / "deploy/kubernetes/ray-service.yaml"
TOKEN = "sesame"


def embedded_config():
    return yaml.safe_load(yaml.safe_load(MANIFEST.read_text())["spec"]["serveConfigV2"])


def deploy(config):
    """As the dashboard does for KubeRay."""
    from ray.serve.context import _get_global_client
    from ray.serve.schema import ServeDeploySchema

    _get_global_client().deploy_apps(ServeDeploySchema.model_validate(config))


def replicas(name):
    from ray.serve.context import _get_global_client

    application = _get_global_client().get_serve_details()["applications"]["scenetale"]
    assert application["status"] != "DEPLOY_FAILED", application["message"]
    found = application["deployments"].get(name, {}).get("replicas", [])
    return [replica["pid"] for replica in found if replica["state"] == "RUNNING"]


@pytest.fixture(scope="module")
def service(ray_guard):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCENETALE_TOKEN", f"{TOKEN}\n")
        with running_ray("local", num_cpus=8, num_gpus=1):
            from ray import serve

            client = Client(free_port(), TOKEN)
            serve.start(http_options={"host": "127.0.0.1", "port": client.port})
            deploy(embedded_config())
            wait_for(lambda: replicas("ingress") and client.is_healthy(), 600)
            yield client
            serve.shutdown()


@contextmanager
def load(service, clients):
    """Yields the statuses so far."""
    statuses, done = [], threading.Event()

    def keep_asking():
        while not done.is_set():
            statuses.append(service.upload("/v1/captions", CAT).status_code)

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(keep_asking) for _ in range(clients)]
        try:
            yield statuses
        finally:
            done.set()
    for client in running:
        client.result()


def test_it_captions_for_those_who_have_the_token(service):
    assert service.upload("/v1/captions", CAT).json()["caption"]
    stranger = Client(service.port)
    assert stranger.upload("/v1/captions", CAT).status_code == 401
    assert stranger.get("/").status_code == 401
    assert stranger.is_healthy()
    assert service.get("/v1/library").status_code == 404


def test_a_browser_signs_in_with_the_token(service, browser):
    page = browser.new_page(http_credentials={"username": "", "password": TOKEN})
    page.goto(service.url)
    page.get_by_role("button", name="Choose files").wait_for()
    page.set_input_files("#picker", {"name": CAT[0], "mimeType": "image/jpeg", "buffer": CAT[1]})
    page.locator(".graph .thing").first.wait_for(timeout=120_000)
    assert page.text_content(".caption") == service.upload("/v1/captions", CAT).json()["caption"]


def test_health_fails_and_requests_wait_while_the_only_replicas_are_replaced(service):
    doomed = [psutil.Process(pid) for name in ("encoder", "decoder") for pid in replicas(name)]
    with load(service, 4) as statuses:
        wait_for(lambda: statuses)
        for process in doomed:
            process.suspend()  # so that calls are certain to be inside when it dies
        wait_for(lambda: service.get("/healthz").status_code == 503)
        for process in doomed:
            process.kill()
    assert set(statuses) == {200}
    assert service.metric("scenetale_retries_total") > 0
    assert service.is_healthy()


def test_replicas_come_under_load_and_go_after_it(service):
    config = embedded_config()
    encoder = next(d for d in config["applications"][0]["deployments"] if d["name"] == "encoder")
    encoder["autoscaling_config"] |= {
        "max_replicas": 2,
        "target_ongoing_requests": 1,
        "metrics_interval_s": 0.5,
        "look_back_period_s": 2,
        "upscale_delay_s": 0,
        "downscale_delay_s": 5,
    }
    deploy(config)
    with load(service, 16) as statuses:
        wait_for(lambda: len(replicas("encoder")) == 2, 300)
    wait_for(lambda: len(replicas("encoder")) == 1, 300)
    assert set(statuses) == {200}
    assert len(replicas("decoder")) == 1
