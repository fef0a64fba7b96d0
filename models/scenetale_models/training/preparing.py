"""Turns a corpus into a lexicon, the graph heads and Lessons. This is the part that sees pixels."""

import random
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F

from scenetale_core.errors import ScenetaleError
from scenetale_core.scene import Scene
from scenetale_models.checkpoint import load_tensors, save_tensors
from scenetale_models.decoder.narrator import LONGEST
from scenetale_models.decoder.showing import label_word, relation_row, show, show_footage
from scenetale_models.decoder.sight import GIST_WIDTH, OBJECTS, RELATIONS, VOICES, fit
from scenetale_models.encoder.backbones import Glimpses
from scenetale_models.encoder.clips import as_keyframe, merge
from scenetale_models.encoder.graphs import detections, to_scenes
from scenetale_models.encoder.heads import GraphHeads
from scenetale_models.encoder.regions import MOST_BOXES
from scenetale_models.lexicon import PAD, Lexicon
from scenetale_models.training import sentences
from scenetale_models.training.corpus import Corpus, Subject
from scenetale_models.training.graph_heads import train_graph_heads
from scenetale_models.training.lessons import (
    BAG,
    GIVEN_TERMS,
    REGION_STEP,
    STORY,
    Lessons,
    in_steps,
)
from scenetale_models.training.looking import Looker, ShotFeatures
from scenetale_models.training.optimising import principal_axes
from scenetale_models.training.parsing import Parsed, parse_all, split_words
from scenetale_models.training.vocabulary import build_lexicon, gerund, gerunds_by_stem
from scenetale_models.wordlists import CLASS_NAMES, CLASSES_OF

WEIGHTS = {"people": 1.0, "album": 1.3, "peer": 3.0, "clip": 0.45, "graph": 0.5, "terms": 1.5}
AUTO_ENCODED, PLAIN_FROM_TERMS = 0.12, 0.06
"""The shares of captions that also teach SGAE's dictionary, and SemStyle's plain style."""
NUMBERS = {"two": 2, "three": 3, "four": 4, "five": 5}
TWIN = 0.95


@dataclass
class Row:
    """One subject."""

    bag: list[int] = field(default_factory=list)
    describers: int = 0
    is_clip: bool = False
    held_out: bool = False
    labels: list[int] = field(default_factory=list)
    scores: list[int] = field(default_factory=list)
    objects: list[int] = field(default_factory=list)
    attributes: list[list[int]] = field(default_factory=list)
    relations: list[list[int]] = field(default_factory=list)
    given_terms: list[int] = field(default_factory=list)


