"""What users get back, through every interface."""

from datetime import datetime

from pydantic import BaseModel, Field

from scenetale_core.scene import Relation, Scene, SceneObject


class Noun(BaseModel):
    """`caption[start:end]`, and the place in `objects` of its box, if it has one."""

    word: str
    start: int
    end: int
    object: int | None


class Caption(BaseModel):
    caption: str
    confidence: float
    nouns: list[Noun] = []


class Segment(BaseModel):
    """A stretch of a video, in seconds."""

    start: float
    end: float
    caption: str = ""
    scene: Scene | None = Field(default=None, exclude=True, repr=False)


class Record(BaseModel):
    """A photo or a video. It has either a caption or an error."""

    uri: str
    caption: str | None = None
    confidence: float | None = None
    written_by: str | None = None
    keywords: list[str] = []
    width: int | None = None
    height: int | None = None
    taken_at: datetime | None = None
    """The camera's clock, with its offset only where the file gives one."""
    latitude: float | None = None
    longitude: float | None = None
    error: str | None = None
    objects: list[SceneObject] = []
    relations: list[Relation] = []
    nouns: list[Noun] = []
    segments: list[Segment] = []
    scene: Scene | None = Field(default=None, exclude=True, repr=False)


class Sentence(BaseModel):
    uri: str
    text: str


class Story(BaseModel):
    title: str
    sentences: list[Sentence]
