"""The ingest worker: objects named on Kafka, through backfill's pipeline, into its table."""

import logging
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor

from scenetale_core import uris
from scenetale_core.cluster import running_ray
from scenetale_core.errors import ScenetaleError
from scenetale_core.options import OptionError
from scenetale_core.sources import SourceError, check_source, list_files, stat_file
from scenetale_core.table import TableError
from scenetale_jobs.backfill.job import Backfill
from scenetale_jobs.backfill.options import BackfillOptions
from scenetale_jobs.backfill.stages import Models
from scenetale_jobs.backfill.summary import Summary
from scenetale_services.streaming.clients import Clients
from scenetale_services.streaming.messages import Incoming, Outgoing, dead_letter
from scenetale_services.streaming.notices import Notice, read_notice
from scenetale_services.streaming.options import Broker, Ingesting
from scenetale_services.streaming.worker import Work, consume

log = logging.getLogger(__name__)
BATCH_SIZE, PAUSE_SECONDS = 256, 5.0


def ingest(source: str, out: str, broker: Broker, options: Ingesting, models: Models) -> None:
    """Runs until it is interrupted. Offsets follow the table's commit, which is safe to repeat."""
    if options.topic == options.dead_topic:
        raise OptionError("topic and dead-topic must differ")
    stopping = threading.Event()

    def stop_if_asked(_: Summary) -> None:
        if stopping.is_set():
            raise CancelledError

    choices = BackfillOptions(exclude=options.exclude, stories=options.stories)
    job = Backfill(source, out, choices, models, warm=True, progress=stop_if_asked)
    clients = Clients(broker)
    clients.create_topics(options.topic, options.dead_topic)
    taker = Taker(job, options.dead_topic, stopping)
    with running_ray(options.address), job, ThreadPoolExecutor(1) as thread:
        try:
            job.load_models()
            work = Work(lambda batch: thread.submit(taker.take, batch), BATCH_SIZE)
            consume(clients, options, work)
        finally:
            stopping.set()


class Taker:
    def __init__(self, job: Backfill, dead_topic: str, stopping: threading.Event) -> None:
        self.job, self.dead_topic, self.stopping = job, dead_topic, stopping

    def take(self, batch: Sequence[Incoming]) -> list[Outgoing]:
        """-> the dead letters. While the source or the table is away, the batch waits."""
        while not self.stopping.is_set():
            try:
                return self._take(batch)
            except (SourceError, TableError) as error:
                log.warning("Trying again in %g s: %s", PAUSE_SECONDS, error)
                self.stopping.wait(PAUSE_SECONDS)
        raise CancelledError

    def _take(self, batch: Sequence[Incoming]) -> list[Outgoing]:
        files: dict[int, list[str]] = {}
        causes: dict[int, str] = {}
        for place, record in enumerate(batch):
            try:
                notice = read_notice(record.value, self.job.source)
                files[place], missing = self._files(notice)
                if missing:
                    causes[place] = f"there is no photo or video at {missing[0]}"
            except ScenetaleError as error:
                # If the whole source is away this raises, and the message is not to blame.
                check_source(self.job.source)
                causes[place] = str(error)
        summary = self.job.update(uri for named in files.values() for uri in named)
        for place, named in files.items():
            if failed := [uri for uri in named if uri in summary.failed]:
                causes[place] = f"{failed[0]}: {summary.failed[failed[0]]}"
        log.info(
            "%d captioned, %d reused, %d unchanged, %d failed, %d removed, %d stories told",
            *(summary.captioned, summary.reused, summary.skipped, len(summary.failed)),
            *(summary.pruned, summary.stories),
        )
        return [dead_letter(self.dead_topic, batch[i], causes[i]) for i in sorted(causes)]

    def _files(self, notice: Notice) -> tuple[list[str], list[str]]:
        """With each folder replaced by what is under it; and the names that lead nowhere."""
        if notice.from_bucket:
            return notice.uris, []
        files, missing = [], []
        for uri in notice.uris:
            if stat_file(uri) or self.job.table.get(uri):
                files.append(uri)
                continue
            is_there = not uris.is_local(uri) or uris.local_path(uri).is_dir()
            found = [file.uri for file in list_files(uri)] if is_there else []
            files += found
            missing += [] if found else [uri]
        return files, missing
