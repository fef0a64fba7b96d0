"""What to look for, defined once for Python, the command line and HTTP."""

import re
from datetime import datetime, timedelta

from pydantic import Field, field_validator

from scenetale_core.options import OptionError, Options

LONGEST_QUERY = 1000


class Selection(Options):
    """A part of a library."""

    album: str | None = Field(
        None, description="Only this folder, by name or path, and the folders in it."
    )
    since: str | None = Field(None, description="Taken in or after 2024, 2024-06 or 2024-06-30.")
    until: str | None = Field(None, description="Taken in or before that year, month or day.")

    @field_validator("since", "until", mode="before")
    @classmethod
    def _a_period(cls, value: object) -> str | None:
        text = "" if value is None else str(value).strip()
        if text:
            _period(text)
        return text or None

    def times(self) -> tuple[datetime, datetime] | None:
        """On the camera's clock: from the first, and before the second."""
        if not (self.since or self.until):
            return None
        start = _period(self.since)[0] if self.since else datetime.min
        end = _period(self.until)[1] if self.until else datetime.max
        if start >= end:
            raise OptionError(f"since: {self.since} is later than until, {self.until}")
        return start, end


class Narrowing(Selection):
    """Which hits to return."""

    relation: str | None = Field(
        None,
        max_length=LONGEST_QUERY,
        description='Only pictures whose graph has this relation, such as "person riding horse".',
    )
    limit: int = Field(20, ge=1, description="The most hits to return.")
    offset: int = Field(0, ge=0, description="How many of the best hits to pass over.")


class Query(Narrowing):
    text: str = Field("", max_length=LONGEST_QUERY)


def _period(text: str) -> tuple[datetime, datetime]:
    found = re.fullmatch(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?", text)
    if not found:
        raise ValueError(f"write a date as 2024, 2024-06 or 2024-06-30, not {text!r}")
    year, month, day = (int(part or 1) for part in found.groups())
    start = datetime(year, month, day)
    if year == datetime.max.year:
        return start, datetime.max
    if found[3]:
        return start, start + timedelta(days=1)
    return start, (start + timedelta(days=31)).replace(day=1) if found[2] else datetime(
        year + 1, 1, 1
    )