class Gathering:
    """Subjects and sentences, as they are collected."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon, self.random = lexicon, random.Random(0)
        self.gerunds = gerunds_by_stem(reversed(lexicon.words))
        self.rows: list[Row] = []
        self.sentences: list[tuple[Parsed, int, str, int]] = []

    def add(self, row: Row) -> int:
        self.rows.append(row)
        return len(self.rows) - 1

    def say(self, sentence: Parsed, subject: int, voice: str, style: int = 0) -> int:
        self.sentences.append((sentence, subject, voice, style))
        return len(self.sentences) - 1

    def sentence_graph(self, sentence: Parsed) -> Row:
        ids, phrases = self.lexicon.ids, range(min(len(sentence.phrases), OBJECTS))
        return Row(
            objects=[ids.get(sentence.noun(phrase), PAD) for phrase in phrases],
            attributes=[[ids.get(a, PAD) for a in sentence.attributes(p)] for p in phrases],
            relations=[
                relation_row(*t, self.lexicon) for t in sentence.triples if max(t[::2]) < OBJECTS
            ],
        )

    def imagined_graph(self, captions: list[Parsed]) -> Row:
        """What the encoder might have found in the photo that these describe."""
        lexicon, chance, row = self.lexicon, self.random.random, Row()
        for caption in captions:
            places = {}
            for number, phrase in enumerate(caption.phrases):
                noun, before = caption.noun(number), caption.words[phrase.start : phrase.head]
                if not (classes := CLASSES_OF.get(noun)) or chance() < 0.1:
                    continue
                label = next((c for c in classes if c in row.labels), self.random.choice(classes))
                many = self.random.randint(2, 5) if caption.tags[phrase.head] == "NNS" else 1
                count = next((NUMBERS[word] for word in before if word in NUMBERS), many)
                for _ in range(min(count - row.labels.count(label), OBJECTS - len(row.labels))):
                    row.labels.append(label)
                    row.scores.append(int(255 - 125 * chance() ** 4))
                    row.objects.append(label_word(CLASS_NAMES[label], lexicon))
                    said = [w for w in before if w in lexicon.attributes and chance() < 0.4]
                    row.attributes.append([lexicon.ids.get(word, PAD) for word in said])
                if label in row.labels:
                    places[number] = row.labels.index(label)
            for subject, predicate, target in caption.triples:
                predicate = gerund(predicate, self.gerunds)
                if (
                    {subject, target} <= places.keys()
                    and predicate in lexicon.predicates
                    and chance() < 0.5
                ):
                    row.relations.append(
                        relation_row(places[subject], predicate, places[target], lexicon)
                    )
        return row

    def tensors(self) -> dict[str, torch.Tensor]:
        def column(name: str) -> list:
            return [getattr(row, name) for row in self.rows]

        said, subjects, voices, styles = zip(*self.sentences)
        ids = self.lexicon.ids
        return {
            "bags": fit(column("bag"), BAG),
            **{name: torch.tensor(column(name)) for name in ("describers", "is_clip", "held_out")},
            **{name: fit(column(name), MOST_BOXES) for name in ("labels", "scores")},
            "objects": fit(column("objects"), OBJECTS),
            "attributes": fit(column("attributes"), OBJECTS, 2),
            "relations": fit(column("relations"), RELATIONS, 4),
            "given_terms": fit(column("given_terms"), GIVEN_TERMS),
            "words": fit([[ids[word] for word in s.words if word in ids] for s in said], LONGEST),
            "in_skeleton": fit([s.in_skeleton() for s in said], LONGEST).bool(),
            "subject": torch.tensor(subjects),
            "voice": torch.tensor([VOICES.index(voice) for voice in voices]),
            "style": torch.tensor(styles),
            "weight": torch.tensor([WEIGHTS.get(voice, 0.0) for voice in voices]),
            "usable": torch.tensor([sentences.is_usable(s, self.lexicon) for s in said]),
        }


def peer_subjects(files: list[Path], looker: Looker) -> list[Subject]:
    """Model-labelled photos, without captions that quote text or name a class with no box."""
    if not files:
        return []
    glimpses, subjects = looker.photos(files), []
    for file, caption, labels in zip(files, looker.peer_captions(files), glimpses.labels.tolist()):
        words = split_words(caption or '"')
        named = [CLASSES_OF[word] for word in words if word in CLASSES_OF and word != "orange"]
        if '"' not in words and all(set(classes) & set(labels) for classes in named):
            subjects.append(Subject([caption or ""], file, "peer"))
    return subjects


def clip_scene(shots: list[ShotFeatures], heads: GraphHeads, lexicon: Lexicon) -> Scene:
    parts = [
        merge(
            list(map(as_keyframe, to_scenes(glimpses, heads, lexicon, ""), pairs)), [1] * len(pairs)
        )
        for _, glimpses, pairs in shots
    ]
    return merge(parts, [seconds for seconds, _, _ in shots])


def photo_scenes(glimpses: Glimpses, heads: GraphHeads, lexicon: Lexicon) -> list[Scene]:
    starts = range(0, len(glimpses.labels), 256)
    return [
        s for i in starts for s in to_scenes(glimpses.take(slice(i, i + 256)), heads, lexicon, "")
    ]


def hold_out(seen: list[Subject], embeddings: torch.Tensor) -> tuple[list[int], torch.Tensor]:
    """A fifth of the well-described pictures, to choose settings on; and those with their twins."""
    chosen = [i for i, subject in enumerate(seen) if len(subject.captions) >= 5][::5][:800]
    return chosen, (embeddings @ embeddings[chosen].T > TWIN).any(1)


def term_vectors(lexicon: Lexicon, looker: Looker, base: Path | None) -> torch.Tensor:
    if base:
        return load_tensors(base / "terms.safetensors")["term_vectors"]
    prompts = [f"a photo of {word}" for word in lexicon.words[: lexicon.term_count]]
    words = torch.from_numpy(looker.texts(prompts))
    return F.normalize(words - words.mean(0), dim=-1)


def gist_space(
    embeddings: torch.Tensor, words: torch.Tensor, base: Path | None
) -> tuple[torch.Tensor, torch.Tensor]:
    """-> the embeddings' centre, and the map from centred ones to gists"""
    if base:
        known = load_tensors(base / "narrator.safetensors")
        return known["centre"], known["to_gist"]
    centred = F.normalize(embeddings - embeddings.mean(0), dim=-1)
    # The words' own axes keep what no training photo shows.
    axes = principal_axes(
        torch.cat([centred / len(centred) ** 0.5, 0.5 * words / len(words) ** 0.5]), GIST_WIDTH
    )
    return embeddings.mean(0), axes / (centred @ axes).std().clamp(min=1e-2)


