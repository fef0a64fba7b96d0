"""The order in which an album's pictures were taken."""

import bisect
import re
import statistics
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import groupby

from natsort import natsort_keygen, ns

from scenetale_core.records import Record

_natural = natsort_keygen(alg=ns.IGNORECASE | ns.PATH)


def by_name(records: Sequence[Record]) -> list[Record]:
    """As a file manager shows them: IMG_2 before IMG_10."""
    return sorted(records, key=lambda record: (_natural(record.uri), record.uri))


def timeline(records: Sequence[Record]) -> list[tuple[float | None, Record]]:
    """The records in order, each with its time in seconds.

    One without a date takes that of the file numbered next to it. Failing that, it comes last.
    """
    named = by_name(records)
    times = _instants(named)
    series = sorted(range(len(named)), key=lambda place: _series(named[place]))
    for _, members in groupby(series, key=lambda place: _series(named[place])):
        places = list(members)
        last = next((times[place] for place in places if times[place] is not None), None)
        for place in places:
            last = times[place] = last if times[place] is None else times[place]
    return sorted(zip(times, named), key=lambda pair: (pair[0] is None, pair[0]))


def by_time(records: Sequence[Record]) -> list[Record]:
    return [record for _, record in timeline(records)]


def _series(record: Record) -> str:
    return re.sub(r"\d+", "0", record.uri.lower()).rsplit(".", 1)[0]


def _instants(records: Sequence[Record]) -> list[float | None]:
    """A clock with no time zone is taken to be in that of the nearest photo that names one."""
    # A video's zone is left out, since most say UTC wherever they were shot.
    zones = sorted(
        (_on_the_clock(r.taken_at), _on_the_clock(r.taken_at) - r.taken_at.timestamp())
        for r in records
        if r.taken_at and r.taken_at.tzinfo and not (r.scene and r.scene.kind == "clip")
    )
    longitudes = [record.longitude for record in records if record.longitude is not None]
    by_the_sun = round(statistics.median_low(longitudes or [0]) / 15) * 3600

    def instant(time: datetime) -> float:
        if time.tzinfo:
            return time.timestamp()
        clock = _on_the_clock(time)
        after = bisect.bisect(zones, (clock,))
        near = zones[max(after - 1, 0) : after + 1] or [(clock, by_the_sun)]
        return clock - min(near, key=lambda zone: abs(zone[0] - clock))[1]

    return [instant(record.taken_at) if record.taken_at else None for record in records]


def _on_the_clock(time: datetime) -> float:
    return time.replace(tzinfo=UTC).timestamp()
