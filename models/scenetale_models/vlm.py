"""General vision-language models: a second opinion on captions, and the peer in benchmarks."""

import base64
import io
import logging
import os
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any
from urllib.parse import urlsplit

import requests
from PIL import Image

from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings, Telling
from scenetale_core.photo import open_photo
from scenetale_core.records import Noun, Record
from scenetale_core.second_opinion import SecondOpinion
from scenetale_models.hardware import choose_device, count_threads
from scenetale_models.vlm_reply import to_sentence

PEER = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
PROMPT = "Provide a one-sentence caption for the provided image."
BATCH = 16

log = logging.getLogger("scenetale")


class HubVlm:
    """A model that runs in this process. With the defaults, the peer at its fastest."""

    side = 512
    most_tokens = 64

    def __init__(self, name: str = PEER, settings: ModelSettings = ModelSettings()) -> None:
        import torch
        from transformers import AutoModelForImageTextToText, AutoProcessor

        device = choose_device(settings)
        torch.set_num_threads(count_threads(settings))
        # Without instructions for it, bfloat16 is far slower than float32.
        fast_half = device == "cuda" or torch.ops.mkldnn._is_mkldnn_bf16_supported()
        try:
            self.processor = AutoProcessor.from_pretrained(name, trust_remote_code=False)
            model = AutoModelForImageTextToText.from_pretrained(
                name, dtype=torch.bfloat16 if fast_half else torch.float32, trust_remote_code=False
            )
        except ImportError as error:
            raise ScenetaleError(f"vlm: {name} needs `pip install scenetale[vlm]`") from error
        except (OSError, ValueError) as error:
            raise ScenetaleError(f"vlm: cannot load {name}: {_first_line(error)}") from error
        self.model = model.to(device).eval()
        self.processor.tokenizer.padding_side = "left"
        self.sizing = {}
        if hasattr(self.processor.image_processor, "do_image_splitting"):
            self.sizing = {"do_image_splitting": False, "size": {"longest_edge": self.side}}

    def caption(self, images: Sequence[Image.Image], prompt: str = PROMPT) -> list[str | None]:
        """One plain sentence an RGB image, or None where the reply held none."""
        singles = [[image] for image in images]
        batches = (singles[start : start + BATCH] for start in range(0, len(images), BATCH))
        return [sentence for batch in batches for sentence in self.generate(batch, prompt)]

    def generate(self, groups: Sequence[Sequence[Image.Image]], prompt: str) -> list[str | None]:
        """One batch: a sentence for each group of images, all of one size."""
        content = [*[{"type": "image"}] * len(groups[0]), {"type": "text", "text": prompt}]
        chat = [{"role": "user", "content": content}]
        inputs = self.processor(
            text=[self.processor.apply_chat_template(chat, add_generation_prompt=True)]
            * len(groups),
            images=groups,
            return_tensors="pt",
            padding=True,
            **self.sizing,
        ).to(self.model.device, self.model.dtype)
        output = self.model.generate(**inputs, max_new_tokens=self.most_tokens, do_sample=False)
        replies = output[:, inputs["input_ids"].shape[1] :].tolist()
        ends = set(self.processor.tokenizer.all_special_ids)
        return [
            to_sentence(
                self.processor.decode(tokens, skip_special_tokens=True),
                finished=len(tokens) < self.most_tokens or tokens[-1] in ends,
            )
            for tokens in replies
        ]


