"""The records on the topics, as docs/live.md describes them."""

import base64
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from scenetale_core.errors import ScenetaleError
from scenetale_core.scene import SceneObject

LONGEST_KEY = 1024
# In base64 this still fits a broker's default limit of 1 MiB.
LARGEST_DEAD_VALUE = 720_000

Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


@dataclass(frozen=True)
class Incoming:
    topic: str
    partition: int
    offset: int
    timestamp_ms: int
    key: bytes | None
    value: bytes
    headers: dict[str, bytes]


@dataclass(frozen=True)
class Outgoing:
    topic: str
    key: bytes | None
    value: bytes


class ChunkHeaders(BaseModel):
    format: Literal["1"] = "1"
    start: Seconds
    end: Seconds | None = None
    captured_at: AwareDatetime | None = None

    def encode(self) -> list[tuple[str, bytes]]:
        values = self.model_dump(mode="json", exclude_none=True)
        return [(name, str(value).encode()) for name, value in values.items()]


class LiveCaption(BaseModel):
    stream: str
    caption: str
    start: float
    end: float
    captured_at: datetime
    confidence: float
    keywords: list[str]
    objects: list[SceneObject]
    reused: bool


def read_chunk(record: Incoming) -> tuple[str, ChunkHeaders]:
    """The stream's name and the chunk's times. Raises ScenetaleError."""
    if not record.key or len(record.key) > LONGEST_KEY:
        raise ScenetaleError(f"the key must name the stream, in 1 to {LONGEST_KEY} bytes")
    try:
        stream = record.key.decode()
    except UnicodeDecodeError:
        raise ScenetaleError("the key is not UTF-8") from None
    texts = {name: value.decode(errors="replace") for name, value in record.headers.items()}
    try:
        headers = ChunkHeaders.model_validate(texts)
        headers.captured_at = headers.captured_at or datetime.fromtimestamp(
            record.timestamp_ms / 1000, UTC
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise ScenetaleError(f"header {first['loc'][0]}: {first['msg']}") from None
    except ValueError, OverflowError:
        raise ScenetaleError("the record's timestamp is not a date") from None
    if headers.end is not None and headers.end < headers.start:
        raise ScenetaleError("header end: it is before start")
    return stream, headers


def dead_letter(topic: str, record: Incoming, cause: str) -> Outgoing:
    key = record.key[:LONGEST_KEY] if record.key else None
    fits = len(record.value) <= LARGEST_DEAD_VALUE
    letter = {
        "error": cause[:1000],
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
        "key": key.decode(errors="replace") if key else None,
        "headers": {
            name[:100]: value[:200].decode(errors="replace")
            for name, value in list(record.headers.items())[:16]
        },
        "value": base64.b64encode(record.value).decode() if fits else None,
    }
    return Outgoing(topic, key, json.dumps(letter).encode())
