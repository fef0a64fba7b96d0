from pathlib import Path

from pydantic import Field

from scenetale_core.options import Options

TOPIC_NAME = r"^[A-Za-z0-9._-]{1,249}$"
VIDEO_TOPIC = "scenetale.video"


class Broker(Options):
    bootstrap: str = Field(description="Kafka's HOST:PORT; several are separated by commas.")
    kafka_config: Path | None = Field(
        None, description="A TOML file of kafka-python's settings, such as those of TLS and SASL."
    )
    partitions: int = Field(12, ge=1, description="Partitions of a topic that has to be created.")


class Publishing(Options):
    stream: str = Field(min_length=1, max_length=200, description="The name of this stream.")
    topic: str = Field(VIDEO_TOPIC, pattern=TOPIC_NAME, description="Where chunks go.")
    seconds: float = Field(4.0, ge=0.5, le=20, description="The length of a chunk.")
    realtime: bool = Field(False, description="Send a file at the speed at which it plays.")
    input_format: str | None = Field(
        None, description="FFmpeg's name for a kind of camera: v4l2, avfoundation or dshow."
    )


class Consuming(Options):
    topic: str
    group: str
    dead_topic: str = Field(
        "scenetale.dead", pattern=TOPIC_NAME, description="Where bad records go, with their cause."
    )
    metrics_port: int | None = Field(
        None, ge=1, le=65535, description="Serve Prometheus metrics on this port."
    )
    metrics_host: str = Field("127.0.0.1", description="The address that metrics are served on.")
    address: str | None = Field(None, description="A Ray cluster to join, in place of a local one.")


class Live(Consuming):
    topic: str = Field(VIDEO_TOPIC, pattern=TOPIC_NAME, description="Where chunks come from.")
    group: str = Field(
        "scenetale.live", min_length=1, description="Workers of one group share the streams."
    )
    captions_topic: str = Field(
        "scenetale.captions", pattern=TOPIC_NAME, description="Where captions go."
    )
    newest: bool = Field(
        False, description="When behind, drop all but the newest chunk of each stream."
    )
    actors: int = Field(1, ge=1, description="Copies of the models, each a Ray actor.")


class Ingesting(Consuming):
    topic: str = Field(
        "scenetale.media", pattern=TOPIC_NAME, description="Where objects are named."
    )
    group: str = Field(
        "scenetale.ingest", min_length=1, description="Workers of one group share the messages."
    )
    exclude: list[str] = Field([], description="Pass over what matches this glob. May be repeated.")
    stories: bool = Field(True, description="Tell the story of each album that changes.")
