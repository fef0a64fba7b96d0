"""Trains the term predictor and the narrator from Lessons. Needs no pixels and no base model."""

import hashlib
import shutil
from pathlib import Path

import torch
from torch.nn import functional as F

from scenetale_core.options import ModelSettings
from scenetale_models.checkpoint import load_tensors, save_tensors
from scenetale_models.decoder.narrator import Design, Narrator
from scenetale_models.encoder.terms import TermPredictor
from scenetale_models.lexicon import PAD, Lexicon
from scenetale_models.manifest import Manifest, read_manifest
from scenetale_models.training.batches import Batches
from scenetale_models.training.imagining import Imagination
from scenetale_models.training.lessons import Lessons
from scenetale_models.training.narration import Teacher, narration_loss, text_only
from scenetale_models.training.optimising import optimise, principal_axes
from scenetale_models.training.plan import Plan
from scenetale_models.training.term_predictor import lend_descriptions, train_term_predictor

RATE, DECAY = 3e-3, 0.05


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:10]


def write_manifest(out: Path, base: Path | None) -> None:
    """`base` holds the weights whose graph heads these have kept."""

    def version(*names: str) -> str:
        return digest(*((out / f"{name}.safetensors").read_bytes() for name in names))

    encoder = version("graphs", "terms")
    tellable = read_manifest(ModelSettings(weights=base)).tellable if base else []
    manifest = Manifest(
        encoder=encoder,
        decoder=version("narrator"),
        styles=Lexicon.load(out).styles,
        earlier_encoders=[earlier for earlier in tellable if earlier != encoder],
    )
    (out / "manifest.json").write_text(manifest.model_dump_json(indent=1), encoding="utf-8")


def new_narrator(lessons: Lessons, lexicon: Lexicon, design: Design) -> Narrator:
    narrator = Narrator(lexicon, design).to(lessons.words.device)
    vectors = F.normalize(lessons.term_vectors.float(), dim=-1)
    meanings = vectors @ principal_axes(vectors, narrator.meanings.shape[1])
    meanings = F.pad(meanings / meanings.std(), (0, 0, 0, len(lexicon.words) - len(meanings)))
    meanings[PAD] = 0
    narrator.meanings.copy_(meanings[lexicon.term_of])
    narrator.centre.copy_(lessons.centre)
    narrator.to_gist.copy_(lessons.to_gist)
    narrator.accents.copy_(lessons.accents)
    uses = torch.bincount(lessons.words.flatten(), minlength=len(lexicon.words)) + 1
    uses[PAD] = 1
    dressing = torch.bincount(lessons.words[~lessons.in_skeleton], minlength=len(uses))
    narrator.attributive.copy_((dressing / uses).clamp(max=1))
    narrator.usage.copy_(uses / uses.sum())
    narrator.word_bias.data.copy_(narrator.usage.log() / 2)
    return narrator


def inherit(narrator: Narrator, lexicon: Lexicon, base: Path) -> None:
    """Goes on from the narrator in `base`, if that has the same design and styles."""
    theirs = Lexicon.load(base)
    earlier = Narrator.load(base, theirs, "cpu")
    design = earlier.design.model_copy(update={"dropout": narrator.design.dropout})
    if design == narrator.design and theirs.styles == lexicon.styles:
        learned = dict(earlier.named_parameters(), meanings=earlier.meanings)
        narrator.load_state_dict(learned, strict=False)


def term_weights(
    lessons: Lessons, imagination: Imagination, plan: Plan, work: Path, base: Path | None
) -> Path:
    if base and not plan.term_steps:
        return base / "terms.safetensors"
    path = work / f"terms-{plan.term_steps}-{plan.seed}.safetensors"
    if not path.exists():
        save_tensors(train_term_predictor(lessons, imagination, plan.term_steps).state_dict(), path)
    return path


def learn(lessons: Lessons, plan: Plan, work: Path, out: Path, base: Path | None) -> None:
    """`out` holds the lexicon and the graph heads already; `work` is for these lessons alone."""
    torch.manual_seed(plan.seed)
    lexicon, imagination = Lexicon.load(out), Imagination(lessons)
    lend_descriptions(lessons, imagination)
    shutil.copyfile(term_weights(lessons, imagination, plan, work, base), out / "terms.safetensors")
    predictor = TermPredictor(len(lessons.term_vectors)).to(lessons.bags.device)
    predictor.load_state_dict(load_tensors(out / "terms.safetensors"))
    batches = Batches(lessons, lexicon, imagination, predictor)
    shape = {"width": plan.width, "readers": plan.layers // 2, "writers": plan.layers}
    switches = {name: False for name in plan.without if name != "trl"}
    design = Design.model_validate({**shape, "dropout": plan.dropout, "org": plan.org, **switches})
    run = digest(plan.model_dump_json().encode())

    teacher = None
    if "trl" not in plan.without:
        small = Design(width=128, readers=0, writers=1, skeleton=design.skeleton)
        small.gcn = small.mgcn = small.dictionary = False
        model = new_narrator(lessons, lexicon, small)
        optimise(
            model,
            lambda: narration_loss(model, text_only(batches.draw(plan.batch))),
            plan.steps // 8 + 1,
            2 * RATE,
            state=work / f"teacher-{run}.pt",
        )
        teacher = Teacher(model, plan.trl_top_k, plan.trl_temperature, plan.trl_lambda)

    narrator = new_narrator(lessons, lexicon, design)
    if base:
        inherit(narrator, lexicon, base)

    def check() -> str:
        if not len(batches.held_out):
            return ""
        held_out = batches.of_sentences(batches.held_out, shaken=False)
        return f"held out {narration_loss(narrator, held_out):.3f}"

    optimise(
        narrator,
        lambda: narration_loss(narrator, batches.draw(plan.batch), teacher),
        plan.steps,
        RATE,
        DECAY,
        check,
        work / f"narrator-{run}.pt",
    )
    narrator.save(out)
    write_manifest(out, base)
