import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenetale_core.names import LARGEST_LIVE_CLIP, choose_media, is_media


@pytest.mark.parametrize(
    "path",
    [
        "A.JPG",
        "a b #1 100% [é] ?😀.heic",
        "\udcff.png",
        "scan",
        "Scan 10.45.52",
        "x/a.CR3",
        "a.3gp",
    ],
)
def test_media_is_read(path):
    assert is_media(path)


@pytest.mark.parametrize(
    "path",
    [
        *("._a.jpg", ".DS_Store", "@eaDir/a.jpg/SYNOPHOTO_THUMB_M.jpg", "x/.thumbnails/a.png"),
        *("a.xmp", "a.jpg.xmp", "a.AAE", "a.jpg.json", "a.jpg_original", "a.THM", "Thumbs.db"),
        *("folder/", "__MACOSX/a.jpg", "$RECYCLE.BIN/a.jpg"),
    ],
)
def test_clutter_is_passed_over(path):
    assert not is_media(path)


@pytest.mark.parametrize(
    ("names", "dropped"),
    [
        ("a.CR2 A.jpg b.nef x/b.jpg", "a.CR2"),
        ("a.dng a.HEIC a.png", "a.dng"),
        ("IMG_1234.JPG IMG_1234.MOV IMG_1235.MOV", "IMG_1234.MOV"),
        ("IMG_7943.HEIC IMG_7943_HEVC.MOV", "IMG_7943_HEVC.MOV"),
        ("film.jpg film.mp4 a.jpg a.heic", ""),
    ],
)
def test_pairs_count_once(names, dropped):
    kept = [name for name in names.split() if name != dropped]
    assert choose_media(dict.fromkeys(names.split(), 1000)) == kept


def test_a_long_video_or_an_empty_partner_is_no_pair():
    sizes = {"IMG_1234.HEIC": 9, "IMG_1234.MOV": LARGEST_LIVE_CLIP + 1, "a.jpg": 0, "a.nef": 9}
    assert choose_media(sizes) == list(sizes)


@given(st.sets(st.from_regex(r"(x/)?(a|IMG_0001)\.(jpg|heic|dng|mov|png)", fullmatch=True)))
def test_every_shot_keeps_a_file(names):
    kept = choose_media(dict.fromkeys(names, 1))
    assert {name.split(".")[0] for name in kept} == {name.split(".")[0] for name in names}