def prepare(
    corpus: Corpus, looker: Looker, out: Path, base: Path | None
) -> tuple[Lessons, list[Subject]]:
    """Writes a lexicon and graph heads to `out`: new ones, or those of the weights in `base`.

    Also gives the photos that are held out.
    """
    corpus.subjects += peer_subjects(corpus.unlabelled, looker)
    for tale in corpus.tales:
        tale.sentences = list(map(sentences.as_we, tale.sentences))
    clips = [s for s in corpus.subjects if s.file and s.voice == "clip"]
    photos = [s for s in corpus.subjects if s.file and s.voice != "clip"]
    if not photos:
        raise ScenetaleError("the training data holds no photo")
    glimpses = looker.photos([s.file for s in photos if s.file])
    parsed = parse_all(corpus.texts(), looker.work)
    descriptions = [parsed[text] for subject in corpus.subjects for text in subject.captions]
    if base:
        lexicon = Lexicon.load(base).model_copy(update={"styles": ["plain", *corpus.styles]})
        shutil.copyfile(base / "graphs.safetensors", out / "graphs.safetensors")
    else:
        lexicon = build_lexicon(corpus, parsed)
        captions = [[parsed[text] for text in photo.captions] for photo in photos]
        trained = train_graph_heads(glimpses, captions, descriptions, lexicon, looker)
        save_tensors(trained.state_dict(), out / "graphs.safetensors")
    lexicon.save(out)
    heads = GraphHeads.load(out, lexicon)

    scenes = [
        clip_scene(shots, heads, lexicon)
        for shots in looker.clips([s.file for s in clips if s.file])
    ]
    scenes += photo_scenes(glimpses, heads, lexicon)
    seen, embeddings = (
        clips + photos,
        torch.from_numpy(np.stack([scene.vector for scene in scenes])),
    )
    words = term_vectors(lexicon, looker, base)
    centre, to_gist = gist_space(embeddings, words, base)
    centred = F.normalize(embeddings - centre, dim=-1)

    def gist_of(embedding: torch.Tensor) -> torch.Tensor:
        return F.normalize(embedding - centre, dim=-1) @ to_gist

    sight, footage = (
        show(scenes, lexicon, gist_of),
        show_footage(scenes[: len(clips)], lexicon, gist_of),
    )
    chosen, twins = hold_out(seen, embeddings)
    labels, scores = detections(scenes)
    graphs = (labels, (255 * scores).long(), sight.objects, sight.attributes, sight.relations)
    rows = [
        Row([], 0, False, *fields) for fields in zip(twins.tolist(), *(g.tolist() for g in graphs))
    ]
    gathering = Gathering(lexicon)
    numbers = gather_descriptions(gathering, corpus, parsed, list(zip(seen, rows)))
    stories = gather_stories(gathering, corpus, parsed, numbers)
    accents = gather_styles(gathering, corpus, parsed, descriptions)
    lessons = Lessons(
        term_vectors=in_steps(words, words.abs().amax(1, keepdim=True) / 127),
        accents=accents,
        embeddings=in_steps(centred, centred.std() / 12),
        regions=in_steps(sight.regions, REGION_STEP),
        boxes=(255 * sight.places[..., :4]).round().byte(),
        clip_appearances=footage.gist.half(),
        clip_motions=footage.motion.half(),
        clip_objects=footage.objects,
        clip_regions=in_steps(footage.regions, REGION_STEP),
        centre=centre,
        to_gist=to_gist,
        stories=fit([[number + 1 for number in story] for story in stories], STORY) - 1,
        **gathering.tensors(),
    )
    return lessons, [seen[i] for i in chosen if i >= len(clips)]


