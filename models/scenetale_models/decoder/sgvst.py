"""SGVST (Wang et al. 2020): what each photo of an album takes from the others."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import weight_norm
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


class TCN(nn.Module):
    """Causal, dilated, residual, weight-normalised convolutions. [A, N, d] -> [A, N, d]"""

    def __init__(self, width: int, dilations: tuple[int, ...] = (1, 2)) -> None:
        super().__init__()
        self.dilations = dilations
        self.layers = nn.ModuleList(
            weight_norm(nn.Conv1d(width, width, 2, dilation=dilation)) for dilation in dilations
        )

    def forward(self, photos: Tensor) -> Tensor:
        x = photos.transpose(1, 2)
        for layer, dilation in zip(self.layers, self.dilations):
            x = x + F.dropout(layer(F.pad(x, (dilation, 0))).relu(), 0.2, self.training)
        return x.transpose(1, 2)


class AlbumContext(nn.Module):
    """A TCN over the photos' pooled graphs, and a bi-GRU over their whole-photo features.

    graphs and wholes [A, N, d], sizes [A] on the CPU -> two tokens a photo [A, N, 2, d].
    """

    def __init__(self, width: int, tcn: bool) -> None:
        super().__init__()
        self.tcn = TCN(width) if tcn else nn.Identity()
        self.gru = nn.GRU(width, width // 2, batch_first=True, bidirectional=True)

    def forward(self, graphs: Tensor, wholes: Tensor, sizes: Tensor) -> Tensor:
        packed = pack_padded_sequence(wholes.float(), sizes, batch_first=True, enforce_sorted=False)
        with torch.autocast(wholes.device.type, enabled=False):
            states = self.gru(packed)[0]
        states, _ = pad_packed_sequence(states, batch_first=True, total_length=wholes.shape[1])
        return torch.stack([self.tcn(graphs).float(), states], 2)
