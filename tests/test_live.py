import base64
import json
import signal
import urllib.request
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pytest

from fixtures.kafka_broker import free_port, wait_for
from fixtures.videos import encode, scene, timed
from scenetale_core.options import ModelSettings, Telling
from scenetale_services.streaming.captioner import ChunkCaptioner
from scenetale_services.streaming.clients import Clients
from scenetale_services.streaming.messages import Incoming, Outgoing
from scenetale_services.streaming.options import Broker, Live
from scenetale_services.streaming.worker import Work, consume


def chunk_of(picture):
    return encode([(step / 2, picture) for step in range(4)], rate=2)


def live_flags(broker, topic, folder):
    (folder / "kafka.toml").write_text("session_timeout_ms = 5000\ntransaction_timeout_ms = 8000")
    return [
        *("live", "--json", "--bootstrap", broker.address, "--kafka-config", folder / "kafka.toml"),
        *("--topic", topic, "--group", topic, "--partitions", 4),
        *("--captions-topic", f"{topic}.captions", "--dead-topic", f"{topic}.dead"),
    ]


@pytest.fixture(scope="module")
def captioner():
    return ChunkCaptioner(Live(), Telling(), ModelSettings())


def incoming(key, value, **headers):
    headers = {name: str(text).encode() for name, text in headers.items()}
    return Incoming("video", 0, 7, 1_700_000_000_000, key, value, headers)


def test_only_a_changed_scene_runs_the_model(captioner, monkeypatch):
    encoder, looked = captioner._models[0], []
    perceive = encoder.perceive_shots
    monkeypatch.setattr(
        encoder, "perceive_shots", lambda shots: looked.extend(shots) or perceive(shots)
    )
    room = scene(1)
    noisy = np.clip(room + np.random.default_rng(0).normal(0, 4, room.shape), 0, 255)
    visited = room.copy()
    visited[40:56, 80:88] ^= 128  # under 1% of the picture
    views = [(b"a", room), (b"a", noisy.astype(np.uint8)), (b"b", room), (b"a", visited)]
    records = [incoming(key, chunk_of(picture), start=0) for key, picture in views]
    outputs = captioner.caption(records) + captioner.caption(records[-1:])
    told = [json.loads(output.value) for output in outputs]
    assert [caption["reused"] for caption in told] == [False, True, False, False, True]
    assert len(looked) == 3
    assert told[1]["caption"] == told[0]["caption"] != ""
    assert (told[0]["end"], told[0]["captured_at"]) == (2, "2023-11-14T22:13:20Z")


@pytest.mark.parametrize(
    ("key", "headers", "cause"),
    [
        (None, {"start": 0}, "key must name the stream"),
        (b"\xff", {"start": 0}, "not UTF-8"),
        (b"a", {}, "header start"),
        (b"a", {"start": "nan"}, "header start"),
        (b"a", {"start": 4, "end": 2}, "before start"),
        (b"a", {"start": 0, "format": 2}, "header format"),
        (b"a", {"start": 0, "captured_at": "today"}, "header captured_at"),
    ],
)
def test_a_bad_header_is_named(captioner, key, headers, cause):
    [letter] = captioner.caption([incoming(key, chunk_of(scene(1)), **headers)])
    assert letter.topic == "scenetale.dead"
    assert cause in json.loads(letter.value)["error"]


def test_a_published_file_is_captioned_past_bad_records(cli, background, broker, topic, tmp_path):
    port = free_port()
    worker = background(*live_flags(broker, topic, tmp_path), "--metrics-port", port, "--actors", 2)
    worker.until(lambda: "Reading 4 partitions" in worker.log())
    largest = bytes(1_040_000)
    broker.send(topic, [(b"door", junk, {"start": 0}) for junk in (b"junk", None, largest)])
    (tmp_path / "door.mp4").write_bytes(encode(timed([(1, 8), (2, 3)])))
    flags = ["--bootstrap", broker.address, "--topic", topic, "--stream", "door"]
    assert cli("publish", tmp_path / "door.mp4", *flags).returncode == 0
    worker.until(lambda: len(worker.lines()) == 3)

    told = broker.read_json(f"{topic}.captions")
    assert told == [json.loads(line) for line in worker.lines()]
    times = [(c["stream"], c["start"], c["end"]) for c in told]
    assert times == [("door", 0, 4), ("door", 4, 8), ("door", 8, 11)]
    assert all(caption["caption"].endswith(".") for caption in told)
    dead = broker.read_json(f"{topic}.dead")
    assert [letter["offset"] for letter in dead] == [0, 1, 2]
    assert base64.b64decode(dead[0]["value"]) == b"junk"
    assert all("damaged" in letter["error"] for letter in dead)

    def metrics():
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as response:
            return response.read().decode()

    worker.until(lambda: "scenetale_kafka_lag 0.0" in metrics())
    assert 'scenetale_kafka_records_total{outcome="dead"} 3.0' in metrics()
    assert worker.stop() == 0


