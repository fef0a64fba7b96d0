from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from scenetale_core.options import ModelSettings
from scenetale_models.encoder.base_models import SIGLIP, TEXT_TOKENS
from scenetale_models.encoder.runtime import open_network


class TextEncoder:
    """Puts texts in the space of scenes' embeddings."""

    def __init__(self, settings: ModelSettings = ModelSettings()) -> None:
        self.network = open_network("text", settings)
        self.tokenizer = Tokenizer.from_file(
            str(SIGLIP.locate(settings.base_models) / "tokenizer.json")
        )
        self.tokenizer.enable_truncation(TEXT_TOKENS)
        self.tokenizer.enable_padding(length=TEXT_TOKENS, pad_id=1)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """-> unit vectors [len(texts), 768]"""
        tokens = [encoding.ids for encoding in self.tokenizer.encode_batch(list(texts))]
        return self.network(np.array(tokens, np.int64))[0]
