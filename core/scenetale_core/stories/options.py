from typing import Literal

from pydantic import Field

from scenetale_core.options import Options


class StoryOptions(Options):
    """How an album becomes stories."""

    story_photos: int = Field(
        default=6,
        ge=1,
        le=100,
        description="The most photos to pick from a folder or event for its story.",
    )
    events: Literal["auto", "always", "never"] = Field(
        default="auto",
        description="Split a folder by gaps in time and place; auto does so for camera rolls.",
    )
