"""The commands that talk to Kafka."""

import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from scenetale.cli.flags import JsonFlag, with_options
from scenetale_core.options import ModelSettings, Telling
from scenetale_core.second_opinion import SecondOpinion
from scenetale_core.stories.options import StoryOptions
from scenetale_services.streaming.options import Broker, Ingesting, Live, Publishing

if TYPE_CHECKING:
    from scenetale_services.streaming.messages import LiveCaption


@with_options
def publish(
    video: Annotated[
        str,
        typer.Argument(envvar="SCENETALE_VIDEO", help="A file, /dev/video0, or a stream's URL."),
    ],
    broker: Broker,
    options: Publishing,
) -> None:
    """Send a file or a camera to Kafka, in chunks."""
    from scenetale_services.streaming.publish import publish

    _start_logging()
    publish(video, broker, options)


@with_options
def live(
    broker: Broker,
    options: Live,
    telling: Telling,
    settings: ModelSettings,
    as_json: JsonFlag = False,
) -> None:
    """Caption chunks of video from Kafka as they arrive."""
    from scenetale_services.streaming.live import caption_live

    def show(told: LiveCaption) -> None:
        stream = told.stream if told.stream.isprintable() else repr(told.stream)
        line = f"{stream}  {told.start:.1f}-{told.end:.1f}  {told.caption}"
        print(told.model_dump_json() if as_json else line, flush=True)

    with _until_stopped():
        caption_live(broker, options, telling, settings, show)


@with_options
def ingest(
    source: Annotated[str, typer.Argument(metavar="SRC", help="Only files under this are read.")],
    out: Annotated[str, typer.Argument(metavar="OUT", help="The table: a folder, or an S3 URL.")],
    broker: Broker,
    options: Ingesting,
    telling: Telling,
    stories: StoryOptions,
    opinion: SecondOpinion,
    settings: ModelSettings,
) -> None:
    """Keep a table up to date with the files and albums that Kafka messages name."""
    from scenetale_jobs.backfill.stages import Models
    from scenetale_services.streaming.ingest import ingest

    with _until_stopped():
        ingest(source, out, broker, options, Models(telling, settings, opinion, stories))


def _start_logging() -> None:
    """Also turns SIGTERM into Ctrl-C, so that clients flush and leave their group."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    # The client logs every failed attempt to connect, several times a second.
    levels = {"scenetale_services": "INFO", "kafka": os.environ.get("SCENETALE_KAFKA_LOG")}
    for name, level in levels.items():
        if level:
            logging.getLogger(name).setLevel(level.upper())
            logging.getLogger(name).addHandler(handler)


@contextmanager
def _until_stopped() -> Iterator[None]:
    _start_logging()
    # Else Ray prints a stack trace on SIGTERM.
    os.environ.setdefault("RAY_DISABLE_FAILURE_SIGNAL_HANDLER", "1")
    with suppress(KeyboardInterrupt, SystemExit):  # Ray answers SIGTERM with the latter
        yield


def register(app: typer.Typer) -> None:
    for command in (publish, live, ingest):
        app.command()(command)
