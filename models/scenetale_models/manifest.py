"""What a folder of weights holds. Reading it loads no model."""

from pathlib import Path

from pydantic import BaseModel

from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings, OptionError, Telling

SHIPPED = Path(__file__).parent / "weights"


class Manifest(BaseModel):
    encoder: str
    """A version: it changes whenever the weights do."""
    decoder: str
    styles: list[str]
    earlier_encoders: list[str] = []
    """Versions with the same graph heads, whose scenes the decoder still tells."""

    @property
    def tellable(self) -> list[str]:
        return [self.encoder, *self.earlier_encoders]

    def check(self, telling: Telling) -> None:
        if telling.style not in self.styles:
            raise OptionError(f"style: {telling.style!r} is not one of {', '.join(self.styles)}")


def weights_folder(settings: ModelSettings) -> Path:
    folder = settings.weights or SHIPPED
    if not (folder / "manifest.json").is_file():
        raise ScenetaleError(f"weights: {folder} was not written by `scenetale train`")
    return folder


def read_manifest(settings: ModelSettings = ModelSettings()) -> Manifest:
    return Manifest.model_validate_json((weights_folder(settings) / "manifest.json").read_bytes())
