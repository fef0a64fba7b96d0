"""One version of a table, arranged for scoring. Its entries are the rows, then videos' segments."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import from_json

from scenetale_core.scene import EMBEDDING_WIDTH
from scenetale_core.search.selection import common_folder
from scenetale_core.search.words import PREPOSITIONS, Postings, graph_words, split_words
from scenetale_core.table import Table

# Beside the cosine, in which a good match stands about 0.15 above an unrelated picture.
MODEL_WORDS, PERSONS_WORDS, RELATION = 0.03, 0.3, 0.02

SHOWN = ["uri", "caption", "album", "taken_at"]
_SCORED = ["embedding", "correction", "keywords", "objects", "relations", "segments"]


class Index:
    def __init__(self, table: Table) -> None:
        rows = table.read(SHOWN + _SCORED, "embedding IS NOT NULL AND error IS NULL")
        self.rows = rows.select(SHOWN).combine_chunks()
        segments = pc.list_flatten(rows["segments"])
        videos = pc.list_parent_indices(rows["segments"]).to_numpy()
        self.segments = pa.table(
            {name: pc.struct_field(segments, name) for name in ("start", "end", "caption")}
        )
        self.row_of = np.concatenate([np.arange(rows.num_rows), videos])
        self.size = len(self.row_of)
        self.is_hit = np.ones(self.size, bool)
        self.is_hit[videos] = False  # A video is found by its segments, which have times.
        order = [("taken_at", "descending"), ("uri", "ascending")]
        self.newest_first = pc.sort_indices(self.rows, order).to_numpy().astype(np.int64)

        embeddings = [*rows["embedding"].chunks, *pc.struct_field(segments, "embedding").chunks]
        self._vectors = _stack(embeddings, self.size)
        scenes = [from_json(scene.as_py()) for scene in pc.struct_field(segments, "scene")]
        graphs = rows.select(["keywords", "objects", "relations"])
        graphs = pa.concat_tables([graphs, pa.Table.from_pylist(scenes, graphs.schema)])
        captions = [*rows["caption"].chunks, *self.segments["caption"].chunks]
        self._words = Postings.of_words(
            _join(pa.chunked_array(captions, pa.string()), pc.binary_join(graphs["keywords"], " "))
        )
        self._persons_words = Postings.of_words(_join(rows["correction"], _names(self.rows)))
        self._relations = _relations(graphs)
        self._graph_words = {word for triple in self._relations.codes for word in triple.split()}

    def score(self, text: str, vector: np.ndarray) -> np.ndarray:
        """-> [entries], higher for a better match."""
        scores = self._vectors @ vector.astype(np.float32)
        words = set(split_words(text)) - PREPOSITIONS
        told, written = np.zeros((2, self.size), np.float32)
        total = 1e-6
        for word in sorted(words):
            by_model = self._words.holding([word], self.size)
            by_person = self._persons_words.holding([word], self.rows.num_rows)[self.row_of]
            rarity = float(np.log1p(self.size / (1 + np.count_nonzero(by_model | by_person))))
            told[by_model] += rarity
            written[by_person] += rarity
            total += rarity
        # Only a person's words can hold a name or a place, which no embedding knows. The cube
        # keeps a folder that shares one word with a long query from outranking true matches.
        scores += MODEL_WORDS * told / total + PERSONS_WORDS * (written / total) ** 3
        return scores + np.float32(RELATION) * self._relations.holding(
            self._triples(text), self.size
        )

    def related(self, relation: str) -> np.ndarray:
        """-> bool [entries]: those with a relation that reads so, whole or in part."""
        wanted = f" {' '.join(graph_words(relation))} "
        found = (triple for triple in self._relations.codes if wanted in f" {triple} ")
        return self._relations.holding(found, self.size)

    def _triples(self, text: str) -> list[str]:
        """Every run of words that could be a relation, once attributes are left out."""
        words = [word for word in graph_words(text) if word in self._graph_words]
        return [" ".join(words[i : i + n]) for i in range(len(words)) for n in range(3, 8)]


def _stack(chunks: list[pa.Array], size: int) -> np.ndarray:
    vectors, start = np.empty((size, EMBEDDING_WIDTH), np.float32), 0
    for chunk in filter(len, chunks):
        packed = chunk.cast(pa.binary(2 * EMBEDDING_WIDTH))
        halves = np.frombuffer(packed.buffers()[1], "<f2").reshape(-1, EMBEDDING_WIDTH)
        vectors[start : start + len(chunk)] = halves[packed.offset : packed.offset + len(chunk)]
        start += len(chunk)
    return vectors


def _join(*texts: pa.ChunkedArray) -> pa.Array:
    return pc.binary_join_element_wise(*texts, " ", null_handling="replace").combine_chunks()


def _names(rows: pa.Table) -> pa.ChunkedArray:
    """Each file's path in the library, without its suffix, and with its parts as words."""
    top = common_folder(pc.unique(rows["album"]).to_pylist())
    paths = pc.utf8_slice_codeunits(rows["uri"], len(top.partition("::")[0]))
    return pc.replace_substring_regex(paths, r"\.[[:alnum:]]+$|[/_-]", " ")


def _relations(graphs: pa.Table) -> Postings:
    labels = pc.struct_field(pc.list_flatten(graphs["objects"]), "label")
    first_object = np.append(0, pc.list_value_length(graphs["objects"]).to_numpy().cumsum())
    relations = pc.list_flatten(graphs["relations"])
    places = pc.list_parent_indices(graphs["relations"]).to_numpy()
    subjects, objects = (
        labels.take((first_object[places] + pc.struct_field(relations, end).to_numpy()).astype(int))
        for end in ("subject", "object")
    )
    triples = _join(subjects, pc.struct_field(relations, "predicate"), objects)
    return Postings(triples, places, lambda triple: [" ".join(graph_words(triple))])
