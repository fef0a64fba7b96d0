"""S3. boto3 settles credentials, region and endpoint, for every reader and writer."""

import functools
import io
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from scenetale_core.sources.store import File, OnUnreadable, Skips

LARGEST_SINGLE_READ, RANGE = 32 << 20, 8 << 20

_creating = threading.Lock()  # a boto3 session is not thread-safe, though its clients are


def split(uri: str) -> tuple[str, str]:
    """The bucket and the key."""
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return bucket, key


def client() -> Any:
    return _connect()[1]


@contextmanager
def os_errors() -> Iterator[None]:
    """Turns boto3's errors into an OSError of one line."""
    try:
        yield
    except ClientError as error:
        details = error.response.get("Error", {})
        code, message = details.get("Code"), details.get("Message")
        kind = FileNotFoundError if code in ("404", "NoSuchKey") else OSError
        raise kind(f"{message} ({code})") from error
    except NoCredentialsError as error:
        raise OSError("no AWS credentials: set AWS_PROFILE, or the AWS_* keys") from error
    except BotoCoreError as error:
        raise OSError(str(error)) from error


def delta_options(uri: str) -> dict[str, str]:
    """What boto3 has resolved, in Delta's terms. Temporary keys change, so ask before each use."""
    with os_errors():
        session, s3 = _connect()
        if not (credentials := session.get_credentials()):
            raise NoCredentialsError
        keys = credentials.get_frozen_credentials()
        options = {"AWS_ACCESS_KEY_ID": keys.access_key, "AWS_SECRET_ACCESS_KEY": keys.secret_key}
        options["AWS_REGION"] = _region(s3, split(uri)[0])
    if keys.token:
        options["AWS_SESSION_TOKEN"] = keys.token
    endpoint = s3.meta.endpoint_url
    if not endpoint.endswith(".amazonaws.com"):
        options["AWS_ENDPOINT_URL"] = endpoint
        options["AWS_ALLOW_HTTP"] = str(endpoint.startswith("http://")).lower()
    return options


def walk(root: str, skips: Skips, on_unreadable: OnUnreadable) -> Iterator[list[File]]:
    """One flat listing, since a request a folder is slow. Keys come sorted, so folders nest."""
    bucket, key = split(root)
    unfinished: list[tuple[str, list[File]]] = []
    with os_errors():
        pages = client().get_paginator("list_objects_v2")
        for page in pages.paginate(Bucket=bucket, Prefix=key and f"{key}/"):
            for found in page.get("Contents", []):
                uri = f"s3://{bucket}/{found['Key']}"
                while unfinished and not uri.startswith(unfinished[-1][0]):
                    yield unfinished.pop()[1]
                folder = uri[: uri.rindex("/") + 1]
                if not unfinished or unfinished[-1][0] != folder:
                    unfinished.append((folder, []))
                if uri != folder:
                    unfinished[-1][1].append(File(uri, found["Size"], found["ETag"].strip('"')))
    yield from (files for _, files in unfinished)


def stat(uri: str) -> File | None:
    # A listing, because the answer to HEAD does not tell a wrong key from a missing bucket.
    bucket, key = split(uri)
    with os_errors():
        page = client().list_objects_v2(Bucket=bucket, Prefix=key, MaxKeys=1)
    for found in page.get("Contents", []):
        if found["Key"] == key:
            return File(uri, found["Size"], found["ETag"].strip('"'))
    return None


def open_stream(uri: str) -> IO[bytes]:
    bucket, key = split(uri)
    with os_errors():
        answer = client().get_object(Bucket=bucket, Key=key)
        if answer["ContentLength"] <= LARGEST_SINGLE_READ:
            return io.BytesIO(answer["Body"].read())
        answer["Body"].close()
    request = {"Bucket": bucket, "Key": key, "IfMatch": answer["ETag"]}
    return io.BufferedReader(_Ranges(request, answer["ContentLength"]), RANGE)


class _Ranges(io.RawIOBase):
    """One version of an object, read a piece at a time."""

    def __init__(self, request: dict[str, str], size: int) -> None:
        self.request, self.size, self.position = request, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = (0, self.position, self.size)[whence] + offset
        return self.position

    def readall(self) -> bytes:
        return self._take(self.size)

    def readinto(self, buffer: Any) -> int:
        piece = self._take(len(buffer))
        buffer[: len(piece)] = piece
        return len(piece)

    def _take(self, most: int) -> bytes:
        end = min(self.position + most, self.size)
        if end <= self.position:
            return b""
        with os_errors():
            answer = client().get_object(**self.request, Range=f"bytes={self.position}-{end - 1}")
            piece = answer["Body"].read()
        self.position += len(piece)
        return piece


def _connect() -> tuple[boto3.Session, Any]:
    with _creating:
        return _connection(tuple((k, os.environ[k]) for k in os.environ if k.startswith("AWS_")))


@functools.lru_cache(maxsize=1)
def _connection(settings: tuple[tuple[str, str], ...]) -> tuple[boto3.Session, Any]:
    session = boto3.Session(region_name=dict(settings).get("AWS_REGION"))
    config = Config(connect_timeout=10, read_timeout=30, retries={"mode": "standard"})
    try:
        return session, session.client("s3", config=config)
    except ValueError as error:
        raise OSError(str(error)) from error


@functools.lru_cache(maxsize=16)
def _region(s3: Any, bucket: str) -> str:
    """boto3 follows a bucket to its region by itself, and Delta does not."""
    try:
        answer = s3.head_bucket(Bucket=bucket)
    except ClientError as error:
        answer = error.response
    headers = answer["ResponseMetadata"]["HTTPHeaders"]
    return headers.get("x-amz-bucket-region") or s3.meta.region_name
