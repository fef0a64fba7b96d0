"""Telling a camera roll from an album, and cutting it into events."""

import math
import re
from collections.abc import Sequence

from scenetale_core.records import Record

Timeline = Sequence[tuple[float | None, Record]]
Place = tuple[float, float]

HOUR, DAY = 3600, 86_400
LONGEST_PAUSE = 6 * HOUR
# A shorter stop ends an event too, if the next photo is from somewhere else.
JOURNEY_SECONDS, JOURNEY_KM = HOUR / 2, 30
LONGEST_TRIP, LONGEST_PAUSE_OF_A_TRIP = 42 * DAY, 4 * DAY

_ROLL_NAME = re.compile(
    r"dcim|\d{3}(apple|andro|canon|nikon|msdcf|_pana|_fuji|olymp|media|gopro|nc[\w]{3}|d\d{4})"
    r"|((i?phone|camera|photo)[ _-]?)*(camera|roll|uploads?|backup)([ _-]?\d+)?"
    r"|(my |all |google |whatsapp )?(photos|pictures|images)( from \d{4})?"
    r"|instantupload|unsorted|inbox|downloads|((19|20)\d\d)([ _-]?(0[1-9]|1[0-2]))?|0[1-9]|1[0-2]",
    re.IGNORECASE,
)


def is_roll_name(name: str) -> bool:
    """Whether a device or a sync tool, and not a person, seems to have named the folder."""
    return bool(_ROLL_NAME.fullmatch(name))


def is_roll(name: str, timeline: Timeline) -> bool:
    """Whether the folder holds many occasions, and not one trip or a collection of single shots."""
    if is_roll_name(name):
        return 2 * len(split_events(timeline)) <= len(timeline)
    dated = [(time, record) for time, record in timeline if time is not None]
    if not dated or dated[-1][0] - dated[0][0] < LONGEST_TRIP:
        return False
    bursts = [len(run) for run in _cut(dated, LONGEST_PAUSE_OF_A_TRIP, math.inf) if len(run) >= 3]
    # A trip with a few photos from a camera whose clock was wrong is still one trip.
    return 3 * sum(bursts) >= 2 * len(timeline) and 5 * max(bursts) < 4 * sum(bursts)


def split_events(timeline: Timeline) -> list[list[Record]]:
    """Photos with no time make a last event of their own."""
    return _cut(timeline, LONGEST_PAUSE, JOURNEY_KM)


def _cut(timeline: Timeline, pause: float, km: float) -> list[list[Record]]:
    runs: list[list[Record]] = []
    before, seen = -math.inf, None
    for known, record in timeline:
        time = math.inf if known is None else known
        here = _place(record)
        moved = here and seen and time - seen[0] > JOURNEY_SECONDS and _km(here, seen[1]) > km
        if time != before and (time - before > pause or moved):
            runs.append([])
            seen = None
        runs[-1].append(record)
        before, seen = time, (time, here) if here else seen
    return runs


def _place(record: Record) -> Place | None:
    if record.latitude is None or record.longitude is None:
        return None
    return math.radians(record.latitude), math.radians(record.longitude)


def _km(a: Place, b: Place) -> float:
    cosine = math.sin(a[0]) * math.sin(b[0])
    cosine += math.cos(a[0]) * math.cos(b[0]) * math.cos(a[1] - b[1])
    return 6371 * math.acos(max(-1, min(1, cosine)))
