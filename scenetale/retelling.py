"""New words for a table's stored scenes. No file of the library is opened."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

from scenetale_core.options import Telling
from scenetale_core.records import Record
from scenetale_core.table import Table, one_of, quote
from scenetale_models.pipeline import tell

if TYPE_CHECKING:
    from scenetale_models.decoder.decoder import Decoder

TOLD_AT_ONCE, COMMITTED_AT_ONCE = 256, 2048

Progress = Callable[[int, int], None]
"""Given how many captions are done, and how many there are to do."""


@dataclass
class Retold:
    captions: int = 0
    stories: int = 0
    unchanged: int = 0
    """Captions that were already told so."""
    refused: dict[str, str] = field(default_factory=dict)
    """Why its stored scene cannot be told, by the uri of each file that was left as it was."""


def retell_captions(
    table: Table, chosen: set[str], decoder: Decoder, telling: Telling, progress: Progress
) -> Retold:
    """A run that was stopped goes on from its last commit."""
    same = f"decoder = {quote(decoder.version)} AND telling = {quote(telling.model_dump_json())}"
    done = chosen.intersection(table.read(["uri"], same)["uri"].to_pylist())
    due, retold = sorted(chosen - done), Retold(unchanged=len(done))
    for start in range(0, len(due), COMMITTED_AT_ONCE):
        entries = table.entries(one_of("uri", due[start : start + COMMITTED_AT_ONCE]))
        records = _tellable(decoder, (entry.record for entry in entries), retold.refused)
        told: list[Record] = []
        while batch := list(islice(records, TOLD_AT_ONCE)):
            told += tell(decoder, batch, telling)
            progress(start + len(told), len(due))
        table.rewrite(told, decoder.version, telling)
        retold.captions += len(told)
    if retold.captions:
        table.tidy()
    return retold


def _tellable(
    decoder: Decoder, records: Iterator[Record], refused: dict[str, str]
) -> Iterator[Record]:
    for record in records:
        if refusal := decoder.refusal([record.scene, *(s.scene for s in record.segments)]):
            refused[record.uri] = refusal
        else:
            yield record
