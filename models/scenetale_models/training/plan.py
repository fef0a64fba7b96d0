"""The options of training."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from scenetale_core.options import Options

Mechanism = Literal["gcn", "mgcn", "dictionary", "skeleton", "tcn", "trl"]


class Sources(Options):
    corpus: Path | None = Field(None, description="A folder of training text, as in the docs.")
    media: Path | None = Field(None, description="The folder of the corpus's photos and clips.")
    coco: Path | None = Field(None, description="A file of captions in COCO's format.")
    images: Path | None = Field(None, description="The folder of that file's photos.")
    most_photos: int = Field(8_000, ge=0, description="Of coco40k; the rest count as text.")
    peer_captions: int = Field(448, ge=0, description="Unlabelled photos for the peer to caption.")


class NewStyle(Options):
    style: str | None = Field(None, description="The name of a style to add to the weights.")
    text: Path | None = Field(None, description="Plain text in that style: a list, or prose.")
    style_steps: int = Field(200, ge=1, description="Of training it.")


class Plan(Options):
    steps: int = Field(2_400, ge=1, description="Of the narrator.")
    batch: int = Field(128, ge=8, description="Sentences in a step.")
    term_steps: int = Field(1_200, ge=0, description="Of the term predictor; 0 keeps --weights'.")
    width: int = Field(256, ge=64, multiple_of=64, description="Of the narrator.")
    layers: int = Field(3, ge=1, description="That write; half as many read.")
    dropout: float = Field(0.0, ge=0, lt=1, description="Worth 0.1 in a run of many epochs.")
    without: list[Mechanism] = Field([], description="A mechanism to leave out, for an ablation.")
    org: Literal["partial", "complete", "none"] = Field("complete", description="P-ORG or C-ORG.")
    trl_top_k: int = Field(10, ge=1, description="How many of the teacher's words count.")
    trl_temperature: float = Field(1.5, gt=0, description="Softens the teacher's words.")
    trl_lambda: float = Field(0.05, ge=0, le=1, description="The teacher's share of the loss.")
    seed: int = Field(0, description="Of every random draw.")
