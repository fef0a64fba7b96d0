"""A whole training run, from the user's files to a folder of weights."""

import json
import shutil
from pathlib import Path

import torch

from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings
from scenetale_models.hardware import choose_device
from scenetale_models.manifest import read_manifest
from scenetale_models.training.corpus import Corpus, read_coco, read_corpus
from scenetale_models.training.learning import digest, learn
from scenetale_models.training.lessons import Lessons
from scenetale_models.training.looking import Looker
from scenetale_models.training.plan import Plan, Sources
from scenetale_models.training.preparing import prepare


def gather_corpus(sources: Sources) -> Corpus:
    if bool(sources.coco) != bool(sources.images) or not (sources.coco or sources.corpus):
        raise ScenetaleError("give --coco with --images, or --corpus with --media, or both pairs")
    for path in (sources.corpus, sources.media, sources.coco, sources.images):
        if path and not path.exists():
            raise ScenetaleError(f"{path} does not exist")
    corpus = Corpus()
    if sources.corpus:
        corpus = read_corpus(sources.corpus, sources.media, sources.most_photos)
        corpus.unlabelled = corpus.unlabelled[: sources.peer_captions]
    if sources.coco and sources.images:
        corpus.subjects += read_coco(sources.coco, sources.images)
    if missing := [s.file for s in corpus.subjects if s.file and not s.file.is_file()]:
        raise ScenetaleError(f"{len(missing)} training files are missing, such as {missing[0]}")
    return corpus


def prepare_lessons(sources: Sources, work: Path, settings: ModelSettings) -> Path:
    """-> the folder of this data's lessons, which are made unless an earlier run left them."""
    corpus = gather_corpus(sources)
    base = repr(read_manifest(settings)) if settings.weights else ""
    folder = work / f"lessons-{digest(f'{corpus!r}{base}'.encode())}"
    if not (folder / "lessons.npz").exists():
        folder.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(0)
        lessons, held_out = prepare(corpus, Looker(work, settings), folder, settings.weights)
        with (folder / "index.jsonl").open("w", encoding="utf-8") as index:
            for subject in held_out:
                row = {
                    "file": str(subject.file and subject.file.resolve()),
                    "captions": subject.captions,
                }
                print(json.dumps(row), file=index)
        lessons.save(folder / "lessons.npz")
    return folder


def train(out: Path, sources: Sources, plan: Plan, work: Path, settings: ModelSettings) -> None:
    require_unused(out)
    if not (plan.term_steps or settings.weights):
        raise ScenetaleError("--term-steps 0 keeps the term predictor of --weights; name those")
    folder = prepare_lessons(sources, work, settings)
    out.mkdir(parents=True, exist_ok=True)
    for name in ("lexicon.json", "graphs.safetensors"):
        shutil.copyfile(folder / name, out / name)
    lessons = Lessons.load(folder / "lessons.npz", choose_device(settings))
    learn(lessons, plan, folder, out, settings.weights)


def require_unused(out: Path) -> None:
    if (out / "manifest.json").exists():
        raise ScenetaleError(f"{out} already holds weights; name a new folder")
