"""A torch network behind the same interface as a model file: uint8 photos in, probabilities out."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bridgeseg.records import Rgb
from bridgeseg.segment import ModelCard, Segmenter
from bridgeseg.segment.passes import Model

MEAN, SPREAD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)  # ImageNet's, in grey levels.


class Normalise(nn.Module):
    """uint8 (N, H, W, 3) to normalised float (N, 3, H, W), channels last in memory."""

    def __init__(self) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.tensor(MEAN).view(3, 1, 1))
        self.gain = nn.Buffer(1 / torch.tensor(SPREAD).view(3, 1, 1))

    def forward(self, photos: Tensor) -> Tensor:
        return (photos.permute(0, 3, 1, 2).float() - self.mean) * self.gain


class Predictor(nn.Module):
    """uint8 (N, H, W, 3) to one probability for each of the card's channels, (N, channels, H, W)."""

    def __init__(self, net: nn.Module, exclusive: bool) -> None:
        super().__init__()
        self.normalise, self.net, self.exclusive = Normalise().to(next(net.parameters()).device), net, exclusive
        self.eval()

    def forward(self, photos: Tensor) -> Tensor:
        logits = self.net(self.normalise(photos)).float()
        return logits.softmax(1)[:, 1:] if self.exclusive else logits.sigmoid()

    @torch.no_grad()
    def run(self, rgb: Rgb) -> NDArray[np.float32]:
        return self(torch.tensor(rgb, device=self.normalise.mean.device)[None])[0].contiguous().cpu().numpy()


def segmenter_of(net: nn.Module, card: ModelCard) -> Segmenter:
    """Return the Segmenter that this network's model file would give, on the network's own device."""
    return Segmenter([Model(card, Predictor(net, card.exclusive).run)])
