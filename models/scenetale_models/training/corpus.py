"""Reads training data: a folder of JSON Lines files (see docs/training.md), or COCO's format."""

import gzip
import json
import random
import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from scenetale_core.errors import ScenetaleError
from scenetale_models.wordlists import CLASS_NAMES

CAPTIONS_OF_A_TEXT_CLIP = 12
WELL_COVERED = {name for number, name in CLASS_NAMES.items() if number < 20}
"""The classes of coco40k. A photo without a caption is only worth a look if it shows others."""
HELD_OUT_EVERY = 8
"""One styled sentence in this many is never trained on, so that it can judge the styles."""


@dataclass
class Subject:
    """Something that was described: a photo or a clip, whose file may be missing."""

    captions: list[str]
    file: Path | None = None
    voice: str = "people"


@dataclass
class Tale:
    sentences: list[str]
    photos: list[Subject]


@dataclass
class Corpus:
    subjects: list[Subject] = field(default_factory=list)
    tales: list[Tale] = field(default_factory=list)
    styles: dict[str, list[str]] = field(default_factory=dict)
    held_out_styles: dict[str, list[str]] = field(default_factory=dict)
    frames: dict[str, list[str]] = field(default_factory=dict)
    unlabelled: list[Path] = field(default_factory=list)

    def texts(self) -> list[str]:
        groups = [s.captions for s in self.subjects] + [tale.sentences for tale in self.tales]
        return [text for group in [*groups, *self.styles.values()] for text in group]


def read_lines(path: Path) -> list[dict]:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
            return [json.loads(line) for line in lines if line.strip()]
    except (OSError, ValueError) as error:
        raise ScenetaleError(f"cannot read {path} as JSON Lines: {error}") from error


def read_coco(annotations: Path, images: Path) -> list[Subject]:
    try:
        data = json.loads(annotations.read_bytes())
        captions = defaultdict(list)
        for annotation in data["annotations"]:
            captions[annotation["image_id"]].append(annotation["caption"])
        photos = [Subject(captions[i["id"]], images / i["file_name"]) for i in data["images"]]
    except (ValueError, KeyError, TypeError) as error:
        raise ScenetaleError(f"{annotations} is not in COCO's caption format: {error!r}") from error
    return [photo for photo in photos if photo.captions]


def split_prose(text: str) -> list[str]:
    """The sentences of a list or of running prose, and the clauses of long ones."""
    lines = [line.strip() for line in text.splitlines()]
    wrapped = sum(
        line[:1].islower() and len(before) > 55 and before[-1] not in ".!?"
        for before, line in pairwise(lines)
    )
    listed = wrapped < len(lines) / 10 or not any(map(str.isupper, text))
    passages = lines if listed else re.split(r"\n\s*\n", "\n".join(lines))
    breaks = r"(?<!\bMr)(?<!\bMrs)[.!?;]+(?:\s+|$|(?=[\"”’]))|--|—|, (?:and|but) (?=the |a |there )"
    parts = (" ".join(part.split()) for passage in passages for part in re.split(breaks, passage))
    return [part for part in parts if part.count(" ") >= 2]


def read_corpus(folder: Path, media: Path | None, most_photos: int | None = None) -> Corpus:
    """Every file of the folder is optional. Without `media`, photos and clips count as text."""

    def rows(name: str) -> list[dict]:
        return [row for path in sorted(folder.glob(f"{name}.jsonl*")) for row in read_lines(path)]

    def file(collection: str, name: str) -> Path | None:
        return media / collection / name if media else None

    corpus = Corpus()
    corpus.subjects += [
        Subject(row["captions"], file("coco_extra", row["file"]))
        for row in rows("coco_extra")
        if row["captions"] or (media and all(box[0] not in WELL_COVERED for box in row["boxes"]))
    ]
    corpus.subjects += [
        Subject(row["captions"], file("coco40k", row["file"]) if wanted else None)
        for number, row in enumerate(rows("coco40k"))
        for wanted in [most_photos is None or number < most_photos or len(row["captions"]) > 1]
    ]
    corpus.subjects += [Subject(row["captions"]) for row in rows("coco_text")]
    corpus.subjects += [
        Subject(row["captions"], file("msrvtt", row["file"]), "clip")
        for row in rows("msrvtt_clips")
    ]
    shuffler = random.Random(0)
    for row in rows("msrvtt_text"):
        count = min(CAPTIONS_OF_A_TEXT_CLIP, len(row["captions"]))
        corpus.subjects.append(Subject(shuffler.sample(row["captions"], count), voice="clip"))

    album_photos: dict[tuple[str, ...], Subject] = {}

    def described(descriptions: list[str]) -> Subject:
        return album_photos.setdefault(tuple(descriptions), Subject(descriptions, voice="album"))

    for row in rows("vist_stories"):
        corpus.tales.append(Tale(row["sentences"], list(map(described, row["descriptions"]))))
    for row in rows("vist_pairs"):
        corpus.tales.append(Tale([row["sentence"]], [described([row["description"]])]))
    corpus.subjects += [photo for photo in album_photos.values() if photo.captions]

    styled = defaultdict(list)
    for row in rows("flickrstyle"):
        for style, text in row.items():
            styled[style].append(text)
    for row in rows("senticap"):
        styled[row["sentiment"]].append(row["text"])
    for path in sorted(folder.glob("novels/*.txt")):
        prose = split_prose(path.read_text(encoding="utf-8-sig"))
        styled["literary"] += [part for part in prose if not re.search('["“”‘_]', part)]
    for style, texts in styled.items():
        held_out = set(texts[::HELD_OUT_EVERY])
        corpus.held_out_styles[style] = sorted(held_out)
        corpus.styles[style] = [text for text in texts if text not in held_out]

    for path in folder.glob("framenet_verbs.json"):
        corpus.frames = json.loads(path.read_bytes())
    for path in folder.glob("flickr8k_unlabelled.txt") if media else []:
        names = path.read_text(encoding="utf-8").split()
        random.Random(0).shuffle(names)
        corpus.unlabelled = [found for name in names if (found := file("flickr8k", name))]
    return corpus
