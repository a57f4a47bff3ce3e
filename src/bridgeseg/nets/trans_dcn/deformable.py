"""Grouped, modulated, dilated deformable convolution (eq. 3 and 9)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bridgeseg.nets.layers import conv_norm


def sampling_points(offsets: Tensor, dilation: int) -> Tensor:
    """Return p + dilation * tap + offset in pixels. Both it and `offsets` are (N, groups, 9, H, W, 2), as (x, y)."""
    height, width = offsets.shape[3:5]
    # Always float32: in half precision, positions beyond 64 px would be rounded to half a pixel.
    rows = torch.arange(height, device=offsets.device, dtype=torch.float32)[:, None].expand(height, width)
    columns = torch.arange(width, device=offsets.device, dtype=torch.float32).expand(height, width)
    steps = torch.arange(-1, 2, device=offsets.device, dtype=torch.float32) * dilation
    taps = torch.stack([steps.expand(3, 3), steps[:, None].expand(3, 3)], -1).reshape(9, 1, 1, 2)
    return offsets.float() + (torch.stack([columns, rows], -1) + taps)


def deformable_sample(values: Tensor, points: Tensor, modulation: Tensor) -> Tensor:
    """Eq. 9: each group's nine bilinear samples, weighted and summed. Samples outside the map are zero.

    `values` and the result are (N, C, H, W), `points` is (N, groups, 9, H, W, 2), `modulation` (N, groups, 9, H, W).
    """
    height, width = values.shape[2:]
    x, y = points.unbind(-1)
    grid = torch.stack([(2 * x + 1) / width - 1, (2 * y + 1) / height - 1], -1)
    grouped = values.float().reshape(-1, values.shape[1] // points.shape[1], height, width)
    samples = functional.grid_sample(grouped, grid.reshape(-1, 9, height * width, 2), align_corners=False)
    return (samples * modulation.reshape(-1, 1, 9, height * width)).sum(2).reshape(values.shape).to(values.dtype)


class Guide(nn.Module):
    """Predicts where each of a group's nine taps samples, and how much it counts (softmax over the taps)."""

    def __init__(self, width: int, groups: int) -> None:
        super().__init__()
        self.groups = groups
        self.depthwise = conv_norm(width, width, 3, nn.LeakyReLU, groups=width, bias=True)
        self.offsets = nn.Conv2d(width, groups * 9 * 2, 1)
        self.modulation = nn.Conv2d(width, groups * 9, 1)
        for parameter in (*self.offsets.parameters(), *self.modulation.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        """Return offsets (N, groups, 9, H, W, 2) in pixels and modulation (N, groups, 9, H, W)."""
        height, width = maps.shape[2:]
        guide = self.depthwise(maps)
        offsets = self.offsets(guide).reshape(-1, self.groups, 9, 2, height, width).permute(0, 1, 2, 4, 5, 3)
        return offsets, self.modulation(guide).reshape(-1, self.groups, 9, height, width).softmax(2)


class FixedGuide(nn.Module):
    """No offsets and equal weights: what a `Guide` gives before it has learned anything."""

    def __init__(self, groups: int) -> None:
        super().__init__()
        self.groups = groups

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        shape = (maps.shape[0], self.groups, 9, maps.shape[2], maps.shape[3])
        return maps.new_zeros((*shape, 2)), maps.new_ones(shape) / 9


class DeformableConv(nn.Module):
    """Eq. 9 between two linear layers, 256@32 to 256@32."""

    def __init__(self, width: int, dilation: int, deform: bool, groups: int = 4) -> None:
        super().__init__()
        self.dilation = dilation
        self.guide = Guide(width, groups) if deform else FixedGuide(groups)
        self.value, self.output = nn.Conv2d(width, width, 1), nn.Conv2d(width, width, 1)
        for linear in (self.value, self.output):
            nn.init.xavier_uniform_(linear.weight)
            nn.init.zeros_(linear.get_parameter("bias"))

    def forward(self, maps: Tensor) -> Tensor:
        offsets, modulation = self.guide(maps)
        return self.output(deformable_sample(self.value(maps), sampling_points(offsets, self.dilation), modulation))
