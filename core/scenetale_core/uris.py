"""A file's one name: an absolute path or a URL, not escaped, and always valid text.

A byte of a local name that is not UTF-8 is written `\\xe9`, and `local_path` puts it back.
"""

import os
import re
from pathlib import Path

from scenetale_core.errors import ScenetaleError

_URL = re.compile(r"(\w+::)*[A-Za-z][\w+.-]+://")
_ESCAPE = rb"x(5c|[89a-f][0-9a-f])"


def canonical(location: str | os.PathLike[str]) -> str:
    """The same uri however a path or URL is typed. A local folder's links are resolved."""
    text = os.fspath(location)
    if not text:
        raise ScenetaleError("the path is empty")
    if text.startswith("file://"):
        text = text.removeprefix("file://")
    if is_local(text):
        path = Path(text).expanduser()
        if not os.path.lexists(path):
            path = local_path(str(path))
        return local_uri(path.parent.resolve() / path.name if path.is_file() else path.resolve())
    if re.search(r"://[^/@:]*:[^/@]*@", text):
        raise ScenetaleError("a URL's password would be stored: put it in fsspec's configuration")
    head, chain = _unchain(re.sub(r"(?i)^s3a?://", "s3://", text))
    scheme, _, rest = head.partition("://")
    return f"{scheme}://{rest.rstrip('/')}{chain}"


def is_local(uri: str) -> bool:
    return not _URL.match(uri)


def is_s3(uri: str) -> bool:
    return uri.startswith("s3://")


def local_uri(path: str | Path) -> str:
    name = re.sub(rb"\\(?=%s)" % _ESCAPE, rb"\\x5c", os.fsencode(str(path).replace(os.sep, "/")))
    return name.decode(errors="backslashreplace")


def local_path(uri: str) -> Path:
    name = re.sub(rb"\\" + _ESCAPE, lambda byte: bytes([int(byte[1], 16)]), os.fsencode(uri))
    return Path(os.fsdecode(name))


def join(folder: str, path: str) -> str:
    head, chain = _unchain(folder)
    return f"{head.removesuffix('/')}/{path}{chain}"


def relative(uri: str, folder: str) -> str | None:
    """The path from `folder` to `uri`, or None if it lies elsewhere."""
    (head, chain), (top, same_chain) = _unchain(uri), _unchain(folder)
    top = top.removesuffix("/") + "/"
    return head[len(top) :] if head.startswith(top) and chain == same_chain else None


def parent(uri: str) -> str:
    head, chain = _unchain(uri)
    folder = head.rpartition("/")[0] or "/"
    return folder + "/" * folder.endswith(":/") + chain


def name(uri: str) -> str:
    return _unchain(uri)[0].rpartition("/")[2]


def _unchain(uri: str) -> tuple[str, str]:
    """In fsspec's `zip://album/a.jpg::photos.zip`, the path is in the middle."""
    scheme = "::" in uri and not is_s3(uri) and _URL.match(uri)
    end = uri.find("::", scheme.end()) if scheme else -1
    return (uri, "") if end < 0 else (uri[:end], uri[end:])
