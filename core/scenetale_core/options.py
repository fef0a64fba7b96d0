"""Every option of the models, defined once for Python, the command line and HTTP."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from scenetale_core.errors import ScenetaleError

LARGEST_FACTOR = 2.0


class OptionError(ScenetaleError):
    pass


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            name = ".".join(map(str, first["loc"]))
            raise OptionError(f"{name}: {cause}" if name else cause) from None


class Telling(Options):
    """How a scene is put into words."""

    style: str = Field(
        "plain",
        description="plain, romantic, humorous, positive, negative, literary, or one you trained.",
    )
    objects: float = Field(0.0, description="From -2 to 2: name fewer or more things.")
    attributes: float = Field(0.0, description="From -2 to 2: describe each thing less or more.")

    @field_validator("objects", "attributes")
    @classmethod
    def _in_range(cls, factor: float) -> float:
        if not abs(factor) <= LARGEST_FACTOR:
            raise ValueError(
                f"must be from -{LARGEST_FACTOR:g} to {LARGEST_FACTOR:g}, not {factor}"
            )
        return factor


class ModelSettings(Options):
    """Which weights run, and where."""

    weights: Path | None = Field(
        None, description="A folder written by `scenetale train`, in place of the shipped weights."
    )
    base_models: Path | None = Field(
        None,
        description="A folder holding siglip-base-patch16-224 and detr-resnet-50, "
        "in place of the hub.",
    )
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="auto takes a GPU if any.")
    threads: int | None = Field(None, ge=1, description="CPU threads for the models; all if unset.")
