"""Which XMP sidecars a file's words go into, and whose words they are."""

import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from scenetale_core import uris
from scenetale_core.errors import ScenetaleError
from scenetale_core.exports.embedded import read_embedded
from scenetale_core.exports.files import Change, Snapshot, check_writable, list_folder
from scenetale_core.exports.neighbours import Neighbours, stem, with_suffix
from scenetale_core.exports.part import Part
from scenetale_core.exports.xmp import COPIED, WRITER, Packet
from scenetale_core.names import split_name
from scenetale_core.sources import open_file
from scenetale_core.table import PERSON

THREADS = 8
"""Most of the time goes in waiting for the disk or the store."""

Related = dict[tuple[str, str], tuple[Snapshot, Packet]]
"""Each sidecar that may speak of a file, by its folder and its name less `.xmp`, nearest first."""


def write_sidecars(part: Part) -> Iterator[Change]:
    columns = ["uri", "album", "caption", "keywords", "written_by", "correction"]
    captioned = part.columns(columns, "error IS NULL")
    captioned = captioned.sort_by([("album", "ascending"), ("uri", "ascending")])
    rows = (row for batch in captioned.to_batches(1024) for row in batch.to_pylist())
    with ThreadPoolExecutor(THREADS) as threads:
        for album, group in itertools.groupby(rows, lambda row: row["album"]):
            files = list(group)
            try:
                folder = _Folder(part, album, [file["uri"] for file in files])
            except ScenetaleError as error:
                yield Change(album, "failed", str(error))
                continue
            for changes in threads.map(folder.export, files):
                yield from changes


class _Folder:
    def __init__(self, part: Part, album: str, files: list[str]) -> None:
        self.options, self.corrector = part.options, f"{PERSON} in table {part.table_id}"
        self.source, self.target = album, part.folder_for(files[0])
        check_writable(self.target)
        sizes = list_folder(self.source)
        if not sizes:
            raise ScenetaleError("the folder is missing or empty; is it mounted?")
        self.neighbours = Neighbours(sizes, map(uris.name, files))
        self.sidecars = {self.source: with_suffix(sizes, ".xmp")}
        if self.target != self.source:
            self.sidecars = {
                self.target: with_suffix(list_folder(self.target), ".xmp")
            } | self.sidecars

    def export(self, row: dict[str, Any]) -> list[Change]:
        name, changes = uris.name(row["uri"]), []
        try:
            with open_file(row["uri"]) as stream:
                embedded = read_embedded(stream)
            related = self._related(name)
            for base in self._bases(name, related):
                changes.append(self._merge(row, base, related, embedded))
        except ScenetaleError as error:
            changes.append(Change(row["uri"], "failed", str(error)))
        return changes

    def _related(self, name: str) -> Related:
        related, shared = {}, self.neighbours.shares_stem(name)
        for folder, base in itertools.product(self.sidecars, (name, stem(name))):
            if found := self.sidecars[folder].get(base):
                snapshot = Snapshot.take(uris.join(folder, found))
                packet = _parse(snapshot)
                if base == name or not shared or _claims(packet, name) is not False:
                    related[folder, base] = snapshot, packet
        return related

    def _bases(self, name: str, related: Related) -> list[str]:
        """The names to write, less `.xmp`: the file's own sidecars, or else a new one."""
        shared = self.neighbours.shares_stem(name)
        own = [
            (base, packet)
            for (_, base), (_, packet) in related.items()
            if base == name or not shared or _claims(packet, name)
        ]
        short = self.options.sidecar_name == "short" and not shared
        bases = [base for base, _ in own]
        # Our own earlier a.jpg.xmp is no reason to deny a request for a.xmp.
        if not own or (short and not any(packet.saved_by_others for _, packet in own)):
            bases.append(stem(name) if short else name)
        return list(dict.fromkeys(bases))

    def _merge(self, row: dict[str, Any], base: str, related: Related, embedded: Packet) -> Change:
        # A new sidecar hides the others from some programs, so it starts as a copy of the nearest.
        nearest = related.get((self.target, base)) or related.get((self.source, base))
        nearest = nearest or next(iter(related.values()), None)
        packet = _parse(nearest[0]) if nearest else Packet()
        before = bytes(packet)
        others = [*(other for _, other in related.values()), embedded]
        theirs = next(filter(None, (other.persons_description() for other in others)), None)
        if theirs:
            packet.describe(theirs, COPIED)
        elif self._holds_last_copy(packet, bool(row["correction"])):
            theirs = packet.descriptions()[0]
        else:
            writer = self.corrector if row["correction"] else row["written_by"] or "scenetale"
            packet.describe(row["caption"], writer)
        packet.tag(row["keywords"], others)

        note = "keeps the description that a person wrote" if theirs else ""
        note = note or " ".join(packet.descriptions()[:1])
        if (self.target, base) not in related:
            sidecar = Snapshot(uris.join(self.target, f"{base}.xmp"))
        else:
            sidecar = related[self.target, base][0]
            if bytes(packet) == before:
                return Change(sidecar.uri, "unchanged", note)
        return sidecar.replace(bytes(packet), self.options.dry_run, note)

    def _holds_last_copy(self, packet: Packet, corrected: bool) -> bool:
        """Of a person's words: from a file that has since lost them, or from another table."""
        writer = "".join(packet.values(WRITER))
        foreign = writer.startswith(f"{PERSON} ") and writer != self.corrector and not corrected
        return bool(packet.descriptions()) and (writer == COPIED or foreign)


def _parse(sidecar: Snapshot) -> Packet:
    try:
        return Packet(sidecar.content or b"")
    except ScenetaleError as error:
        raise ScenetaleError(f"{sidecar.uri} was left alone: it is {error}") from None


def _claims(packet: Packet, name: str) -> bool | None:
    """Whether a sidecar says that it is this file's, as Lightroom's do. None if it does not say."""
    suffixes = [suffix.lower() for suffix in packet.values("photoshop:SidecarForExtension")]
    return split_name(name)[1] in suffixes if suffixes else None
