import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fixtures.cheap_models import caption_of, make_photos
from fixtures.jobs import captions, job_here
from fixtures.pictures import sample, saved
from scenetale_core.errors import ScenetaleError
from scenetale_core.stories.store import StoryTable
from scenetale_core.table import Table
from scenetale_services.streaming.ingest import Taker
from scenetale_services.streaming.messages import Incoming
from scenetale_services.streaming.notices import read_notice

SOURCE = "s3://bucket/my photos"


def notification(bucket, key):
    event = {"eventName": "ObjectCreated:Put", "s3": {"bucket": {"name": bucket}}}
    event["s3"]["object"] = {"key": key}
    return json.dumps({"Records": [event]}).encode()


@pytest.mark.parametrize(
    "message",
    [
        b"a/1 +.jpg\r\n",
        b"\xef\xbb\xbfs3://bucket/my photos/a/1 +.jpg",
        b'{"uri": "./a/1 +.jpg"}',
        b'{"uris": ["s3://bucket/my photos/a/1 +.jpg"]}',
        notification("bucket", "my+photos%2Fa%2F1+%2B.jpg"),
    ],
)
def test_every_form_names_the_same_object(message):
    assert read_notice(message, SOURCE).uris == [f"{SOURCE}/a/1 +.jpg"]


@pytest.mark.parametrize(
    "message", [notification("bucket", "table/part.parquet"), b'{"Event": "s3:TestEvent"}']
)
def test_a_buckets_other_news_is_passed_over(message):
    assert read_notice(message, SOURCE).uris == []


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (b"", "names nothing"),
        (b"\xff", "not UTF-8"),
        (b'{"uri": ', "Invalid JSON"),
        (b'{"uri": 3}', "uri: "),
        (b"../other/a.jpg", "not a plain path under"),
        (b"s3://bucket/my photos2/a.jpg", "not a plain path under"),
        (b"/etc/a.jpg", "not a plain path under"),
    ],
)
def test_a_bad_message_is_named(message, cause):
    with pytest.raises(ScenetaleError, match=cause):
        read_notice(message, SOURCE)


@given(st.lists(st.sampled_from(["..", ".", "", "a", "library", "file:", "~", "\0"]), max_size=6))
def test_no_path_leaves_the_source(parts):
    try:
        [uri] = read_notice("/".join(parts).encode(), "/library").uris
    except ScenetaleError:
        return
    assert f"{uri}/".startswith("/library/") and ".." not in uri


def take(taker, *values):
    batch = [Incoming("media", 0, n, 0, None, v.encode(), {}) for n, v in enumerate(values)]
    letters = [json.loads(letter.value) for letter in taker.take(batch)]
    return {letter["offset"]: letter["error"] for letter in letters}


def test_albums_deletions_and_bad_messages_in_one_batch(tmp_path):
    library, out = tmp_path / "library", tmp_path / "out"
    make_photos(library / "trip", range(3))
    make_photos(library / "unnamed", [7])
    (library / "empty.jpg").touch()
    taker = Taker(job_here(library, out), "dead", threading.Event())
    assert take(taker, "trip/", "empty.jpg", "lost.jpg") == {
        1: f"{library}/empty.jpg: the file is empty",
        2: f"there is no photo or video at {library}/lost.jpg",
    }
    (library / "trip/0.png").unlink()
    assert take(taker, f"file://{library}/trip/0.png") == {}
    rest = {f"trip/{n}.png": caption_of(n) for n in (1, 2)}
    assert captions(out) == {"library/empty.jpg": None, **rest}


def test_a_batch_waits_for_a_source_that_is_away(tmp_path, monkeypatch):
    library, out, stopping = tmp_path / "library", tmp_path / "out", threading.Event()
    make_photos(library, [1])
    taker = Taker(job_here(library, out), "dead", stopping)
    away = library.rename(tmp_path / "away")
    monkeypatch.setattr(stopping, "wait", lambda seconds: away.rename(library))
    assert take(taker, "1.png") == {}
    assert captions(out) == {"library/1.png": caption_of(1)}


def test_notifications_reach_the_table_and_its_stories(
    background, broker, topic, s3_server, bucket
):
    for name in ("chelsea", "coffee"):
        s3_server.put_object(Bucket=bucket, Key=f"in/a day/{name}.jpg", Body=saved(sample(name)))
    out = f"s3://{bucket}/table"
    worker = background(
        *("ingest", f"s3://{bucket}/in", out, "--bootstrap", broker.address, "--partitions", 1),
        *("--topic", topic, "--group", topic, "--dead-topic", f"{topic}.dead"),
    )
    worker.until(lambda: "Reading 1 partitions" in worker.log())
    for count, message in enumerate([notification(bucket, "in/a+day/chelsea.jpg"), b"a day"], 1):
        broker.send(topic, [(None, b"s3://elsewhere/a.jpg", {}), (None, message, {})])
        worker.until(lambda: broker.drained(topic, topic))
        [story] = StoryTable(Table(out)).read()
        assert len(story.sentences) == len(captions(out)) == count
    assert "cat" in captions(out)["a day/chelsea.jpg"]
    assert [letter["offset"] for letter in broker.read_json(f"{topic}.dead")] == [0, 2]
    assert worker.stop() == 0
