"""Multi-layer feature aggregation (section 3.3.3, figure 5c)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bridgeseg.nets.cpu_training import dense_gradient
from bridgeseg.nets.layers import conv_norm, enlarge
from bridgeseg.nets.trans_dcn.encoder import initialise


def after_projection(weight: Tensor, projection: nn.Module) -> tuple[Tensor, Tensor]:
    """Put a 1x1 `projection` in front of a kernel. Return the new kernel, and each tap's share of its bias."""
    matrix, bias = projection.get_parameter("weight")[:, :, 0, 0], projection.get_parameter("bias")
    taps = weight.permute(0, 2, 3, 1) @ torch.cat([matrix, bias[:, None]], 1)  # (outputs, y, x, inputs + 1)
    return taps[..., :-1].permute(0, 3, 1, 2), taps[..., -1]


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
        first = self._reduced(stages[0], self.projections[0], self.reduce1)
        second = self._reduced(stages[1], self.projections[1], self.reduce2)
        third, fourth = self.projections[2](stages[2]), self.projections[3](stages[3])
        aligned = [dense_gradient(enlarge(fourth, 2)), third, second, first]
        return self.drop(self.fuse(torch.cat(aligned, 1))), third

    def _reduced(self, maps: Tensor, projection: nn.Module, reduction: nn.Sequential) -> Tensor:
        """In training, a projection that widens is multiplied into the next kernel, and its wide map never made."""
        weight = reduction.get_parameter("0.weight")
        if not self.training or maps.shape[1] >= weight.shape[1]:
            return reduction(projection(maps))
        kernel, tap_bias = after_projection(weight, projection)
        # Taps that fall in the zero padding never saw the projection's bias, so it rides on a map of ones.
        edge = functional.conv2d(torch.ones_like(maps[:1, :1]), tap_bias[:, None], stride=2, padding=1)
        return reduction[1:](functional.conv2d(maps, kernel, stride=2, padding=1) + edge)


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
