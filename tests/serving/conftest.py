"""One server for this whole package, over a library that was really backfilled."""

import pytest

from fixtures.server import Server
from serving.media import ASTRONAUT, BROKEN, CAT, CLIP, COFFEE, MARKUP, ROCKET

CAPACITY, MAX_UPLOAD_MB = 12, 8


@pytest.fixture(scope="package")
def library(tmp_path_factory, cli):
    """The folder that holds `photos` and `table`."""
    root = tmp_path_factory.mktemp("library").resolve()
    albums = {"Space": [ASTRONAUT, ROCKET, BROKEN], "Home": [CAT, (MARKUP, COFFEE[1]), CLIP]}
    for album, files in albums.items():
        (root / "photos" / album).mkdir(parents=True)
        for name, content in files:
            (root / "photos" / album / name).write_bytes(content)
    done = cli("backfill", root / "photos", root / "table")
    assert done.returncode == 0, done.stderr
    return root


@pytest.fixture(scope="package")
def servers():
    started = []
    yield started
    for server in started:
        server.stop()


@pytest.fixture
def server(servers, library):
    """It is started again only if a test has stopped it."""
    if not servers or not servers[-1].is_running():
        limits = "--capacity", CAPACITY, "--max-upload-mb", MAX_UPLOAD_MB
        servers.append(Server(library / "serve.log", "--library", library / "table", *limits))
        servers[-1].wait_until_ready()
    return servers[-1]


@pytest.fixture
def page(browser, server):
    """Fails the test if the page throws, breaks its own policy, or asks any other server."""
    from playwright.sync_api import expect

    expect.set_options(timeout=120_000)
    page, faults = browser.new_page(base_url=server.url), []
    page.set_default_timeout(120_000)
    own = server.url, "blob:", "data:"
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield page
    page.close()
    assert not faults
