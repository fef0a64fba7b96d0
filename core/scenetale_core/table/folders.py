"""What a table needs of its folder, local or on S3, apart from Delta's own reads and writes."""

import itertools
import tempfile
from collections.abc import Sequence
from types import ModuleType
from urllib.parse import quote

from scenetale_core import uris

_LOG = "_delta_log"


def delta_location(uri: str) -> str:
    """Delta takes URLs, in which `#`, `?` and `%` have meanings."""
    return quote(uri, safe="/:") if uris.is_s3(uri) else uris.local_path(uri).as_uri()


def storage_options(uri: str) -> dict[str, str]:
    return _s3().delta_options(uri) if uris.is_s3(uri) else {}


def holds_table(uri: str) -> bool:
    return bool(_first_names(uris.join(uri, _LOG)))


def holds_other_files(uri: str) -> bool:
    return any(not name.startswith((".", "_", "lost+found")) for name in _first_names(uri))


def try_writing(uri: str) -> None:
    if uris.is_s3(uri):
        bucket, key = _s3().split(uris.join(uri, "_writable"))
        with _s3().os_errors():
            _s3().client().put_object(Bucket=bucket, Key=key)
        remove(uri, ["_writable"])
    else:
        uris.local_path(uri).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(prefix=".", dir=uris.local_path(uri)).close()


def remove(uri: str, names: Sequence[str]) -> None:
    for file in (uris.join(uri, name) for name in names):
        if uris.is_s3(uri):
            bucket, key = _s3().split(file)
            with _s3().os_errors():
                _s3().client().delete_object(Bucket=bucket, Key=key)
        else:
            uris.local_path(file).unlink(missing_ok=True)


def _first_names(uri: str, most: int = 100) -> list[str]:
    if not uris.is_s3(uri):
        folder = uris.local_path(uri)
        return [p.name for p in itertools.islice(folder.iterdir(), most)] if folder.is_dir() else []
    bucket, prefix = _s3().split(f"{uri}/")
    with _s3().os_errors():
        page = _s3().client().list_objects_v2(Bucket=bucket, Prefix=prefix, MaxKeys=most)
    keys = (found["Key"] for found in page.get("Contents", []))
    return [key.removeprefix(prefix) for key in keys if key != prefix]


def _s3() -> ModuleType:
    from scenetale_core.sources import s3  # boto3 is slow to load

    return s3
