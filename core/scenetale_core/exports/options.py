import os
from typing import Literal

from pydantic import Field, field_validator

from scenetale_core.search.query import Selection

Format = Literal["jsonl", "csv", "parquet", "coco", "metadata", "stories", "html", "xmp", "vtt"]


class Exporting(Selection):
    """What to export, and where."""

    format: Format = Field("jsonl", description="xmp and vtt write files beside the originals.")
    to: str | None = Field(
        None,
        description="A file in place of standard output; for html, xmp and vtt, a folder. "
        "Local or s3://.",
    )
    root: str | None = Field(
        None,
        description="The folder that exported paths start from; the deepest that holds the whole "
        "library if unset.",
    )
    sidecar_name: Literal["long", "short"] = Field(
        "long", description="New XMP sidecars are a.jpg.xmp, or a.xmp if short."
    )
    dry_run: bool = Field(False, description="Show what would change, and write nothing.")

    @field_validator("to", "root", mode="before")
    @classmethod
    def _path_as_text(cls, value: object) -> object:
        return os.fspath(value) if isinstance(value, os.PathLike) else value
