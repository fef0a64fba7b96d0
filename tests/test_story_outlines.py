from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fixtures.pictures import seen
from scenetale_core.errors import ScenetaleError
from scenetale_core.records import Record
from scenetale_core.stories.options import StoryOptions
from scenetale_core.stories.order import by_time
from scenetale_core.stories.outlines import outline_album, outline_files

NOON = datetime(2024, 6, 1, 12)
ROME, FLORENCE = {"latitude": 41.9, "longitude": 12.5}, {"latitude": 43.8, "longitude": 11.3}


def names(records):
    return [record.uri for record in records]


def shots(name, hours, count=3, **fields):
    """Different photos, a minute apart."""
    return [
        seen(
            f"{name}{n}.jpg",
            [*name.encode(), n],
            taken_at=NOON + timedelta(hours=hours, minutes=n),
            **fields,
        )
        for n in range(count)
    ]


def events(album, records, **options):
    outlines = outline_album(album, records, StoryOptions(**options))
    return ["".join(record.uri[0] for record in outline.records) for outline in outlines]


def test_numbers_in_names_count():
    records = [seen(name) for name in ("IMG_10.jpg", "img_3.jpg", "IMG_2.jpg")]
    assert names(by_time(records)) == ["IMG_2.jpg", "img_3.jpg", "IMG_10.jpg"]


def test_time_zones_are_compared_as_instants():
    records = [
        seen("a-landed", taken_at="2024-06-01T08:00-07:00"),
        seen("b-camera-without-a-zone", taken_at="2024-06-01T20:30"),
        seen("c-boarding", taken_at="2024-06-01T21:00+09:00"),
        seen("d-breakfast", taken_at="2024-06-01T20:00+09:00"),
    ]
    assert [name[0] for name in names(by_time(records))] == list("dbca")


def test_a_video_in_utc_falls_among_photos_on_local_time():
    tokyo = {"latitude": 35.7, "longitude": 139.7}
    records = [
        seen("c", taken_at="2024-06-01T09:00", **tokyo),
        seen("b", taken_at="2024-06-01T01:00Z", kind="clip"),
        seen("a", taken_at="2024-06-01T11:00"),
    ]
    assert names(by_time(records)) == ["c", "b", "a"]


def test_an_undated_photo_stays_with_its_series_or_comes_last():
    records = [
        seen("IMG_1.jpg"),
        seen("IMG_2.jpg", taken_at=NOON),
        seen("IMG_3.png"),
        seen("IMG_10.jpg", taken_at=NOON + timedelta(hours=2)),
        seen("other.jpg", taken_at=NOON + timedelta(hours=1)),
        seen("cover.jpg"),
    ]
    wanted = ["IMG_1.jpg", "IMG_2.jpg", "IMG_3.png", "other.jpg", "IMG_10.jpg", "cover.jpg"]
    assert names(by_time(records)) == wanted


def test_named_files_are_all_kept():
    records = [*shots("b", 9000, 9), *shots("a", 0), seen("x", kind="blank"), seen("y"), seen("z")]
    unreadable = Record(uri="bad", error="the file is empty")
    assert outline_files([*records, unreadable], "given").records == records
    assert outline_files(records).records == [*records[9:12], *records[:9], *records[12:]]
    with pytest.raises(ScenetaleError, match="bad: the file is empty"):
        outline_files([unreadable])


def test_a_camera_roll_splits_by_time_and_place():
    roll = [
        *shots("a", 0, **ROME),
        *shots("b", 1, **ROME),
        *shots("c", 3, **FLORENCE),
        *shots("d", 24),
        seen("undated.jpg"),
    ]
    assert events("/DCIM/100APPLE", roll) == ["aaabbb", "ccc", "ddd", "u"]
    assert len(events("/DCIM/100APPLE", roll, events="never")) == 1


def test_a_named_trip_is_one_album_even_with_a_wrong_clock():
    trip = [*shots("a", 0, 9), *shots("b", 24, 9), *shots("c", 48, 9), *shots("w", -90_000)]
    assert len(events("/Italy", trip)) == 1
    assert len(events("/Italy", trip, events="always")) == 4


def test_months_of_occasions_split_under_any_name():
    roll = [*shots("a", 0), *shots("b", 1000), *shots("c", 2000)]
    assert events("/Anna's phone", roll) == ["aaa", "bbb", "ccc"]


@pytest.mark.parametrize("album", ["/Best", "/Photos"])
def test_single_shots_from_many_years_are_one_album(album):
    assert events(album, [shots(name, 9000 * n, 1)[0] for n, name in enumerate("abc")]) == ["abc"]


def test_only_a_chosen_name_reaches_the_model():
    found = [outline_album(a, shots("a", 0), StoryOptions())[0] for a in ("/x/Rome", "/x/DCIM")]
    assert [outline.name for outline in found] == ["Rome", ""]


def test_the_handful_is_varied_and_has_no_clutter():
    burst = [seen(f"a{n}.jpg", 1, noise=0.1) for n in range(300)]
    others = [seen(f"{name}{n}.jpg", ord(name), noise=0.1) for name in "bcd" for n in range(2)]
    clutter = [seen(f"x{n}.png", 9 + n, kind=k) for n, k in enumerate(["blank", "screenshot"])]
    assert events("/Trip", burst + others + clutter) == ["abcd"]
    assert len(events("/Trip", burst + others + clutter, story_photos=2)[0]) == 2


def test_an_album_of_clutter_still_has_a_story():
    assert events("/x", [seen("s", 1, kind="screenshot"), seen("b", 2, kind="blank")]) == ["s"]
    assert events("/x", [seen("b", kind="blank")]) == ["b"]
    assert events("/x", [Record(uri="bad", error="empty")]) == []


TIMES = st.none() | st.datetimes(datetime(2024, 1, 1), datetime(2024, 4, 1))


@given(st.lists(st.tuples(st.integers(0, 5), TIMES), min_size=1), st.integers(1, 8), st.randoms())
def test_a_handful_is_full_distinct_and_independent_of_listing_order(photos, count, random):
    records = [seen(f"{n}.jpg", looks, taken_at=time) for n, (looks, time) in enumerate(photos)]
    options = StoryOptions(story_photos=count, events="never")
    [outline] = outline_album("/x", records, options)
    different = len({scene.embedding for scene in outline.scenes})
    assert different == len(outline.records) == min(count, len(dict(photos)))
    assert outline_album("/x", random.sample(records, len(records)), options) == [outline]


@given(st.lists(TIMES, min_size=1, max_size=12))
def test_events_lose_no_photo(times):
    records = [seen(f"{n}.jpg", n, taken_at=time) for n, time in enumerate(times)]
    outlines = outline_album("/x", records, StoryOptions(story_photos=12, events="always"))
    assert [record for outline in outlines for record in outline.records] == by_time(records)
