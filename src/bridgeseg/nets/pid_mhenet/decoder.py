"""The decoder's blocks (section 3.2)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bridgeseg.nets.cpu_training import dense_gradient
from bridgeseg.nets.layers import conv_norm, enlarge
from bridgeseg.nets.pid_mhenet.attention import CAE, EMA
from bridgeseg.nets.pid_mhenet.encoder import Skip, plain_convs
from bridgeseg.nets.pid_mhenet.options import PIDMHENetOptions


class UpBlock(nn.Module):
    """Figure 5: enlarge the deeper map, join it to the skip connection, and convolve twice."""

    def __init__(self, skip_width: int, deep_width: int, width: int, batch_norm: bool) -> None:
        super().__init__()
        self.convs = nn.Sequential(*plain_convs(skip_width + deep_width, width, 2, batch_norm))

    def forward(self, skip: Skip, deep: Tensor) -> Tensor:
        return self.convs(torch.cat([skip.i, dense_gradient(enlarge(deep, 2, corners=True))], 1))


class DetailChannel(nn.Module):
    """F_ch1 of eq. 5: EMA of the downsampled P map, or of the I map where there is no P branch."""

    def __init__(self, width: int, options: PIDMHENetOptions) -> None:
        super().__init__()
        self.project = conv_norm(options.p_width, width) if options.pid and width != options.p_width else nn.Identity()
        self.ema = EMA(width, options.ema_groups)

    def forward(self, skip: Skip) -> Tensor:
        return self.ema(self.project(skip.i if skip.p is None else functional.max_pool2d(skip.p, 2)))


class SemanticChannel(nn.Module):
    """F_ch3 of eq. 3: the D map's mean, maximum and convolution, brought to the shape of the I map."""

    def __init__(self, width: int, options: PIDMHENetOptions) -> None:
        super().__init__()
        inputs = options.d_width if options.pid else width
        self.branches = nn.ModuleList([nn.AvgPool2d(3, 1, 1), nn.MaxPool2d(3, 1, 1), conv_norm(inputs, inputs, 3)])
        self.merge = conv_norm(3 * inputs, width, 3)

    def forward(self, skip: Skip) -> Tensor:
        merged = self.merge(torch.cat([branch(skip.i if skip.d is None else skip.d) for branch in self.branches], 1))
        return merged if skip.d is None else enlarge(merged, 2, corners=True)


class ContextChannel(nn.Module):
    """f_m of eq. 4: conv(F_ch3 * CAE(f2) + f2)."""

    def __init__(self, width: int, options: PIDMHENetOptions) -> None:
        super().__init__()
        self.semantic = SemanticChannel(width, options)
        self.cae = CAE(width, options.cae_gate == "softmax")
        self.conv = conv_norm(width, width, 3)

    def forward(self, skip: Skip) -> Tensor:
        return self.conv(self.semantic(skip) * self.cae(skip.i) + skip.i)


class MFEDB(nn.Module):
    """The multi-feature fusion enhancement decoding block, eq. 5: UpBlock(f_m, f4) + F_ch1. 512@64, then 256@128."""

    def __init__(self, width: int, deep_width: int, options: PIDMHENetOptions) -> None:
        super().__init__()
        self.context = ContextChannel(width, options) if options.cae else None
        self.up = UpBlock(width, deep_width, width, options.batch_norm)
        self.detail = DetailChannel(width, options) if options.ema else None

    def forward(self, skip: Skip, deep: Tensor) -> Tensor:
        decoded = self.up(skip if self.context is None else Skip(self.context(skip)), deep)
        return decoded if self.detail is None else decoded + self.detail(skip)
