import io
import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from PIL import Image

from fixtures.pictures import quarters, saved
from scenetale_models.manifest import read_manifest
from serving.media import ASTRONAUT, BROKEN, CAT, CLIP, MARKUP, ROCKET

TELLING = {"style": "humorous", "objects": 1, "attributes": -0.5}


def test_a_caption_is_the_one_that_the_command_line_gives(server, cli, tmp_path):
    (tmp_path / "a.jpg").write_bytes(ASTRONAUT[1])
    flags = [f"--{name}={value}" for name, value in TELLING.items()]
    printed = json.loads(cli("caption", tmp_path / "a.jpg", "--json", *flags).stdout)
    served = server.upload("/v1/captions", (MARKUP, ASTRONAUT[1]), **TELLING).json()
    assert served["uri"] == MARKUP
    assert served["caption"]
    for field in ("caption", "objects", "relations", "nouns", "keywords", "width", "height"):
        assert served[field] == printed[field]


def test_options_mean_the_same_in_the_query_string(server):
    in_query = server.request("POST", "/v1/captions", files={"file": CAT}, params=TELLING)
    assert in_query.json() == server.upload("/v1/captions", CAT, **TELLING).json()


@pytest.mark.parametrize("file", [CAT, CLIP], ids=["photo", "video"])
def test_a_scene_is_retold_as_its_file_is_captioned(server, file):
    seen = server.upload("/v1/scenes", file).json()
    assert "caption" not in seen
    retold = server.post("/v1/retell", seen | TELLING).json()
    assert retold == server.upload("/v1/captions", file, **TELLING).json()


def test_a_video_has_timed_captions(server):
    segments = server.upload("/v1/captions", CLIP).json()["segments"]
    assert [(round(s["start"]), round(s["end"])) for s in segments] == [(0, 3), (3, 6)]
    assert all(segment["caption"] for segment in segments)


def test_every_segment_of_a_long_video_is_told_in_order(server):
    seen = server.upload("/v1/scenes", CLIP).json()
    seen["segments"] = [seen["segments"][0] | {"start": n, "end": n + 1} for n in range(35)]
    segments = server.post("/v1/retell", seen).json()["segments"]
    assert [segment["start"] for segment in segments] == list(range(35))
    assert all(segment["caption"] for segment in segments)


def test_a_story_follows_the_camera_clock_or_the_given_order(server):
    def dated(file, year):
        exif = Image.Exif()
        exif.get_ifd(0x8769)[0x9003] = f"{year}:06:01 10:00:00"
        return file[0], saved(Image.open(io.BytesIO(file[1])), exif=exif)

    files = dated(ASTRONAUT, 2021), dated(ROCKET, 2020)
    by_time = server.upload("/v1/stories", *files).json()
    given = server.upload("/v1/stories", *files, order="given").json()
    assert [s["uri"] for s in by_time["sentences"]] == ["rocket.jpg", "astronaut.jpg"]
    assert [s["uri"] for s in given["sentences"]] == ["astronaut.jpg", "rocket.jpg"]
    assert given["title"] and all(sentence["text"] for sentence in given["sentences"])
    scenes = [server.upload("/v1/scenes", file).json() for file in files]
    assert server.post("/v1/retell/story", {"files": scenes}).json() == given


def test_a_preview_is_a_jpeg_in_the_files_own_shape(server):
    for file, shape in ((("a.tif", saved(quarters(), "TIFF")), 96 / 64), (CLIP, 160 / 96)):
        preview = Image.open(io.BytesIO(server.upload("/v1/previews", file).content))
        assert preview.format == "JPEG"
        assert preview.width / preview.height == pytest.approx(shape, abs=0.01)


@pytest.mark.parametrize(
    ("path", "files", "fields", "cause"),
    [
        ("captions", [BROKEN], {}, "broken.jpg: not a photo or video"),
        ("captions", [("a.jpg", b"")], {}, "empty"),
        ("captions", [("a.jpg", CAT[1][:3000])], {}, "truncated"),
        ("captions", [("a.mp4", CLIP[1][:1500])], {}, "a.mp4: "),
        ("captions", [CAT, ROCKET], {}, "one a request"),
        ("captions", [CAT], {"style": "gothic"}, "'gothic' is not one of plain"),
        ("captions", [CAT], {"objects": "nan"}, "objects: must be from -2 to 2"),
        ("captions", [CAT], {"stlye": "plain"}, "stlye"),
        ("captions?stlye=plain", [CAT], {}, "stlye"),
        ("captions", [], {}, "file"),
        ("stories", [CAT, BROKEN], {}, "broken.jpg: not a photo or video"),
        ("previews", [BROKEN], {}, "not a photo or video"),
    ],
)
def test_a_bad_request_names_its_cause(server, path, files, fields, cause):
    answer = server.upload(f"/v1/{path}", *files, **fields)
    assert answer.status_code == 422
    assert cause in answer.json()["error"]


def test_a_path_or_url_in_place_of_a_file_is_not_fetched(server, library):
    for name in (library / "photos/Home" / CAT[0], f"{server.url}/page/icon.svg"):
        answer = server.request("POST", "/v1/captions", files={"file": (None, str(name))})
        assert answer.status_code == 422
        assert answer.json()["error"].startswith("file: ")


@pytest.mark.parametrize(
    "damage",
    [
        {"embedding": "AAAA"},
        {"relations": [{"subject": 40, "predicate": "on", "object": 0, "score": 1}]},
        {"keywords": ["\ud800"]},
    ],
)
def test_a_damaged_scene_is_refused(server, damage):
    scene = server.upload("/v1/scenes", CAT).json()["scene"] | damage
    for path, body in (
        ("retell", {"scene": scene}),
        ("retell/story", {"files": [{"scene": scene}]}),
    ):
        answer = server.post(f"/v1/{path}", body)
        assert answer.status_code == 422
        assert "scene" in answer.json()["error"]


def test_the_service_describes_itself(server):
    assert server.get("/healthz").json() == {"status": "ok"}
    assert server.get("/v1/service").json()["styles"] == read_manifest().styles


def test_metrics_count_answers_and_replicas(server):
    counted = {"route": "/v1/captions", "status": "422"}
    before = server.metric("scenetale_requests_total", **counted)
    server.upload("/v1/captions", BROKEN)
    assert server.metric("scenetale_requests_total", **counted) == before + 1
    assert server.metric("scenetale_replicas", model="encoder") >= 1


def test_every_process_listens_on_loopback_only(server):
    family = psutil.Process(server.process.pid).children(recursive=True)
    pids = {process.pid for process in family}
    listening = [
        c.laddr for c in psutil.net_connections() if c.status == "LISTEN" and c.pid in pids
    ]
    assert server.port in {address.port for address in listening}
    assert {address.ip.removeprefix("::ffff:") for address in listening} <= {"127.0.0.1", "::1"}


def test_schemathesis_finds_no_server_error(server, tmp_path):
    program = Path(sys.executable).with_name("schemathesis")
    flags = (
        "--checks=not_a_server_error,response_schema_conformance",
        "--phases=fuzzing",
        "--max-examples=15",
        "--seed=1",
    )
    done = subprocess.run(
        [program, "run", f"{server.url}/openapi.json", "--request-timeout=120", *flags],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    assert server.metric("scenetale_requests_total", status="500") == 0
