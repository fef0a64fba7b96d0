from itertools import pairwise

import numpy as np
import pytest

from fixtures.kafka_broker import SASL_PASSWORD, SASL_USER
from fixtures.rtsp_camera import rtsp_camera
from fixtures.videos import distance, encode, scene, timed
from scenetale_core.chunks import cut_chunks
from scenetale_core.errors import ScenetaleError
from scenetale_core.video import decode_clip
from scenetale_services.streaming.clients import Clients
from scenetale_services.streaming.options import Broker


def times(records):
    return [tuple(float(dict(r.headers)[name]) for name in ("start", "end")) for r in records]


@pytest.fixture
def clip(tmp_path):
    path = tmp_path / "a clip #1 100%d.mp4"
    path.write_bytes(encode(timed([(1, 4), (2, 4), (3, 1.5)], 30), rate=30, rotation=90))
    return path


def test_a_file_becomes_upright_chunks_that_each_play_alone(cli, broker, topic, clip):
    done = cli("publish", clip, "--bootstrap", broker.address, "--stream", "café", "--topic", topic)
    assert done.returncode == 0, done.stderr
    records = broker.read(topic)
    assert {record.key for record in records} == {"café".encode()}
    assert times(records) == [(0, 4), (4, 8), (8, 9.5)]
    for seed, record in enumerate(records, 1):
        assert distance(decode_clip(record.value).keyframes[0], np.rot90(scene(seed))) < 10


def test_pure_noise_stays_below_the_brokers_limit(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (24, 480, 640, 3), np.uint8)
    frames = [(index / 6, picture) for index, picture in enumerate(noise)]
    (tmp_path / "noise.avi").write_bytes(encode(frames, "avi", "rawvideo", 6))
    _, chunk = cut_chunks(str(tmp_path / "noise.avi"), None, 4)
    assert 200_000 < len(chunk.video) < 900_000


def test_a_camera_that_drops_is_reconnected_and_its_password_never_shown(background, broker, topic):
    recordings = [encode(timed([(seed, 7)], 25), "mpegts", rate=25) for seed in (1, 2)]
    with rtsp_camera("admin:hunter2", recordings) as port:
        url = f"rtsp://admin:hunter2@127.0.0.1:{port}/live?key=hunter2"
        publisher = background(
            "publish", url, "--bootstrap", broker.address, "--stream", "door", "--topic", topic
        )
        publisher.until(lambda: publisher.log().count("Reconnecting door") >= 3, 60)
    publisher.stop()
    records = broker.read(topic)
    seen = [decode_clip(record.value).keyframes[0] for record in records]
    assert [distance(keyframe, scene(2)) < 10 for keyframe in seen] == [False, False, True, True]
    assert all(before[1] <= after[0] for before, after in pairwise(times(records)))
    assert "hunter2" not in publisher.log()


def test_a_wrong_camera_password_is_an_error_that_does_not_show_it(cli, broker, topic):
    with rtsp_camera("admin:right", [b""]) as port:
        url = f"rtsp://admin:hunter2@127.0.0.1:{port}/live"
        done = cli("publish", url, "--bootstrap", broker.address, "--stream", "x", "--topic", topic)
    assert done.returncode == 1
    assert "401" in done.stderr
    assert "hunter2" not in done.stdout + done.stderr


def secure_settings(broker, password):
    return f"""
        security_protocol = "SASL_SSL"
        ssl_cafile = "{broker.certificate}"
        sasl_mechanism = "PLAIN"
        sasl_plain_username = "{SASL_USER}"
        sasl_plain_password = "{password}"
        bootstrap_timeout_ms = 5000
    """


def test_tls_and_sasl_settings_pass_through(cli, broker, topic, clip, tmp_path):
    settings = tmp_path / "kafka.toml"
    flags = ["--bootstrap", broker.secure_address, "--kafka-config", settings, "--topic", topic]
    settings.write_text(secure_settings(broker, "not-this-one"))
    refused = cli("publish", clip, "--stream", "x", *flags)
    assert refused.returncode == 1
    assert "username or password" in refused.stderr
    assert "not-this-one" not in refused.stderr
    settings.write_text(secure_settings(broker, SASL_PASSWORD))
    assert cli("publish", clip, "--stream", "x", *flags).returncode == 0
    assert len(broker.read(topic)) == 3


def test_a_broker_that_hangs_up_is_explained(broker, topic, tmp_path):
    (settings := tmp_path / "kafka.toml").write_text("bootstrap_timeout_ms = 5000")
    without_tls = Clients(Broker(bootstrap=broker.secure_address, kafka_config=settings))
    with pytest.raises(ScenetaleError, match="hung up, as it does on a wrong security_protocol"):
        without_tls.create_topics(topic)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("enable_auto_commit = true", "is set by scenetale"),
        ("sasl_pasword = 'x'", "sasl_pasword is not a setting"),
        ("a = b", "line 1"),
    ],
)
def test_bad_settings_are_named(tmp_path, text, cause):
    (tmp_path / "kafka.toml").write_text(text)
    with pytest.raises(ScenetaleError, match=cause):
        Clients(Broker(bootstrap="127.0.0.1:1", kafka_config=tmp_path / "kafka.toml"))
