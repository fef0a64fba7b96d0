"""The bodies of requests, and those answers that are not plain records."""

from fastapi import UploadFile
from pydantic import BaseModel, Field

from scenetale_core.options import Telling
from scenetale_core.records import Record, Segment
from scenetale_core.scene import Scene
from scenetale_core.stories.outlines import Order

MOST_STORY_FILES, MOST_SEGMENTS = 100, 10_000


class Problem(BaseModel):
    error: str = Field(description="One line that names the cause.")


class Service(BaseModel):
    encoder: str
    decoder: str
    styles: list[str]
    library: bool = Field(description="Whether the routes under /v1/library exist.")
    max_upload_mb: int


class SeenSegment(BaseModel):
    start: float = Field(allow_inf_nan=False)
    end: float = Field(allow_inf_nan=False)
    scene: Scene


class Seen(BaseModel):
    """What the encoder kept of a file. Store it, and send it back to have it told."""

    uri: str = Field("", max_length=4096)
    width: int | None = None
    height: int | None = None
    scene: Scene
    segments: list[SeenSegment] = Field([], max_length=MOST_SEGMENTS)

    def to_record(self) -> Record:
        return Record(
            uri=self.uri,
            width=self.width,
            height=self.height,
            scene=self.scene,
            keywords=self.scene.keywords,
            objects=self.scene.objects,
            relations=self.scene.relations,
            segments=[Segment(**dict(segment)) for segment in self.segments],
        )


class CaptionForm(Telling):
    file: UploadFile = Field(description="A photo or a video.")


class StoryForm(Telling):
    file: list[UploadFile] = Field(max_length=MOST_STORY_FILES, description="The album's files.")
    order: Order = Field("time", description="By capture time, or as sent.")


class Retelling(Telling, Seen):
    """An answer of /v1/scenes, and how to tell it."""


class StoryRetelling(Telling):
    files: list[Seen] = Field(
        min_length=1, max_length=MOST_STORY_FILES, description="Answers of /v1/scenes, in order."
    )