def test_every_chunk_is_captioned_once_through_kills_restarts_and_joins(
    background, broker, topic, tmp_path
):
    streams, video, sent = [f"camera-{n}" for n in range(8)], chunk_of(scene(1)), 0
    broker.create(topic, partitions=4)

    def send(count):
        nonlocal sent
        steps, sent = range(sent, sent + count), sent + count
        broker.send(topic, [(s.encode(), video, {"start": 2 * i}) for i in steps for s in streams])

    def interrupt(worker):
        """Returns with the worker part of the way through a backlog."""
        before = len(worker.lines())
        send(12)
        worker.until(lambda: len(worker.lines()) > before)

    first = background(*live_flags(broker, topic, tmp_path))
    send(12)
    first.until(first.lines)
    # Stopped with work in hand, it loses its partitions, and wakes to commit what is not its own.
    first.process.send_signal(signal.SIGSTOP)
    try:
        assert len(first.lines()) < 12 * len(streams)
        second = background(*live_flags(broker, topic, tmp_path))
        second.until(second.lines)
    finally:
        first.process.send_signal(signal.SIGCONT)
    for worker in (first, second):
        worker.until(lambda worker=worker: "Reading 2 partitions" in worker.log())
    interrupt(first)
    first.process.kill()
    interrupt(second)
    broker.stop()
    broker.start()
    send(2)
    second.until(lambda: broker.drained(topic, topic))

    told = broker.read_json(f"{topic}.captions")
    for stream in streams:
        assert [c["start"] for c in told if c["stream"] == stream] == list(range(0, 2 * sent, 2))
    assert broker.read(f"{topic}.dead") == []


class Finished(Exception):
    pass


class HeldWork:
    """Runs the worker's loop on a thread, with batches that finish only when the test says."""

    def __init__(self, broker, topic, tmp_path, **work):
        (tmp_path / "kafka.toml").write_text(
            "max_poll_interval_ms = 2000\nsession_timeout_ms = 2000\nheartbeat_interval_ms = 300"
        )
        self.clients = Clients(
            Broker(bootstrap=broker.address, kafka_config=tmp_path / "kafka.toml")
        )
        self.options, self.out = Live(topic=topic, group=topic), f"{topic}.out"
        self.work, self.batches, self.holding = Work(self.start, **work), [], True
        broker.create(topic, self.out, partitions=1)

    def start(self, batch):
        if any(record.value == b"last" for record in batch):
            raise Finished
        self.batches.append((batch, Future()))
        if not self.holding:
            self.finish(-1)
        return self.batches[-1][1]

    def finish(self, index):
        batch, future = self.batches[index]
        future.set_result([Outgoing(self.out, record.key, record.value) for record in batch])

    def run(self, broker, drive):
        pool = ThreadPoolExecutor()
        loop = pool.submit(consume, self.clients, self.options, self.work)
        try:
            drive()
            wait_for(lambda: broker.drained(self.options.group, self.options.topic), 60)
        finally:
            for _, future in self.batches:
                future.cancel()
            broker.send(self.options.topic, [(None, b"last", {})])
            assert isinstance(loop.exception(60), Finished)
        return [int(record.value) for record in broker.read(self.out)]


def test_slow_work_keeps_its_place_and_commits_in_order(broker, topic, tmp_path):
    held = HeldWork(broker, topic, tmp_path, batch_size=2, at_once=2)
    broker.send(topic, [(b"a", b"%d" % n, {}) for n in range(20)])

    def drive():
        wait_for(lambda: len(held.batches) == 2, 60)
        held.finish(1)
        with pytest.raises(TimeoutError):
            held.batches[0][1].result(3)  # longer than the group waits for a poll
        assert broker.read(held.out) == []
        held.holding = False
        held.finish(0)

    assert held.run(broker, drive) == list(range(20))
    assert sum(len(batch) for batch, _ in held.batches) == 20


def test_newest_drops_only_chunks_that_a_later_one_replaces(
    broker, topic, tmp_path, caplog, monkeypatch
):
    monkeypatch.setattr("scenetale_services.streaming.progress.LOG_SECONDS", 0)
    caplog.set_level("INFO", "scenetale_services")
    held = HeldWork(broker, topic, tmp_path, batch_size=2, newest=True)
    broker.send(topic, [(b"busy", b"0", {})])

    def drive():
        wait_for(lambda: held.batches, 60)
        keys = [b"quiet", *[b"busy"] * 9]
        broker.send(topic, [(key, b"%d" % n, {}) for n, key in enumerate(keys, 1)])
        wait_for(lambda: "lag 3, read 0, dead 0, dropped 8" in caplog.text, 60)
        held.holding = False
        held.finish(0)

    assert held.run(broker, drive) == [0, 1, 10]
