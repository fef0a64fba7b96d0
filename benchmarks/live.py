"""Starts Kafka and `scenetale live`, and plays a video's chunks as many streams in real time.

The delay runs from a chunk's end, when it is sent, until a reader sees its committed caption.
"""

import argparse
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from kafka import KafkaConsumer, KafkaProducer

from footprint import footprint
from scenetale_core.chunks import Chunk, cut_chunks

SECONDS = 4


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def play(producer, reader, chunks, streams, seconds, still):
    """-> each chunk's delay, and the share of captions that were reused"""
    luck, began, delays, reused = random.Random(0), time.time() + 0.1, [], 0
    phases = [luck.uniform(0, SECONDS) for _ in range(streams)]
    steps = range(max(1, round(seconds / SECONDS)))
    due = sorted((began + SECONDS * n + phases[s], s, n) for s in range(streams) for n in steps)

    def send():
        for moment, stream, step in due:
            time.sleep(max(0, moment - time.time()))
            chunk = chunks[(7 * stream + (0 if still else step)) % len(chunks)]
            headers = [("start", b"%.3f" % (moment - SECONDS)), ("end", b"%.3f" % moment)]
            producer.send("scenetale.video", chunk, b"camera %d" % stream, headers)

    threading.Thread(target=send, daemon=True).start()
    while len(delays) < len(due):
        told = json.loads(next(reader).value)
        delays.append(time.time() - told["end"])
        reused += told["reused"]
    return delays, reused / len(due)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video")
    parser.add_argument("--changing", type=int, nargs="*", default=[8], help="streams, a round")
    parser.add_argument("--still", type=int, nargs="*", default=[], help="that repeat one chunk")
    parser.add_argument("--seconds", type=float, default=60, help="of each round")
    arguments = parser.parse_args()
    chunks = [c.video for c in cut_chunks(arguments.video, None, SECONDS) if isinstance(c, Chunk)]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, script = f"127.0.0.1:{port}", Path(__file__).parents[1] / "scripts" / "kafka"
    with (
        tempfile.TemporaryDirectory(dir=Path.home()) as data,
        running(script, str(port), env=os.environ | {"KAFKA_DATA": data}),
        running(sys.executable, "-m", "scenetale", "live", "--bootstrap", address) as worker,
    ):
        time.sleep(20)  # the worker makes the topics
        producer = KafkaProducer(bootstrap_servers=address)
        reading = {"isolation_level": "read_committed", "auto_offset_reset": "earliest"}
        reader = KafkaConsumer(
            "scenetale.captions", bootstrap_servers=address, consumer_timeout_ms=120_000, **reading
        )
        play(producer, reader, chunks, 4, SECONDS, still=False)
        for kind in ("changing", "still"):
            for streams in getattr(arguments, kind):
                if kind == "still":
                    play(producer, reader, chunks, streams, SECONDS, still=True)
                delays, reused = play(
                    producer, reader, chunks, streams, arguments.seconds, kind == "still"
                )
                median, tail = np.percentile(delays, [50, 95])
                print(
                    f"{streams} {kind} streams: median {median:.2f} s, 95th percentile "
                    f"{tail:.2f} s, {reused:.0%} reused; {footprint(worker.pid)}",
                    flush=True,
                )
        producer.close()
        reader.close()


if __name__ == "__main__":
    main()
