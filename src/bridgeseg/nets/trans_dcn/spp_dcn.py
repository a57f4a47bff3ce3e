"""The serial-parallel pyramid of atrous deformable convolutions (section 3.4.1), and figure 12's plain ASPP."""

import torch
from timm.layers import DropPath
from torch import Tensor, nn

from bridgeseg.nets.cpu_training import Pointwise
from bridgeseg.nets.layers import conv_norm, he_conv
from bridgeseg.nets.trans_dcn.deformable import DeformableConv
from bridgeseg.nets.trans_dcn.norms import PooledNorm, SharedConvNorm
from bridgeseg.nets.trans_dcn.options import TransDCNOptions


class SE(nn.Module):
    """Eq. 4: squeeze and excitation, which weights each channel by what the whole map holds."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(nn.Conv2d(width, width // 4, 1), nn.ReLU(), nn.Conv2d(width // 4, width, 1))

    def forward(self, maps: Tensor) -> Tensor:
        return maps * self.gate(maps.mean((2, 3), keepdim=True)).sigmoid()


class DeformableBranch(nn.Module):
    """Figure 8, 1536@32 to 256@32: u = 1x1(input); t = BN(u + DCN(u)); output = u + MLP(SE(t))."""

    def __init__(self, inputs: int, dilation: int, options: TransDCNOptions) -> None:
        super().__init__()
        width = options.decoder_width
        self.entry = conv_norm(inputs, width, 1, nn.LeakyReLU)
        self.dcn = DeformableConv(width, dilation, options.deform, options.dcn_groups)
        self.norm = nn.BatchNorm2d(width)
        self.se = SE(width) if options.se else nn.Identity()
        self.mlp = (
            nn.Sequential(Pointwise(width, 4 * width), nn.LeakyReLU(), Pointwise(4 * width, width))
            if options.mlp
            else nn.Identity()
        )
        self.drop = DropPath(0.2 * options.dropout)
        self.shortcut = options.shortcut

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.entry(maps)
        refined = self.mlp(self.se(self.norm(maps + self.drop(self.dcn(maps)))))
        return maps + self.drop(refined) if self.shortcut else refined


class PooledBranch(nn.Module):
    """The whole map's mean, 768@32 to 256@32."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(he_conv(inputs, width, bias=False), PooledNorm(width), nn.LeakyReLU())

    def forward(self, maps: Tensor) -> Tensor:
        return self.layers(maps.mean((2, 3), keepdim=True)).expand(-1, -1, maps.shape[2], maps.shape[3])


class SPPDCN(nn.Module):
    """Figure 5e, 768@32 to 256@32. Each deformable branch reads the input beside the previous branch's output."""

    def __init__(self, inputs: int, options: TransDCNOptions) -> None:
        super().__init__()
        count, width = len(options.dilations), options.decoder_width
        self.point = nn.Sequential(
            he_conv(inputs, width, bias=False), *conv_norm(width, width, 1, nn.LeakyReLU, groups=width)
        )
        self.bridge = SharedConvNorm(width, inputs, uses=count, bias=False)
        self.branches = nn.ModuleList(DeformableBranch(2 * inputs, dilation, options) for dilation in options.dilations)
        self.pooled = PooledBranch(inputs, width)
        self.merge = conv_norm((count + 2) * width, width, 1, nn.LeakyReLU)

    def forward(self, maps: Tensor) -> Tensor:
        outputs = [self.point(maps)]
        for use, branch in enumerate(self.branches):
            outputs.append(branch(torch.cat([maps, self.bridge(outputs[-1], use)], 1)))
        return self.merge(torch.cat([*outputs, self.pooled(maps)], 1))


class ASPP(nn.Module):
    """DeepLabv3's pyramid at the same dilations: parallel, with fixed taps. 768@32 to 256@32."""

    def __init__(self, inputs: int, options: TransDCNOptions) -> None:
        super().__init__()
        width = options.decoder_width
        atrous = (conv_norm(inputs, width, 3, nn.LeakyReLU, dilation=dilation) for dilation in options.dilations)
        self.branches = nn.ModuleList([conv_norm(inputs, width, 1, nn.LeakyReLU), *atrous, PooledBranch(inputs, width)])
        self.merge = conv_norm(len(self.branches) * width, width, 1, nn.LeakyReLU)

    def forward(self, maps: Tensor) -> Tensor:
        return self.merge(torch.cat([branch(maps) for branch in self.branches], 1))


def build_pyramid(inputs: int, options: TransDCNOptions) -> nn.Module:
    """Return SPP-DCN or what replaces it in an ablation."""
    if options.pyramid == "none":
        return conv_norm(inputs, options.decoder_width, 3, nn.LeakyReLU)
    return SPPDCN(inputs, options) if options.pyramid == "spp-dcn" else ASPP(inputs, options)
