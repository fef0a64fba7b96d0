"""What the encoder keeps of a picture. Every text is told from this, without the pixels."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

EMBEDDING_WIDTH, REGION_WIDTH = 768, 48

Share = Annotated[float, Field(ge=0, le=1)]
Word = Annotated[str, Field(max_length=64)]


def _in_base64(schema: dict) -> None:
    """Pydantic limits the bytes, but a JSON schema's limits are on their text."""
    for limit in schema.keys() & {"minLength", "maxLength"}:
        schema[limit] = 4 * math.ceil(schema[limit] / 3)


class SceneObject(BaseModel):
    label: Word
    box: tuple[Share, Share, Share, Share] | None
    score: Share
    attributes: list[Word] = Field(default=[], max_length=8)


class Relation(BaseModel):
    """`subject` and `object` are places in the scene's objects."""

    subject: int = Field(ge=0)
    predicate: Word
    object: int = Field(ge=0)
    score: Share


class Scene(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    encoder: Word
    """The version of the encoder that saw it."""
    kind: Literal["photo", "blank", "screenshot", "document", "clip"] = "photo"
    objects: list[SceneObject] = Field(default=[], max_length=32)
    relations: list[Relation] = Field(default=[], max_length=32)
    keywords: list[Word] = Field(default=[], max_length=32)
    terms: dict[Word, Share] = Field(default={}, max_length=128)
    """For each likely word, the chance that people describing the picture would use it."""
    embedding: bytes = Field(
        min_length=2 * EMBEDDING_WIDTH, max_length=2 * EMBEDDING_WIDTH, json_schema_extra=_in_base64
    )
    """SigLIP's unit vector, in little-endian float16."""
    regions: bytes = Field(default=b"", max_length=1 << 12, json_schema_extra=_in_base64)
    """Features of fixed views and of boxed objects, for the decoder alone."""
    keyframes: bytes = Field(default=b"", max_length=1 << 15, json_schema_extra=_in_base64)
    """A clip's appearance, motion and object features, for the decoder alone."""

    @model_validator(mode="after")
    def _relations_join_objects(self) -> "Scene":
        if any(max(r.subject, r.object) >= len(self.objects) for r in self.relations):
            raise ValueError("a relation names an object that the scene lacks")
        return self

    @property
    def vector(self) -> np.ndarray:
        return np.frombuffer(self.embedding, "<f2").astype(np.float32)