class ServedVlm:
    """A model behind an OpenAI-compatible server, such as vLLM or Ollama."""

    side = 768
    most_tokens = 1024  # Room for a model that thinks first.
    at_once = 4
    timeout = (10.0, 300.0)
    pause = 60.0
    """Seconds without requests after one goes unanswered, so that a dead server stalls no job."""

    def __init__(self, name: str, url: str) -> None:
        self.name = name
        self.url = url.rstrip("/").removesuffix("/chat/completions")
        self.url += "/chat/completions" if urlsplit(self.url).path else "/v1/chat/completions"
        self._silent_until = 0.0
        self._reported: set[str] = set()

    def caption(self, images: Sequence[Image.Image], prompt: str = PROMPT) -> list[str | None]:
        with ThreadPoolExecutor(self.at_once) as pool:
            return list(pool.map(lambda image: self._ask(image, prompt), images))

    def _ask(self, image: Image.Image, prompt: str) -> str | None:
        if time.monotonic() < self._silent_until:
            return None
        try:
            response = self._post(image, prompt)
            if response.status_code == 200:
                choice = response.json()["choices"][0]
                finished = choice.get("finish_reason") != "length"
                return to_sentence(choice["message"]["content"] or "", finished)
            cause = f"answered {response.status_code} {response.reason}"
        except (requests.ConnectionError, requests.Timeout):
            self._silent_until = time.monotonic() + self.pause
            cause = "does not answer"
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            cause = "gave something other than a chat completion"
        if cause not in self._reported:
            self._reported.add(cause)
            log.warning("vlm: the server %s for %s; keeping our own caption", cause, self.name)
        return None

    def _post(self, image: Image.Image, prompt: str) -> requests.Response:
        jpeg = io.BytesIO()
        image.save(jpeg, "JPEG", quality=90)
        picture = f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
        content: list[Any] = [
            {"type": "image_url", "image_url": {"url": picture}},
            {"type": "text", "text": prompt},
        ]
        key = os.environ.get("SCENETALE_VLM_KEY", "").strip()
        with requests.Session() as session:
            # Neither a proxy nor a redirect may take photos off a machine that they were meant for.
            host = urlsplit(self.url).hostname or ""
            session.trust_env = not re.fullmatch(r"localhost|127[\d.]+|::1|0\.0\.0\.0", host)
            return session.post(
                self.url,
                json={
                    "model": self.name,
                    "messages": [{"role": "user", "content": content}],
                    "temperature": 0,
                    "max_tokens": self.most_tokens,
                },
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=self.timeout,
                allow_redirects=False,
            )


class Reviewer:
    """Has the model that the user names rewrite captions. With none named, it does nothing."""

    def __init__(self, opinion: SecondOpinion, settings: ModelSettings = ModelSettings()) -> None:
        self.opinion = opinion
        self.model: HubVlm | ServedVlm | None = None
        if opinion.vlm and opinion.vlm_url:
            self.model = ServedVlm(opinion.vlm, opinion.vlm_url)
        elif opinion.vlm:
            self.model = HubVlm(opinion.vlm, settings)

    def review(
        self,
        records: Sequence[Record],
        read: Callable[[str], bytes | IO[bytes]],
        telling: Telling = Telling(),
    ) -> list[Record]:
        """The records, some with new captions. Whatever fails keeps the caption that it had.

        `read` gives a file's content from its uri, and is called only for photos that are sent.
        """
        reviewed = list(records)
        doubted = [place for place, record in enumerate(records) if self._doubts(record)]
        for start in range(0, len(doubted), BATCH):
            places = doubted[start : start + BATCH]
            uris = {place: records[place].uri for place in places}
            for place, sentence in self._ask(uris, read, _prompt(telling)).items():
                reviewed[place] = _rewritten(records[place], sentence, self.opinion.vlm)
        return reviewed

    def _doubts(self, record: Record) -> bool:
        if not self.model or not record.scene or record.scene.kind == "blank" or record.segments:
            return False
        below = self.opinion.vlm_below
        # Only our own captions have a confidence; a person's is never rewritten.
        return record.confidence is not None and (below is None or record.confidence < below)

    def _ask(
        self, uris: dict[int, str], read: Callable[[str], bytes | IO[bytes]], prompt: str
    ) -> dict[int, str]:
        assert self.model
        images = {}
        for place, uri in uris.items():
            try:
                images[place] = open_photo(read(uri), self.model.side)
            except (OSError, ScenetaleError) as error:
                log.warning("vlm: cannot read %s again (%s); keeping our own caption", uri, error)
        try:
            sentences = self.model.caption(list(images.values()), prompt)
        except Exception as error:  # Any model of the hub may run here, and fail in any way.
            log.warning("vlm: %s; keeping our own captions", _first_line(error))
            return {}
        return {place: sentence for place, sentence in zip(images, sentences) if sentence}


def _prompt(telling: Telling) -> str:
    wishes = [PROMPT]
    if telling.style != "plain":
        wishes.append(f"Write it in a {telling.style} style, and insult nobody.")
    if telling.objects:
        wishes.append("Name many things." if telling.objects > 0 else "Name only the main subject.")
    if telling.attributes:
        wishes.append(f"Use {'many' if telling.attributes > 0 else 'few'} adjectives.")
    return " ".join(wishes)


def _rewritten(record: Record, sentence: str, model: str | None) -> Record:
    """Nouns that both captions use keep their boxes."""
    boxes = {noun.word.lower(): noun.object for noun in record.nouns}
    nouns = [
        Noun(word=word[0], start=word.start(), end=word.end(), object=boxes[word[0].lower()])
        for word in re.finditer(r"\w+", sentence)
        if word[0].lower() in boxes
    ]
    return record.model_copy(
        update={"caption": sentence, "written_by": model, "confidence": None, "nouns": nouns}
    )


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
