"""The routes under /v1/library. They block, so they are plain functions, run in threads."""

import os
import re
from typing import Annotated

import fastapi
from fastapi import APIRouter, Header, HTTPException, Response
from pydantic import BaseModel, Field

from scenetale_core.records import Record
from scenetale_core.search.query import Query
from scenetale_core.search.searcher import Hit
from scenetale_core.signatures import HEAD, is_video
from scenetale_core.stories.outlines import AlbumStory
from scenetale_services.serving.catalogue import Album, Listed, Totals
from scenetale_services.serving.gallery import Gallery, NotFound
from scenetale_services.serving.pictures import JPEG

LARGEST_PAGE = 500
# Serve holds a whole answer in memory, however slowly the client reads it.
LARGEST_RANGE = 4 << 20

Offset = Annotated[int, fastapi.Query(ge=0, le=1 << 31)]
Limit = Annotated[int, fastapi.Query(ge=1, le=LARGEST_PAGE)]


class Correction(BaseModel):
    uri: str = Field(max_length=4096)
    caption: str | None = Field(max_length=1 << 16, description="Null brings the model's back.")


def gallery_routes(gallery: Gallery) -> APIRouter:
    routes = APIRouter(prefix="/v1/library", tags=["Library"])

    @routes.get("")
    def totals() -> Totals:
        return gallery.catalogue().totals

    @routes.get("/albums")
    def albums(offset: Offset = 0, limit: Limit = 50) -> list[Album]:
        """Newest first."""
        return gallery.albums(offset, limit)

    @routes.get("/stories")
    def stories(album: str, offset: Offset = 0, limit: Limit = 50) -> list[AlbumStory]:
        return gallery.stories().get(album, [])[offset : offset + limit]

    @routes.get("/files")
    def files(
        album: str | None = None, failed: bool = False, offset: Offset = 0, limit: Limit = 50
    ) -> list[Listed]:
        """The captioned files, or the failed ones. Newest first, but an album runs forwards."""
        return gallery.catalogue().list_files(album, failed, offset, limit)

    @routes.get("/search")
    def search(query: Annotated[Query, fastapi.Query()]) -> list[Hit]:
        """As `scenetale search`."""
        if query.limit > LARGEST_PAGE:
            raise HTTPException(422, f"limit: must be at most {LARGEST_PAGE}")
        return gallery.searcher.search(query)

    @routes.get("/file")
    def file(uri: str) -> Record:
        gallery.check_listed(uri)
        if not (record := gallery.table.get(uri)):
            raise NotFound(f"{uri} has just left the library")
        return record

    @routes.put("/caption")
    def correct(correction: Correction) -> Record:
        """A person's caption outlasts every rerun and upgrade, and goes into every export."""
        gallery.check_listed(correction.uri)
        return gallery.table.correct(correction.uri, correction.caption)

    @routes.get("/thumbnail", response_class=Response, responses={200: {"content": {JPEG: {}}}})
    def thumbnail(uri: str, large: bool = False) -> Response:
        jpeg = gallery.thumbnail(uri, large)
        return Response(jpeg, media_type=JPEG, headers={"Cache-Control": "private, max-age=300"})

    @routes.get("/video", response_class=Response, status_code=206)
    def video(uri: str, wanted: Annotated[str, Header(alias="Range")]) -> Response:
        """Up to 4 MiB of a video, for a player."""
        with gallery.opened(uri) as stream:
            if not is_video(head := stream.read(HEAD)):
                raise NotFound(f"{uri} is not a video")
            size = stream.seek(0, os.SEEK_END)
            start, end = _span(wanted, size)
            stream.seek(start)
            piece = stream.read(end - start)
        headers = {"Accept-Ranges": "bytes", "Content-Range": f"bytes {start}-{end - 1}/{size}"}
        return Response(piece, 206, headers, "video/mp4" if b"ftyp" in head[:8] else "video/webm")

    return routes


def _span(header: str, size: int) -> tuple[int, int]:
    found = re.fullmatch(r"bytes=([0-9]{1,18})-([0-9]{0,18})|bytes=-([0-9]{1,18})", header)
    if found:
        first, last, tail = found.groups()
        start = max(0, size - int(tail)) if tail else int(first)
        end = min(size, start + LARGEST_RANGE, int(last or size) + 1)
        if start < end:
            return start, end
    raise HTTPException(416, "Range: ask for one span of it", {"Content-Range": f"bytes */{size}"})
