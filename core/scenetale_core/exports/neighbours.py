"""The names in one folder: which sidecars exist, and whose they may be."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from scenetale_core.names import choose_media, split_name


def stem(name: str) -> str:
    """As it is spelt."""
    return name.rpartition(".")[0] if split_name(name)[1] else name


class Neighbours:
    def __init__(self, sizes: Mapping[str, int], captioned: Iterable[str]) -> None:
        """A RAW file and its JPEG are one picture, so they do not compete for a name."""
        self._claims: dict[str, set[str]] = defaultdict(set)
        for name in {*choose_media(sizes), *captioned}:
            for claimed in (name, stem(name)):
                self._claims[claimed.casefold()].add(name)

    def shares_stem(self, name: str) -> bool:
        """Whether a sidecar named by this file's stem could be another file's."""
        return len(self._claims.get(stem(name).casefold(), ())) > 1


def with_suffix(names: Iterable[str], suffix: str) -> dict[str, str]:
    """The names that end so, in any case, by what comes before. Lower case wins."""
    return {n[: -len(suffix)]: n for n in sorted(names) if n.lower().endswith(suffix)}
