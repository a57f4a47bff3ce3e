"""`compact`: our network for thin defects, built to run at native resolution on a CPU.

A pretrained encoder feeds a narrow top-down decoder. The last map, at a quarter of the size, predicts each 4x4 block
of pixels outright, so no layer works at full size and no detail is lost to a resize. Nothing pools over the whole
input: a pixel's result depends on its surroundings alone, and so not on where a tile ends.
"""

from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from bridgeseg.nets.layers import conv_norm, crop_to, pad_to
from bridgeseg.nets.weights import downloading


class CompactOptions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    encoder: str = "mobilenetv4_conv_small.e2400_r224_in1k"  # Any timm network with maps at strides 2 to 32.
    # The decoder's channels at strides 4, 8, 16 and so on. Each further one gives more context, for more time.
    widths: Annotated[tuple[int, ...], msgspec.Meta(min_length=3, max_length=5)] = (32, 48, 64)
    # With 4, the first convolution still reads every pixel, but the rest of the encoder works at half the size.
    stem_stride: Literal[2, 4] = 2

    def __post_init__(self) -> None:
        if (len(self.widths), self.stem_stride) in ((5, 2), (3, 4)):
            raise ValueError("stem_stride = 2 takes three or four widths, and stem_stride = 4 takes four or five")


class WideDepthwise(nn.Conv2d):
    """On a CPU the gradient of such a layer takes ten times as long in bfloat16 as in float32."""

    def forward(self, input: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).bfloat16()


def double_stride(stem: nn.Conv2d) -> None:
    """Change a convolution, in place, so that it gives for a photo what it gave for that photo at half the size."""
    stem.weight = nn.Parameter(stem.weight.detach().repeat_interleave(2, 2).repeat_interleave(2, 3) / 4)
    for name in "kernel_size", "stride", "padding":
        setattr(stem, name, tuple(2 * size for size in getattr(stem, name)))


class MergeBlock(nn.Module):
    """Add the enlarged deeper map to the encoder's map of this stride, then mix them."""

    def __init__(self, skip: int, deep: int, width: int) -> None:
        super().__init__()
        self.skip = conv_norm(skip, width, 1, nn.Identity)
        self.deep = conv_norm(deep, width, 1, nn.Identity)
        self.mix = conv_norm(width, width, 3, nn.Identity)

    def forward(self, skip: Tensor, deep: Tensor) -> Tensor:
        merged = (self.skip(skip) + functional.interpolate(self.deep(deep), scale_factor=2.0)).relu()
        return (self.mix(merged) + merged).relu()


class Compact(nn.Module):
    """(N, 3, H, W) to logits (N, classes, H, W), for any H and W."""

    def __init__(self, classes: int, options: CompactOptions, pretrained: bool) -> None:
        super().__init__()
        widths, levels = options.widths, range(len(options.widths))
        maps = [level + (options.stem_stride == 2) for level in levels]  # The encoder's, from stride 4 on.
        self.stride = max(32, 4 * 2 ** levels[-1])
        with downloading(f"timm/{options.encoder}", needed=pretrained):
            self.encoder = timm.create_model(options.encoder, pretrained, features_only=True, out_indices=maps)
        if options.stem_stride == 4:
            double_stride(next(layer for layer in self.encoder.modules() if isinstance(layer, nn.Conv2d)))
        for layer in self.encoder.modules():
            if type(layer) is nn.Conv2d and layer.groups > 1 and layer.kernel_size[0] > 3:
                layer.__class__ = WideDepthwise
        channels = self.encoder.feature_info.channels()
        if options.encoder.startswith("mobilenetv4"):
            # timm runs all stages whatever is asked for, and the last only widens the map for a classifier.
            channels[-1] = self.encoder.blocks[maps[-1] - 1][-1].pw_proj.conv.out_channels
            for stage in range(maps[-1], len(self.encoder.blocks)):
                self.encoder.blocks[stage] = nn.Identity()
        self.top = conv_norm(channels[-1], widths[-1], 3)
        self.merges = nn.ModuleList(MergeBlock(channels[at], widths[at + 1], widths[at]) for at in levels[-2::-1])
        self.head = nn.Conv2d(widths[0], classes * 16, 1)
        assert self.head.bias is not None
        nn.init.normal_(self.head.weight, std=0.01)
        nn.init.constant_(self.head.bias, -3.5)  # Defects are rare: start from there.

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        return self.encoder.parameters()

    def forward(self, image: Tensor) -> Tensor:
        *skips, deepest = self.encoder(pad_to(image, self.stride))
        merged = self.top(deepest)
        for merge, skip in zip(self.merges, reversed(skips), strict=True):
            merged = merge(skip, merged)
        return crop_to(functional.pixel_shuffle(self.head(merged), 4), image)
