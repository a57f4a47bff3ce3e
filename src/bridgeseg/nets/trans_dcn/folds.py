"""Exact rewrites for inference. Two linear maps in a row are one, and a 1x1 convolution commutes with a resize."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from bridgeseg.nets.layers import enlarge
from bridgeseg.nets.trans_dcn.heads import DecoderHead
from bridgeseg.nets.trans_dcn.mfa import MFA, after_projection


def _conv(weight: Tensor, bias: Tensor | None = None, stride: int = 1) -> nn.Conv2d:
    """Return a padded convolution that holds these tensors."""
    outputs, inputs, kernel, _ = weight.shape
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False, device="meta")
    conv.weight = nn.Parameter(weight.detach().contiguous())
    conv.bias = None if bias is None else nn.Parameter(bias.detach())
    return conv


def _with_norm(layers: nn.Sequential) -> tuple[Tensor, Tensor]:
    """Return the weight and bias of a convolution together with the batch norm that follows it."""
    fused = fuse_conv_bn_eval(cast(nn.Conv2d, layers[0]), cast(nn.BatchNorm2d, layers[1]))
    return fused.weight, fused.get_parameter("bias")


class ProjectedReduction(nn.Module):
    """A projection to 768 channels and the strided 3x3 convolution after it, without the 768-channel map between."""

    def __init__(self, projection: nn.Module, reduction: nn.Sequential) -> None:
        super().__init__()
        weight, bias = _with_norm(reduction)
        weight, tap_bias = after_projection(weight, projection)
        self.conv = _conv(weight, bias, stride=2)
        # Taps that fall in the zero padding never saw the projection's bias, so it rides on a map of ones.
        self.edge = _conv(tap_bias[:, None], stride=2)
        self.rest = reduction[2:]

    def forward(self, maps: Tensor) -> Tensor:
        return self.rest(self.conv(maps) + self.edge(torch.ones_like(maps[:, :1])))


class FoldedMFA(nn.Module):
    """`MFA` in a quarter of the arithmetic: the fusion is split by input, and each projection folded into it."""

    def __init__(self, mfa: MFA) -> None:
        super().__init__()
        weight, bias = _with_norm(mfa.fuse)
        fourth, third, second, first = weight.chunk(4, 1)
        third, third_bias = after_projection(third, mfa.projections[2])
        fourth, fourth_bias = after_projection(fourth, mfa.projections[3])
        self.first = nn.Sequential(ProjectedReduction(mfa.projections[0], mfa.reduce1), _conv(first))
        self.second = nn.Sequential(ProjectedReduction(mfa.projections[1], mfa.reduce2), _conv(second))
        self.third = _conv(third, bias + (third_bias + fourth_bias).flatten())
        self.fourth = _conv(fourth)

    def forward(self, stages: list[Tensor]) -> tuple[Tensor, None]:
        first, second, third, fourth = stages
        return (
            enlarge(self.fourth(fourth), 2) + self.third(third) + self.second(second) + self.first(first)
        ).relu(), None


class FoldedHead(nn.Module):
    """`Head`, with the context's share of the first 1x1 convolution applied before the context is enlarged."""

    def __init__(self, head: DecoderHead, context_width: int) -> None:
        super().__init__()
        weight = head.layers[0].get_parameter("weight")
        self.context = _conv(weight[:, :context_width])
        self.detail = _conv(weight[:, context_width:]) if weight.shape[1] > context_width else None
        self.rest = head.layers[1:]

    def forward(self, context: Tensor, detail: Tensor | None) -> Tensor:
        maps = enlarge(self.context(context), 4, corners=True)
        return self.rest(maps if self.detail is None else maps + self.detail(detail))
