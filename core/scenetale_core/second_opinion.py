"""Whether a vision-language model also looks at photos, and at which."""

from typing import Any
from urllib.parse import urlsplit

from pydantic import Field

from scenetale_core.options import OptionError, Options


class SecondOpinion(Options):
    """Off unless `vlm` is set."""

    vlm: str | None = Field(
        default=None,
        min_length=1,
        description="A vision-language model to rewrite captions: a hub name, a folder, or the "
        "name of a model at --vlm-url.",
    )
    vlm_url: str | None = Field(
        default=None,
        description="An OpenAI-compatible server, such as http://localhost:11434/v1. Photos are "
        "sent to it. Its key, if any, is read from SCENETALE_VLM_KEY.",
    )
    vlm_below: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="Only ask about captions whose confidence is under this; all if unset.",
    )

    def __init__(self, /, **values: Any) -> None:
        super().__init__(**values)
        if self.vlm is None and (self.vlm_url, self.vlm_below) != (None, None):
            raise OptionError("vlm: name the model to ask")
        if self.vlm_url is not None and not _is_http(self.vlm_url):
            raise OptionError("vlm_url: must be a URL that starts with http:// or https://")


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
