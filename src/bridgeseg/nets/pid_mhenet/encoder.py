"""The PID encoder (section 3.1): three branches, joined by PAE in stages 3 to 5."""

from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from bridgeseg.nets.backbone import MOBILENET_WIDTHS, mobilenet_stages
from bridgeseg.nets.layers import conv_norm, enlarge, he_conv
from bridgeseg.nets.pid_mhenet.options import PIDMHENetOptions
from bridgeseg.nets.weights import downloading, read_weights

I_WIDTHS, I_DEPTHS = (64, 128, 256, 512, 512), (2, 2, 3, 3, 3)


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

    widths = I_WIDTHS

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


class SlimIntegralBranch(nn.Module):
    """A pretrained MobileNet in VGG16's place. Its maps have half the side: 32@256, 32@128, 64@64, 96@32, 128@16."""

    widths = MOBILENET_WIDTHS

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.stages = nn.ModuleList(mobilenet_stages(pretrained))


def integral_branch(options: PIDMHENetOptions, pretrained: bool) -> IntegralBranch | SlimIntegralBranch:
    if options.backbone == "mobilenet":
        return SlimIntegralBranch(pretrained)
    branch = IntegralBranch(options.batch_norm)
    if pretrained:
        branch.load_published(
            options.weights or ("timm/vgg16_bn.tv_in1k" if options.batch_norm else "timm/vgg16.tv_in1k")
        )
    return branch


def proportional_branch(i_widths: tuple[int, ...], width: int, from_stage2: bool) -> nn.ModuleList:
    """Table 2, "thick and long", for detail: 256@256, 256@128, 256@64."""
    first = conv_norm(i_widths[1], width, 3) if from_stage2 else conv_norm(i_widths[0], width, 3, stride=2)
    return nn.ModuleList([first, *(conv_norm(width, width, 3, stride=2) for _ in range(2))])


def differential_branch(i_widths: tuple[int, ...], width: int, from_stage2: bool) -> nn.ModuleList:
    """Table 3, "thin and short", for meaning: 64@64, 64@32, 64@16."""
    first = (i_widths[1], 4) if from_stage2 else (i_widths[2], 2)
    return nn.ModuleList(
        nn.Sequential(nn.MaxPool2d(pool), *conv_norm(inputs, width, 3), *conv_norm(width, width, 3))
        for inputs, pool in (first, (width, 2), (width, 2))
    )


class PAE(nn.Module):
    """PID aggregation enhancement (section 3.1.2): i + kp' p + ki' sigmoid(i) + kd' d, in the shape of i."""

    def __init__(self, width: int, options: PIDMHENetOptions) -> None:
        super().__init__()
        self.p = conv_norm(options.p_width, width, 3, nn.Identity)
        self.d = conv_norm(options.d_width, width, 3, nn.Identity)
        self.k = nn.Parameter(torch.zeros(3))
        self.product = options.pae_fusion == "product"

    def gains(self) -> Tensor:
        """Eq. 2: (kp', ki', kd'), which sum to one."""
        return self.k.softmax(0)

    def forward(self, p: Tensor, i: Tensor, d: Tensor) -> Tensor:
        kp, ki, kd = self.gains().to(i.dtype).unbind()
        control = kp * self.p(functional.max_pool2d(p, 2)) + ki * i.sigmoid() + kd * enlarge(self.d(d), 2, corners=True)
        return i * control if self.product else i + control


class PIDEncoder(nn.Module):
    """Returns the five stages' skip connections. PAE's output replaces the I map; P and D run on unchanged."""

    def __init__(self, options: PIDMHENetOptions, pretrained: bool) -> None:
        super().__init__()
        self.options = options
        self.integral = integral_branch(options, pretrained)
        self.widths = self.integral.widths
        if options.pid:
            self.proportional = proportional_branch(self.widths, options.p_width, options.p_source == "stage2")
            self.differential = differential_branch(self.widths, options.d_width, options.d_source == "stage2")
            self.pae = nn.ModuleList(PAE(width, options) for width in self.widths[2:])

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
