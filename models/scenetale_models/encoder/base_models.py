"""Where the pretrained models come from: the hub, at fixed revisions, or the user's folder."""

from dataclasses import dataclass
from pathlib import Path

from scenetale_core.errors import ScenetaleError


@dataclass(frozen=True)
class BaseModel:
    repository: str
    revision: str
    files: tuple[str, ...] = ("config.json", "model.safetensors")

    def locate(self, folder: Path | None) -> Path:
        if folder:
            path = folder / self.repository.split("/")[1]
            if not (path / "model.safetensors").is_file():
                raise ScenetaleError(f"base models: {path} holds no model.safetensors")
            return path
        from huggingface_hub import hf_hub_download

        try:
            # At a fixed revision, a file that is cached already costs no request.
            paths = [
                hf_hub_download(self.repository, f, revision=self.revision) for f in self.files
            ]
            return Path(paths[0]).parent
        except OSError as error:
            raise ScenetaleError(
                f"cannot download {self.repository} ({type(error).__name__}); "
                "without a network, name a folder that holds it with --base-models"
            ) from error


SIGLIP = BaseModel(
    "google/siglip-base-patch16-224",
    "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    (*BaseModel.files, "tokenizer.json"),
)
DETR = BaseModel("facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b")
SIGLIP_SIDE, GRID, WIDTH, TEXT_TOKENS = 224, 14, 768, 64
