"""The PID encoder (section 3.1): three branches, joined by PAE in stages 3 to 5."""

from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from bridgeseg.nets.layers import conv_norm, enlarge, he_conv
from bridgeseg.nets.pid_mhenet.options import PIDMHENetOptions
from bridgeseg.nets.weights import downloading, read_weights

I_WIDTHS, I_DEPTHS = (64, 128, 256, 512, 512), (2, 2, 3, 3, 3)
P_WIDTH, D_WIDTH = 256, 64


class Skip(NamedTuple):
    """One stage's three-channel skip connection: the paper's f2, f1 and f3."""

    i: Tensor
    p: Tensor | None = None  # Twice the side of `i`.
    d: Tensor | None = None  # Half the side of `i`.


def plain_convs(inputs: int, outputs: int, count: int, batch_norm: bool) -> list[nn.Module]:
    """VGG's layers: `count` biased 3x3 convolutions, each with a ReLU."""
    layers: list[nn.Module] = []
    for width in (inputs, *[outputs] * (count - 1)):
        layers += [
            he_conv(width, outputs, 3),
            *([nn.BatchNorm2d(outputs)] if batch_norm else []),
            nn.ReLU(inplace=True),
        ]
    return layers


class IntegralBranch(nn.Module):
    """Table 1, which is VGG16: 64@512, 128@256, 256@128, 512@64, 512@32."""

    def __init__(self, batch_norm: bool) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(*([nn.MaxPool2d(2)] if inputs > 3 else []), *plain_convs(inputs, width, depth, batch_norm))
            for inputs, width, depth in zip((3, *I_WIDTHS[:4]), I_WIDTHS, I_DEPTHS, strict=True)
        )

    def load_published(self, source: str) -> None:
        """Load a VGG16 checkpoint in timm's layout, from the hub or a folder."""
        layers = nn.Sequential(*chain.from_iterable(stage.children() for stage in self.stages))
        with downloading(source, "set the option weights to a folder that holds them,"):
            tensors = read_weights(source).items()
            layers.load_state_dict(
                {name.removeprefix("features."): tensor for name, tensor in tensors if name.startswith("features.")}
            )


def proportional_branch(from_stage2: bool) -> nn.ModuleList:
    """Table 2, "thick and long", for detail: 256@256, 256@128, 256@64."""
    first = conv_norm(I_WIDTHS[1], P_WIDTH, 3) if from_stage2 else conv_norm(I_WIDTHS[0], P_WIDTH, 3, stride=2)
    return nn.ModuleList([first, *(conv_norm(P_WIDTH, P_WIDTH, 3, stride=2) for _ in range(2))])


def differential_branch(from_stage2: bool) -> nn.ModuleList:
    """Table 3, "thin and short", for meaning: 64@64, 64@32, 64@16."""
    first = (I_WIDTHS[1], 4) if from_stage2 else (I_WIDTHS[2], 2)
    return nn.ModuleList(
        nn.Sequential(nn.MaxPool2d(pool), *conv_norm(inputs, D_WIDTH, 3), *conv_norm(D_WIDTH, D_WIDTH, 3))
        for inputs, pool in (first, (D_WIDTH, 2), (D_WIDTH, 2))
    )


class PAE(nn.Module):
    """PID aggregation enhancement (section 3.1.2): i + kp' p + ki' sigmoid(i) + kd' d, in the shape of i."""

    def __init__(self, width: int, product: bool) -> None:
        super().__init__()
        self.p = conv_norm(P_WIDTH, width, 3, nn.Identity)
        self.d = conv_norm(D_WIDTH, width, 3, nn.Identity)
        self.k = nn.Parameter(torch.zeros(3))
        self.product = product

    def gains(self) -> Tensor:
        """Eq. 2: (kp', ki', kd'), which sum to one."""
        return self.k.softmax(0)

    def forward(self, p: Tensor, i: Tensor, d: Tensor) -> Tensor:
        kp, ki, kd = self.gains().to(i.dtype).unbind()
        control = kp * self.p(functional.max_pool2d(p, 2)) + ki * i.sigmoid() + kd * enlarge(self.d(d), 2, corners=True)
        return i * control if self.product else i + control


class PIDEncoder(nn.Module):
    """Returns the five stages' skip connections. PAE's output replaces the I map; P and D run on unchanged."""

    def __init__(self, options: PIDMHENetOptions) -> None:
        super().__init__()
        self.options = options
        self.integral = IntegralBranch(options.batch_norm)
        if options.pid:
            self.proportional = proportional_branch(options.p_source == "stage2")
            self.differential = differential_branch(options.d_source == "stage2")
            self.pae = nn.ModuleList(PAE(width, options.pae_fusion == "product") for width in I_WIDTHS[2:])

    def forward(self, images: Tensor) -> list[Skip]:
        first = self.integral.stages[0](images)
        second = self.integral.stages[1](first)
        skips = [Skip(first), Skip(second)]
        p = second if self.options.p_source == "stage2" else first
        d = second if self.options.d_source == "stage2" else None
        for level in range(3):
            i = self.integral.stages[level + 2](skips[-1].i)
            if self.options.pid:
                p = self.proportional[level](p)
                d = self.differential[level](i if d is None else d)
                skips.append(Skip(self.pae[level](p, i, d), p, d))
            else:
                skips.append(Skip(i))
        return skips
