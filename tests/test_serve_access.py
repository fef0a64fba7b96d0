"""The gate and the start-up checks. Requests here go to the gate in-process, over no socket."""

import asyncio
import os
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from scenetale_services.serving import admission
from scenetale_services.serving.admission import MIB, Admission
from scenetale_services.serving.gate import Gate


async def read_body(request):
    return Response(await request.body())


APP = Starlette(routes=[Route("/{path:path}", read_body, methods=["GET", "POST"])])


async def call(gate, method="GET", path="/", listening="127.0.0.1", stall=False, **headers):
    async def receive():
        await asyncio.sleep(3600 * stall)
        return {"type": "http.request"}

    async def send(message):
        sent.append(message)

    sent = []
    raw = [(k.replace("_", "-").encode(), v.encode("latin-1")) for k, v in headers.items()]
    scope = {"type": "http", "method": method, "path": path, "server": (listening, 8000)}
    await gate(scope | {"headers": raw}, receive, send)
    return sent[0]["status"]


def status(token, *arguments, **options):
    return asyncio.run(call(Gate(APP, Admission(4, 1), token), *arguments, **options))


@pytest.mark.parametrize(
    ("expected", "request_"),
    [
        (200, {"host": "localhost:8000"}),
        (200, {"host": "[::1]:8000", "listening": "::1"}),
        (403, {"host": "localhost", "listening": "192.0.2.1"}),
        (200, {"path": "/healthz", "listening": "192.0.2.1"}),
        (403, {"host": "rebound.example:8000"}),
        (403, {"host": "[broken"}),
        (403, {"method": "POST", "sec_fetch_site": "cross-site"}),
        (403, {"method": "POST", "host": "localhost:8000", "origin": "http://localhost:3000"}),
        (200, {"method": "POST", "host": "localhost:8000", "origin": "http://localhost:8000"}),
    ],
)
def test_without_a_token_only_this_machine_and_this_page_are_answered(expected, request_):
    assert status(None, **request_) == expected


@pytest.mark.parametrize("path", ["/", "/docs", "/metrics", "/v1/library", "/healthz/x"])
def test_a_token_guards_every_route_but_health(path):
    assert status("sesame", path=path) == 401
    assert status("sesame", path=path, authorization="Bearer sesame", listening="192.0.2.1") == 200
    assert status("sesame", path=path, authorization="Basic bWU6c2VzYW1l") == 200
    assert status("sesame", path="/healthz") == 200


@given(st.sampled_from(["", "Bearer ", "Basic "]), st.text(st.characters(codec="latin-1")))
def test_no_other_authorization_passes(scheme, secret):
    assert status("a long and unguessed token", authorization=scheme + secret) == 401


def test_a_stalled_upload_loses_its_place(monkeypatch):
    monkeypatch.setattr(admission, "SILENT_SECONDS", 0.01)
    gate = Gate(APP, Admission(1, 1), None)
    assert asyncio.run(call(gate, "POST", stall=True)) == 408
    assert asyncio.run(call(gate, "POST")) == 200


def test_large_uploads_share_a_budget_of_memory():
    async def four_at_once():
        gate = Gate(APP, Admission(48, 512), None)
        large = {"content_type": "multipart/form-data", "content_length": str(500 * MIB)}
        held = [asyncio.create_task(call(gate, "POST", stall=True, **large)) for _ in range(3)]
        await asyncio.sleep(0)
        answers = [await call(gate, "POST", **large), await call(gate, "POST")]
        held[0].cancel()
        await asyncio.wait(held[:1])
        return [*answers, await call(gate, "POST", **large)]

    assert asyncio.run(four_at_once()) == [429, 200, 200]


def test_the_server_does_not_start_on_bad_settings(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for flags, cause in (
            (["--host", "0.0.0.0"], "set a token in SCENETALE_TOKEN"),
            (["--library", tmp_path], "there is no table"),
            ([], "already in use"),
        ):
            done = cli("serve", "--port", port, *flags, env=os.environ | {"SCENETALE_TOKEN": ""})
            assert done.returncode == 1
            assert cause in done.stderr
