"""Messages that name objects: ours, and a bucket's own notifications."""

from dataclasses import dataclass
from urllib.parse import unquote_plus

from pydantic import AliasPath, BaseModel, Field, ValidationError

from scenetale_core import uris
from scenetale_core.errors import ScenetaleError


class _Event(BaseModel):
    bucket: str = Field(validation_alias=AliasPath("s3", "bucket", "name"))
    key: str = Field(validation_alias=AliasPath("s3", "object", "key"))


class _Message(BaseModel):
    uri: str | None = None
    uris: list[str] = []
    events: list[_Event] | None = Field(None, validation_alias="Records")
    test: str | None = Field(None, validation_alias="Event")


@dataclass(frozen=True)
class Notice:
    uris: list[str]
    """All under the source."""
    from_bucket: bool


def read_notice(value: bytes, source: str) -> Notice:
    """Raises ScenetaleError for a message that is malformed or reaches outside `source`."""
    try:
        text = value.decode("utf-8-sig").strip()
        is_json = text.startswith("{")
        message = _Message.model_validate_json(text) if is_json else _Message(uri=text)
    except UnicodeDecodeError:
        raise ScenetaleError("the message is not UTF-8") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise ScenetaleError(": ".join([*map(str, first["loc"]), first["msg"]])) from None
    if message.events is not None or message.test == "s3:TestEvent":
        # A bucket also reports what is none of our business, such as the table's own files.
        named = (f"s3://{e.bucket}/{unquote_plus(e.key)}" for e in message.events or [])
        return Notice([uri for uri in named if uris.relative(uri, source)], from_bucket=True)
    if not (names := [name for name in (message.uri, *message.uris) if name]):
        raise ScenetaleError('the message names nothing: send a path, or {"uri": PATH}')
    return Notice([_under(source, name) for name in names], from_bucket=False)


def _under(source: str, name: str) -> str:
    if "\0" in name:
        raise ScenetaleError("a path cannot hold a null character")
    uri = name.removeprefix("file://")
    if uris.is_local(uri) and not uri.startswith("/"):
        uri = uris.join(source, uri.removeprefix("./"))
    elif uris.is_local(source) and uris.is_local(uri) and uris.relative(uri, source) is None:
        uri = uris.canonical(uri)  # the source's own name has had its links resolved
    uri = uri.rstrip("/")
    path = "" if uri == source else uris.relative(uri, source)
    if path is None or (path and {"", ".", ".."} & {*path.split("/")}):
        raise ScenetaleError(f"{name} is not a plain path under {source}")
    return uri
