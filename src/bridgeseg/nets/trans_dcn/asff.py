"""Adaptive spatial feature fusion (section 3.4.2)."""

import torch
from torch import Tensor, nn

from bridgeseg.nets.layers import conv_norm, enlarge, he_conv
from bridgeseg.nets.trans_dcn.norms import SharedConvNorm

SCORE_WIDTH = 16


class ASFF(nn.Module):
    """Eq. 10: each pixel takes its own blend of the first three stages. [64@128, 128@64, 320@32] to 128@128."""

    def __init__(self, widths: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.align = nn.ModuleList(
            nn.Identity() if inputs == width else conv_norm(inputs, width, 1, nn.LeakyReLU, bias=True)
            for inputs in widths
        )
        self.score = SharedConvNorm(width, SCORE_WIDTH, uses=3, bias=True)
        self.weights = nn.Sequential(he_conv(3 * SCORE_WIDTH, 3), nn.Softmax(1))
        self.blend = conv_norm(width, width, 3, nn.LeakyReLU, bias=True)

    def forward(self, stages: list[Tensor]) -> Tensor:
        first, second, third = (align(maps) for align, maps in zip(self.align, stages, strict=True))
        levels = [first, enlarge(second, 2), enlarge(third, 4)]
        weights = self.weights(torch.cat([self.score(maps, use) for use, maps in enumerate(levels)], 1))
        return self.blend(weights[:, 0:1] * levels[0] + weights[:, 1:2] * levels[1] + weights[:, 2:3] * levels[2])
