import functools
import http.server
import os
import random
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenetale_core import uris
from scenetale_core.errors import ScenetaleError
from scenetale_core.sources import SourceError, list_files, open_file, s3, stat_file

WANTED = [
    "IMG 1 #2 100%25?.JPG",
    "[2019] Rome/café 🌅 a+b::c.jpg",
    "trip/a.jpg",
    "trip/a.jpg.d/inner.png",
    "trip/z.cr2",
]
PASSED_OVER = ["._a.jpg", ".thumbnails/a.jpg", "trip/@eaDir/a.jpg", "trip/a.nef", "trip/a.xmp"]


def make(root, paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(os.fsencode(path))


def contents(location, **options):
    found = []
    for file in list_files(location, **options):
        with open_file(file.uri) as stream:
            found.append(os.fsdecode(stream.read()))
        assert stat_file(file.uri)[:2] == (file.uri, len(os.fsencode(found[-1])))
    return sorted(found)


def test_a_folder(tmp_path):
    latin = os.fsdecode(b"caf\xe9/caf\xe9.jpg")
    make(tmp_path, [*WANTED, *PASSED_OVER, latin, "caf\\xe9/caf\\xe9.jpg"])
    os.mkfifo(tmp_path / "pipe.jpg")
    assert contents(tmp_path) == sorted([*WANTED, latin, "caf\\xe9/caf\\xe9.jpg"])
    assert contents(tmp_path / latin) == contents(f"{tmp_path}/caf\\xe9/../{latin}") == [latin]
    assert contents(tmp_path / "trip/a.nef") == ["trip/a.nef"]
    assert f"{tmp_path}/{WANTED[0]}" in [file.uri for file in list_files(tmp_path)]


def test_links_are_followed_once(tmp_path):
    make(tmp_path, ["library/real/a.jpg", "disk/b.jpg", "neighbour.jpg"])
    links = {"alias": "real", "real/loop": "..", "up": "..", "disk": "../disk", "nas": "/gone"}
    for name, target in links.items():
        (tmp_path / "library" / name).symlink_to(target)
    unreadable = {}
    found = list_files(tmp_path / "library", on_unreadable=unreadable.__setitem__)
    assert [file.uri for file in found] == [
        f"{tmp_path}/library/real/a.jpg",
        f"{tmp_path}/library/disk/b.jpg",
    ]
    assert unreadable == {f"{tmp_path}/library/nas": "No such file or directory"}


def test_a_folder_has_one_name_however_it_is_typed(tmp_path, monkeypatch):
    (tmp_path / "my photos").mkdir()
    (tmp_path / "link").symlink_to("my photos")
    monkeypatch.chdir(tmp_path)
    typed = ["my photos", "./my photos/", "link", f"file://{tmp_path}/link/../my photos//"]
    assert set(map(uris.canonical, typed)) == {f"{tmp_path}/my photos"}
    assert uris.canonical("S3://bucket/a b/") == "s3://bucket/a b"
    with pytest.raises(ScenetaleError, match="password") as refusal:
        uris.canonical("sftp://me:secret@127.0.0.1/photos")
    assert "secret" not in str(refusal.value)


@given(
    st.lists(st.sampled_from([b"\\", b"x", b"5c", b"e9", b"\xe9", b"\xc3", b"\xa9"]), min_size=1)
)
def test_every_local_name_is_text_and_leads_back(pieces):
    name = b"/" + b"".join(pieces)
    uri = uris.local_uri(os.fsdecode(name))
    assert os.fsencode(uris.local_path(uri.encode().decode())) == name


@pytest.mark.parametrize(
    ("glob", "left"),
    [
        ("*.jpg", WANTED[4:]),
        ("trip/", WANTED[:2]),
        ("./trip/*", WANTED[:2]),
        ("**/trip/**", WANTED[:2]),
        ("{root}/trip", WANTED[:2]),
        ("[2019] Rome", WANTED[:1] + WANTED[2:]),
        ("rip", WANTED),
    ],
)
def test_exclusions(tmp_path, glob, left):
    make(tmp_path, WANTED)
    found = contents(tmp_path, exclude=[glob.format(root=tmp_path), "inner.*"])
    assert found == [path for path in left if "inner" not in path]


def test_a_bucket(s3_server, bucket):
    many = [f"many/{n:04}.jpg" for n in range(1005)]
    keys = [*WANTED, *PASSED_OVER, "", "trip/", "empty/", *many]

    def put(key):
        s3_server.put_object(Bucket=bucket, Key=f"lib/{key}", Body=key * (key[-1:] != "/"))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(put, keys))
    s3_server.put_object(Bucket=bucket, Key="library/other.jpg", Body="other")
    assert contents(f"s3://{bucket}/lib/", exclude=["many"]) == WANTED
    assert len(list(list_files(f"s3://{bucket}"))) == len(WANTED) + len(many) + 1
    assert stat_file(f"s3://{bucket}/lib/trip") is None


def test_a_large_object_is_read_in_pieces_of_one_version(s3_server, bucket, monkeypatch):
    monkeypatch.setattr(s3, "LARGEST_SINGLE_READ", 100)
    monkeypatch.setattr(s3, "RANGE", 100)
    content = random.Random(0).randbytes(1000)
    s3_server.put_object(Bucket=bucket, Key="a.mp4", Body=content)
    with open_file(f"s3://{bucket}/a.mp4") as stream:
        assert stream.read(150) + stream.read() == content
        stream.seek(-10, os.SEEK_END)
        assert stream.read(50) == content[-10:]
        s3_server.put_object(Bucket=bucket, Key="a.mp4", Body=content[::-1])
        stream.seek(0)
        with pytest.raises(OSError, match="PreconditionFailed"):
            stream.read(1)


def test_an_archive_through_fsspec(tmp_path):
    wanted = [path.replace("::", "") for path in WANTED]
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        for path in wanted + PASSED_OVER:
            archive.writestr(path, path)
    assert contents(f"zip://::{tmp_path}/photos.zip") == wanted
    assert contents(f"zip://trip/::{tmp_path}/photos.zip") == wanted[2:]


def test_a_web_server_through_fsspec(tmp_path):
    make(tmp_path, ["a b.jpg", "trip/b.jpg"])
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            assert contents(url) == ["a b.jpg", "trip/b.jpg"]
            assert contents(f"{url}/trip/") == contents(f"{url}/trip/b.jpg") == ["trip/b.jpg"]
        finally:
            server.shutdown()


def test_a_source_that_cannot_be_read_says_why(tmp_path, bucket, monkeypatch):
    for location, cause in [
        (tmp_path / "missing", "No such file"),
        ("s3://no-such-bucket/photos", "NoSuchBucket"),
        ("nonsense://photos", "Protocol not known"),
    ]:
        with pytest.raises(SourceError, match=cause):
            list(list_files(location))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(SourceError, match="SignatureDoesNotMatch"):
        list(list_files(f"s3://{bucket}"))