def gather_descriptions(
    gathering: Gathering, corpus: Corpus, parsed: dict[str, Parsed], seen: list[tuple[Subject, Row]]
) -> dict[int, int]:
    """-> each Subject's number, by its id"""
    lexicon, numbers, concrete = gathering.lexicon, {}, set(gathering.lexicon.concrete)
    held_out = {
        text
        for subject, row in seen
        if row.held_out and subject.voice != "clip"
        for text in subject.captions
    }
    unseen = [s for s in corpus.subjects if not s.file and held_out.isdisjoint(s.captions)]
    imagined = [
        (s, gathering.imagined_graph([parsed[text] for text in s.captions[:5]])) for s in unseen
    ]
    # Before any other row: a seen subject's number is also the place of its features.
    for subject, row in seen + imagined:
        captions = [parsed[text] for text in subject.captions]
        # The peer says about as much as two people do.
        describers = 2 if subject.voice == "peer" else min(len(captions), 6)
        bag = sentences.terms_of(captions[:: len(captions) // 7 + 1][:6], lexicon)
        row = replace(row, bag=bag, describers=describers, is_clip=subject.voice == "clip")
        numbers[id(subject)] = gathering.add(row)
    for subject, _ in seen + imagined:
        number = numbers[id(subject)]
        row = gathering.rows[number]
        for caption in (parsed[text] for text in subject.captions):
            gathering.say(caption, number, subject.voice)
            if row.held_out or row.is_clip:
                continue
            if gathering.random.random() < AUTO_ENCODED:
                gathering.say(caption, gathering.add(gathering.sentence_graph(caption)), "graph")
            if gathering.random.random() < PLAIN_FROM_TERMS:
                terms = sentences.plain_terms(caption, lexicon, concrete)
                gathering.say(caption, gathering.add(Row(given_terms=terms)), "terms")
    return numbers


def gather_stories(
    gathering: Gathering, corpus: Corpus, parsed: dict[str, Parsed], numbers: dict[int, int]
) -> list[list[int]]:
    lexicon, concrete = gathering.lexicon, set(gathering.lexicon.concrete)

    def tell(sentence: Parsed, photo: Subject) -> int:
        number = numbers.get(id(photo))
        if number is None:
            # Of a photo that nobody described, we know what its sentence names.
            bag = sentences.plain_terms(sentence, lexicon, concrete)
            number = gathering.add(replace(gathering.imagined_graph([sentence]), bag=bag))
        narrates = sentences.narrates(sentence, gathering.rows[number].bag, lexicon, concrete)
        return gathering.say(sentence, number, "story" if narrates else "aside")

    return [
        [tell(parsed[t], photo) for t, photo in zip(tale.sentences, tale.photos)]
        for tale in corpus.tales
    ]


def gather_styles(
    gathering: Gathering, corpus: Corpus, parsed: dict[str, Parsed], descriptions: list[Parsed]
) -> torch.Tensor:
    """-> accents [styles, words]"""
    lexicon, concrete = gathering.lexicon, set(gathering.lexicon.concrete)
    styles = [[parsed[text] for text in texts] for texts in corpus.styles.values()]
    counts, shares = zip(
        *(sentences.word_shares(texts, lexicon) for texts in [descriptions, *styles])
    )
    accents = torch.zeros(len(counts), len(lexicon.words))
    for style, texts in enumerate(styles, 1):
        others = torch.stack(shares[:style] + shares[style + 1 :]).amax(0)
        accents[style] = sentences.accent(counts[style], others, lexicon)
        for sentence in texts:
            if terms := sentences.plain_terms(sentence, lexicon, concrete):
                gathering.say(sentence, gathering.add(Row(given_terms=terms)), "terms", style)
    return accents
