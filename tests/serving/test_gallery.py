import io

import pytest
from PIL import Image

from scenetale_core.table import Table
from serving.media import BROKEN, CAT, CLIP, MARKUP, ROCKET


def test_albums_files_and_failures_are_listed(server, library):
    assert server.get("/v1/library").json() == {"albums": 2, "files": 5, "failed": 1}
    home, space = server.get("/v1/library/albums").json()
    assert (home["album"], home["files"], space["files"]) == (f"{library}/photos/Home", 3, 2)
    [story] = server.get("/v1/library/stories", album=space["album"]).json()
    assert story["title"] == space["title"]
    files = server.get("/v1/library/files", album=space["album"]).json()
    assert {sentence["uri"] for sentence in story["sentences"]} == {file["uri"] for file in files}
    [failed] = server.get("/v1/library/files", failed=True).json()
    assert failed["uri"].endswith(BROKEN[0]) and "not a photo" in failed["error"]


def test_pages_cover_every_file_once(server):
    pages = [server.get("/v1/library/files", offset=at, limit=2).json() for at in (0, 2, 4, 6)]
    assert [len(page) for page in pages] == [2, 2, 1, 0]
    assert len({file["uri"] for page in pages for file in page}) == 5


@pytest.mark.parametrize("name", [MARKUP, CLIP[0]])
def test_thumbnails_are_small_jpegs(server, library, name):
    first, again = (
        server.get("/v1/library/thumbnail", uri=f"{library}/photos/Home/{name}") for _ in range(2)
    )
    assert first.content == again.content
    assert Image.open(io.BytesIO(first.content)).width == 480


def test_only_files_that_the_table_lists_are_served(server, library):
    home = library / "photos/Home"
    (library / "private.jpg").write_bytes(CAT[1])
    unlisted = library / "private.jpg", f"{home}/../../private.jpg", f"{home}/x' OR 'a'='a"
    for uri in (*unlisted, library / "photos/Space" / BROKEN[0]):
        for route in ("thumbnail", "file", "video"):
            answer = server.request(
                "GET", f"/v1/library/{route}", {"Range": "bytes=0-"}, params={"uri": str(uri)}
            )
            assert answer.status_code == 404, (route, uri)


def test_a_file_that_has_gone_is_a_404_with_the_cause(server, library):
    rocket = library / "photos/Space" / ROCKET[0]
    away = rocket.rename(library / "away")
    answer = server.get("/v1/library/thumbnail", uri=str(rocket), large=True)
    away.rename(rocket)
    assert answer.status_code == 404
    assert "cannot read" in answer.json()["error"]


def test_a_video_is_served_by_range_and_a_photo_is_not(server, library):
    def ask(name, span):
        uri = f"{library}/photos/Home/{name}"
        return server.request("GET", "/v1/library/video", {"Range": span}, params={"uri": uri})

    name, content = CLIP
    for span, expected in (("0-", content), ("0-0", content[:1]), ("-7", content[-7:])):
        assert ask(name, f"bytes={span}").content == expected
    assert ask(name, "bytes=10-19").headers["Content-Range"] == f"bytes 10-19/{len(content)}"
    assert ask(name, f"bytes={len(content)}-").status_code == 416
    assert ask(CAT[0], "bytes=0-").status_code == 404


def test_a_correction_is_stored_found_and_taken_back(server, library):
    def correct(caption):
        return server.request("PUT", "/v1/library/caption", json={"uri": uri, "caption": caption})

    uri = f"{library}/photos/Home/{CAT[0]}"
    original = server.get("/v1/library/file", uri=uri).json()
    assert correct("Mittens, aged three").json()["written_by"] == "person"
    assert Table(library / "table").get(uri).caption == "Mittens, aged three"
    assert "Mittens, aged three" in [f["caption"] for f in server.get("/v1/library/files").json()]
    assert server.get("/v1/library/search", text="Mittens").json()[0]["uri"] == uri
    assert correct("x" * 5000).status_code == 422
    assert correct(None).json() == original


def test_a_bad_search_names_its_cause(server):
    assert "write a date as" in server.get("/v1/library/search", since="May").json()["error"]
