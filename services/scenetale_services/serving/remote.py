"""The ingress's way to a model: a call outlives the replica that it was sent to."""

import asyncio
import time
from typing import Any

from ray.exceptions import RayActorError
from ray.serve.exceptions import DeploymentUnavailableError, ReplicaUnavailableError
from ray.serve.handle import DeploymentHandle
from starlette.exceptions import HTTPException

from scenetale_core.records import Record
from scenetale_services.serving.metrics import BATCH_SIZE, RETRIES

ATTEMPTS = 4
HEALTH_SECONDS = 4.0


class Remote:
    def __init__(self, name: str, handle: DeploymentHandle) -> None:
        self.name, self.handle = name, handle
        self.answered_at = -HEALTH_SECONDS

    async def call(self, method: str, *arguments: object, **on_retry: object) -> Any:
        """The models keep no state, so a call can be repeated; `on_retry` is added to repeats."""
        for attempt in range(ATTEMPTS):
            try:
                extra = on_retry if attempt else {}
                result = await getattr(self.handle, method).remote(*arguments, **extra)
            except RayActorError, ReplicaUnavailableError, DeploymentUnavailableError:
                RETRIES.labels(self.name).inc()
                await asyncio.sleep(0.2 * attempt)
            else:
                self.answered_at = time.monotonic()
                return result
        raise HTTPException(503, f"the {self.name} keeps failing", {"Retry-After": "10"})

    async def record(self, method: str, *arguments: object, **on_retry: object) -> Record:
        record, batch_size = await self.call(method, *arguments, **on_retry)
        if record.error:
            raise HTTPException(422, f"{record.uri}: {record.error}".removeprefix(": "))
        BATCH_SIZE.labels(self.name).observe(batch_size)
        return record

    async def check_health(self) -> None:
        if time.monotonic() - self.answered_at < HEALTH_SECONDS:
            return  # under load, a ping would only wait in line
        try:
            await asyncio.wait_for(self.call("ping"), HEALTH_SECONDS)
        except TimeoutError:
            raise HTTPException(503, f"the {self.name} does not answer yet") from None
