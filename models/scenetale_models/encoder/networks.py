"""The frozen base networks, reshaped to take bytes and give only what a scene needs."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import DetrForObjectDetection, SiglipTextModel, SiglipVisionModel, logging

from scenetale_core.pixels import SIDE
from scenetale_models.encoder.base_models import DETR, SIGLIP, SIGLIP_SIDE


def resized(pixels: Tensor, side: int) -> Tensor:
    """`to_pixels` for a batch [B, H, W, 3] on a GPU."""
    image = pixels.permute(0, 3, 1, 2).float()
    image = F.interpolate(image, (side, side), mode="bicubic", antialias=True)
    return image.round().clamp(0, 255).byte().permute(0, 2, 3, 1)


class DetectorNetwork(nn.Module):
    """DETR (Carion et al. 2020).

    uint8 pixels [B, SIDE, SIDE, 3] -> class chances [B, 100, 92], centre-size boxes [B, 100, 4].
    """

    mean: Tensor
    spread: Tensor
    places: Tensor

    def __init__(self, detr: DetrForObjectDetection) -> None:
        super().__init__()
        self.detr = detr
        self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.register_buffer("spread", 255 * torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))
        # Made here: bf16 cannot count exactly, and a CUDA graph must not read another's cache.
        grid = torch.Size([1, 1, SIDE // 32, SIDE // 32])
        places = detr.model.position_embedding(grid, "cpu", torch.float32)
        self.register_buffer("places", places.flatten(2).transpose(1, 2))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        parts = self.detr.model
        # Channels first: ONNX Runtime is slow to broadcast over a last axis of three.
        image = (pixels.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) / self.spread
        grid = parts.input_projection(parts.backbone.model(image)[-1])
        memory = parts.encoder(
            inputs_embeds=grid.flatten(2).transpose(1, 2), spatial_position_embeddings=self.places
        ).last_hidden_state
        queries = parts.query_position_embeddings.weight.expand(pixels.shape[0], -1, -1)
        found = parts.decoder(
            inputs_embeds=torch.zeros_like(queries),
            spatial_position_embeddings=self.places,
            object_queries_position_embeddings=queries,
            encoder_hidden_states=memory,
        ).last_hidden_state
        classes = self.detr.class_labels_classifier(found).float().softmax(-1)
        return classes, self.detr.bbox_predictor(found).float().sigmoid()


class VisionNetwork(nn.Module):
    """SigLIP's image tower (Zhai et al. 2023), pooled once for each region.

    Its own pooling head, held to a region's patches, puts that region in the space of texts.
    uint8 pixels [B, H, W, 3], log coverage [B, R, 196] -> unit embeddings [B, R, 768].
    """

    def __init__(self, siglip: SiglipVisionModel) -> None:
        super().__init__()
        self.tower = siglip
        attention = siglip.head.attention
        heads, width = attention.num_heads, attention.embed_dim
        to_query, to_key, to_value = attention.in_proj_weight.detach().chunk(3)
        query_bias, _, value_bias = attention.in_proj_bias.detach().chunk(3)
        # The one query never changes, so it folds into the keys' weights.
        query = F.linear(siglip.head.probe.detach(), to_query, query_bias).view(heads, -1, 1)
        probe = (query * to_key.view(heads, -1, width)).sum(1) / (width / heads) ** 0.5
        self.probe = nn.Parameter(probe)
        self.to_value = nn.Parameter(to_value.view(heads, -1, width).transpose(1, 2).contiguous())
        self.value_bias = nn.Parameter(value_bias.clone())

    def forward(self, pixels: Tensor, coverage: Tensor) -> Tensor:
        tower, head = self.tower, self.tower.head
        if pixels.shape[1] != SIGLIP_SIDE:
            pixels = resized(pixels, SIGLIP_SIDE)
        image = (pixels.to(self.probe.dtype) / 127.5 - 1).permute(0, 3, 1, 2)
        patches = tower.post_layernorm(tower.encoder(tower.embeddings(image)).last_hidden_state)
        scores = (patches @ self.probe.T).transpose(1, 2)[:, :, None] + coverage[:, None]
        pooled = scores.softmax(-1).to(patches.dtype) @ patches[:, None] @ self.to_value
        pooled = head.attention.out_proj(pooled.transpose(1, 2).flatten(2) + self.value_bias)
        return F.normalize((pooled + head.mlp(head.layernorm(pooled))).float(), dim=-1)


class TextNetwork(nn.Module):
    """SigLIP's text tower. Padded tokens [B, 64] -> unit embeddings [B, 768]."""

    def __init__(self, siglip: SiglipTextModel) -> None:
        super().__init__()
        self.tower = siglip

    def forward(self, tokens: Tensor) -> Tensor:
        states = self.tower.encoder(self.tower.embeddings(tokens)).last_hidden_state
        last = self.tower.final_layer_norm(states[:, -1])
        return F.normalize(self.tower.head(last).float(), dim=-1)


def load_network(name: str, folder: Path | None, attention: str = "sdpa") -> nn.Module:
    base, pretrained, network = {
        "detector": (DETR, DetrForObjectDetection, DetectorNetwork),
        "vision": (SIGLIP, SiglipVisionModel, VisionNetwork),
        "text": (SIGLIP, SiglipTextModel, TextNetwork),
    }[name]
    # Loading one tower of two lists every weight of the other.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    model = pretrained.from_pretrained(base.locate(folder), attn_implementation=attention)
    return network(model).eval().requires_grad_(False)
