"""How much is taken on at once. Refusals come before any work, so what is accepted is answered."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message, Receive

from scenetale_services.serving.metrics import IN_PROGRESS

MIB = 1 << 20
SILENT_SECONDS = 30.0
# Parsed JSON takes many times its size, and holds up every other request meanwhile.
LARGEST_JSON = 64 * MIB
UPLOADS_HELD = 3


class Admission:
    def __init__(self, capacity: int, max_upload_mb: int) -> None:
        self.capacity, self.largest = capacity, max_upload_mb * MIB
        self.most_bytes = max(UPLOADS_HELD * self.largest, 1024 * MIB)
        self.requests = self.bytes = 0

    @contextmanager
    def admit(self, request: Request) -> Iterator[Receive]:
        """Holds a place, and gives a `receive` that keeps the body within its limits."""
        is_upload = request.headers.get("content-type", "").lower().startswith("multipart/")
        largest, held = self.largest if is_upload else min(self.largest, LARGEST_JSON), 0
        seen, complete = 0, False

        def hold(size: int) -> None:
            nonlocal held
            if size > largest:
                raise HTTPException(413, f"the request is larger than {largest // MIB} MiB")
            if size > held:
                if self.bytes + size - held > self.most_bytes:
                    raise _busy()
                self.bytes, held = self.bytes + size - held, size

        async def receive() -> Message:
            nonlocal seen, complete
            try:
                async with asyncio.timeout(None if complete else SILENT_SECONDS):
                    message = await request.receive()
            except TimeoutError:
                raise HTTPException(408, f"the upload stalled for {SILENT_SECONDS:g} s") from None
            seen, complete = seen + len(message.get("body", b"")), not message.get("more_body")
            hold(seen)
            return message

        self.requests += 1
        try:
            hold(int(request.headers.get("content-length", 0)))
            if self.requests > self.capacity:
                raise _busy()
            with IN_PROGRESS.track_inprogress():
                yield receive
        finally:
            self.requests -= 1
            self.bytes -= held

    async def drain(self) -> None:
        self.capacity = 0
        while self.requests:
            await asyncio.sleep(0.05)


def _busy() -> HTTPException:
    return HTTPException(429, "the server is busy; try again shortly", {"Retry-After": "1"})
