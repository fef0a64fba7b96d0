"""Adds a style from plain text. Only the style's own tokens and its new words are trained."""

import re
import shutil
from collections import Counter
from pathlib import Path

import torch
from charset_normalizer import from_path
from torch import Tensor

from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings
from scenetale_models.decoder.narrator import LONGEST, Narrator
from scenetale_models.decoder.showing import frame_table
from scenetale_models.decoder.sight import TERMS, VOICES, blind, fit
from scenetale_models.hardware import choose_device
from scenetale_models.lexicon import Lexicon
from scenetale_models.manifest import weights_folder
from scenetale_models.training import sentences
from scenetale_models.training.batches import Batch, with_given_terms
from scenetale_models.training.corpus import split_prose
from scenetale_models.training.learning import write_manifest
from scenetale_models.training.narration import narration_loss
from scenetale_models.training.optimising import optimise
from scenetale_models.training.parsing import Parsed, parse_all
from scenetale_models.training.training import require_unused
from scenetale_models.training.vocabulary import is_plain_word, proper_names

FEWEST_SENTENCES, LARGEST_TEXT = 30, 20 << 20
LEAST_USES, MOST_NEW_WORDS, BATCH, RATE = 3, 500, 32, 5e-3


def read_text(path: Path) -> list[str]:
    if not path.is_file() or path.stat().st_size > LARGEST_TEXT:
        raise ScenetaleError(f"{path} is not a file of at most {LARGEST_TEXT >> 20} MB")
    return split_prose(str(from_path(path).best() or ""))


def with_style(lexicon: Lexicon, name: str, texts: dict[str, Parsed]) -> Lexicon:
    uses, names = Counter(w for text in texts.values() for w in text.words), proper_names(texts)
    own = [
        word
        for word, count in uses.most_common()
        if count >= LEAST_USES and is_plain_word(word) and word not in names
    ]
    new = [word for word in own if word not in lexicon.ids][:MOST_NEW_WORDS]
    others = {word for words in lexicon.private.values() for word in words}
    heads = {text.noun(phrase) for text in texts.values() for phrase in range(len(text.phrases))}
    last = {text.words[-1] for text in texts.values() if text.words}
    changes = {
        "words": lexicon.words + new,
        "term_of": [*lexicon.term_of, *range(len(lexicon.words), len(lexicon.words) + len(new))],
        "nouns": lexicon.nouns + [word for word in new if word in heads],
        "endings": lexicon.endings + [word for word in new if word in last],
        "styles": [*lexicon.styles, name],
        "private": {**lexicon.private, name: new + [word for word in own if word in others]},
    }
    return Lexicon.model_validate(lexicon.model_dump() | changes)


def grown(old: Narrator, lexicon: Lexicon) -> Narrator:
    """The same narrator with room for more words and a style, in which only those can learn."""
    narrator, known = Narrator(lexicon, old.design).requires_grad_(False), old.state_dict()
    for name, tensor in narrator.state_dict().items():
        tensor[tuple(map(slice, known[name].shape))] = known[name]
    narrator.styles[-1] = narrator.styles[:-1].mean(0)
    narrator.word_bias[len(old.word_bias) :] = known["word_bias"].median()
    for name in ("spelling", "word_bias", "styles"):
        parameter, frozen = (
            narrator.get_parameter(name).requires_grad_(),
            torch.arange(len(known[name])),
        )
        parameter.register_hook(
            lambda slope, rows=frozen: slope.index_fill(0, rows.to(slope.device), 0)
        )
    return narrator


def add_style(
    out: Path, name: str, text: Path, steps: int, work: Path, settings: ModelSettings
) -> None:
    require_unused(out)
    base, device = weights_folder(settings), choose_device(settings)
    old = Lexicon.load(base)
    if name in old.styles or not re.fullmatch(r"[a-z][a-z0-9-]{0,31}", name):
        raise ScenetaleError(
            f"style: needs a short lower-case name that is not one of {', '.join(old.styles)}"
        )
    texts = parse_all(read_text(text), work)
    lexicon = with_style(old, name, texts)
    usable = [sentence for sentence in texts.values() if sentences.is_usable(sentence, lexicon)]
    if len(usable) < FEWEST_SENTENCES:
        raise ScenetaleError(
            f"{text} has {len(usable)} usable sentences (English, of 3 to {LONGEST} words, "
            f"with no names), and a style needs {FEWEST_SENTENCES}"
        )
    torch.manual_seed(0)
    narrator = grown(Narrator.load(base, old, "cpu"), lexicon)
    counts, _ = sentences.word_shares(usable, lexicon)
    narrator.accents[-1] = sentences.accent(counts, narrator.usage, lexicon)
    narrator.to(device)

    concrete, frames = set(lexicon.concrete), frame_table(lexicon).to(device)
    terms = fit([sentences.plain_terms(s, lexicon, concrete) for s in usable], TERMS).to(device)
    words = fit([[lexicon.ids[word] for word in s.words] for s in usable], LONGEST).to(device)
    in_skeleton = fit([sentence.in_skeleton() for sentence in usable], LONGEST).bool().to(device)

    def loss() -> Tensor:
        rows, sight = torch.randint(len(usable), [BATCH]), blind(BATCH, device)
        sight.voice.fill_(VOICES.index("terms"))
        sight.style.fill_(len(old.styles))
        sight, wanted = (
            with_given_terms(sight, terms[rows], frames),
            torch.ones(BATCH, dtype=torch.bool, device=device),
        )
        return narration_loss(
            narrator,
            Batch(sight, words[rows], in_skeleton[rows], wanted, rows[:0], rows[:0], None),
        )

    optimise(narrator, loss, steps, RATE, decay=0)
    out.mkdir(parents=True, exist_ok=True)
    for unchanged in ("graphs.safetensors", "terms.safetensors"):
        shutil.copyfile(base / unchanged, out / unchanged)
    lexicon.save(out)
    narrator.save(out)
    write_manifest(out, base)
