"""Multi-layer feature aggregation (section 3.3.3, figure 5c)."""

import torch
from torch import Tensor, nn

from bridgeseg.nets.layers import conv_norm, enlarge
from bridgeseg.nets.trans_dcn.encoder import initialise


class MFA(nn.Module):
    """Projects the four stages to 768 channels, brings them to stride 16 and fuses them into 768@32."""

    def __init__(self, widths: tuple[int, ...], width: int, dropout: bool) -> None:
        super().__init__()
        self.projections = nn.ModuleList(nn.Conv2d(inputs, width, 1) for inputs in widths)
        self.reduce1 = nn.Sequential(*_conv(width, width // 2, 3, 2), *_conv(width // 2, width, 3, 2))
        self.reduce2 = _conv(width, width, 3, 2)
        self.fuse = _conv(4 * width, width, 1, 1)
        self.drop = nn.Dropout2d(0.1 * dropout)
        initialise(self)
        nn.init.kaiming_normal_(self.fuse.get_parameter("0.weight"), mode="fan_out")

    def forward(self, stages: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Return the fused map, and stage 3's projection for the auxiliary head."""
        first, second, third, fourth = (project(maps) for project, maps in zip(self.projections, stages, strict=True))
        aligned = [enlarge(fourth, 2), third, self.reduce2(second), self.reduce1(first)]
        return self.drop(self.fuse(torch.cat(aligned, 1))), third


class LastStage(nn.Module):
    """Table 3 without MFA: stage 4 alone, as 768@32. The auxiliary head then reads stage 3 as it is."""

    def __init__(self, widths: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.projection = nn.Conv2d(widths[3], width, 1)
        initialise(self)

    def forward(self, stages: list[Tensor]) -> tuple[Tensor, Tensor]:
        return enlarge(self.projection(stages[3]), 2), stages[2]


def _conv(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Sequential:
    layers = conv_norm(inputs, outputs, kernel, stride=stride)
    layers[1] = nn.BatchNorm2d(outputs, eps=1e-3, momentum=0.03)
    return layers
