"""Starts `scenetale serve`, and measures its latency, its rate and how it bears overload.

python benchmarks/serve.py PHOTOS [--backfill-rate R] [--overload-seconds 120] [--library TABLE]

The clients run on the same machine, so their work counts against the server.
"""

import argparse
import asyncio
import itertools
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import aiohttp

from footprint import footprint
from scenetale_core.sources import list_files, open_file

SCREEN_IS_FULL = """() => {
    const thumbs = [...document.querySelectorAll("#shelf .thumb")];
    const inView = thumbs.filter((thumb) => thumb.getBoundingClientRect().top < innerHeight);
    return inView.length && inView.every((thumb) => thumb.querySelector("img")?.complete ?? true);
}"""


@contextmanager
def serving(flags: list[str]) -> Iterator[tuple[str, int]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-P", "-m", "scenetale", "serve", f"--port={port}", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr or ():
                print(line, end="", file=sys.stderr)
                if line.startswith("Serving at"):
                    yield f"http://127.0.0.1:{port}", server.pid
                    return
            sys.exit(1)
        finally:
            server.terminate()
            server.communicate()


class Clients:
    def __init__(self, session: aiohttp.ClientSession, photos: list[bytes]) -> None:
        self.session, self.photos = session, itertools.cycle(photos)

    async def ask(self, route: str, body: object = None) -> tuple[int, Any, float]:
        """Uploads the next photo, unless there is a body. -> status, answer, seconds"""
        form = aiohttp.FormData()
        form.add_field("file", next(self.photos), filename="photo")
        started = time.perf_counter()
        async with self.session.post(route, json=body, data=None if body else form) as answer:
            return (
                answer.status,
                await answer.json(content_type=None),
                time.perf_counter() - started,
            )

    async def median(self, route: str, bodies: list[Any]) -> float:
        answers = [await self.ask(route, body) for body in bodies]
        assert {status for status, _, _ in answers} == {200}, answers
        return statistics.median(seconds for _, _, seconds in answers)

    async def crowd(self, size: int, seconds: float) -> tuple[Counter[int], float]:
        """-> the statuses, and captions a second until the last answer came"""
        statuses, started = Counter[int](), time.perf_counter()

        async def client() -> None:
            while time.perf_counter() - started < seconds:
                status, _, _ = await self.ask("/v1/captions")
                statuses[status] += 1
                await asyncio.sleep(1 if status == 429 else 0)

        await asyncio.gather(*(client() for _ in range(size)))
        return statuses, statuses[200] / (time.perf_counter() - started)


async def measure_api(
    url: str, pid: int, photos: list[bytes], arguments: argparse.Namespace
) -> None:
    async with aiohttp.ClientSession(url) as session:
        clients, samples = Clients(session, photos), arguments.samples
        await clients.ask("/v1/captions")
        print(
            f"one photo    {await clients.median('/v1/captions', [None] * samples):.3f} s, median"
        )
        scenes = [(await clients.ask("/v1/scenes"))[1] for _ in range(samples)]
        print(f"a retelling  {await clients.median('/v1/retell', scenes):.3f} s, median")
        statuses, rate = await clients.crowd(32, arguments.seconds)
        backfill = arguments.backfill_rate
        share = f", {rate / backfill:.0%} of backfill's" if backfill else ""
        print(f"32 clients   {rate:.2f} photos/s{share}; statuses {dict(statuses)}")
        for _ in range(arguments.rounds):
            statuses, rate = await clients.crowd(64, arguments.overload_seconds)
            held = footprint(pid)
            print(
                f"64 clients   {rate:.2f} photos/s; statuses {dict(statuses)}; {held}", flush=True
            )


def measure_gallery(url: str) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for visit in ("first", "second"):
            page = browser.new_page()  # with an empty cache
            started = time.perf_counter()
            page.goto(url, wait_until="commit")
            page.wait_for_function(SCREEN_IS_FULL)
            seconds = time.perf_counter() - started
            print(f"gallery      {seconds:.2f} s to a full screen, {visit} visit")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos")
    parser.add_argument("--samples", type=int, default=21, help="for each median")
    parser.add_argument("--seconds", type=float, default=20, help="of 32 clients")
    parser.add_argument("--overload-seconds", type=float, default=10, help="of 64 clients")
    parser.add_argument("--rounds", type=int, default=1, help="of 64 clients")
    parser.add_argument("--backfill-rate", type=float, help="`scenetale bench`'s, on these photos")
    parser.add_argument("--library", help="a table, whose gallery's first screen is timed too")
    arguments = parser.parse_args()
    photos = []
    for file in itertools.islice(list_files(arguments.photos), 500):
        with open_file(file.uri) as stream:
            photos.append(stream.read())
    with serving([f"--library={arguments.library}"] if arguments.library else []) as (url, pid):
        asyncio.run(measure_api(url, pid, photos, arguments))
        if arguments.library:
            measure_gallery(url)


if __name__ == "__main__":
    main()
