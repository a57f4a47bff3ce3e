"""Baselines from segmentation_models_pytorch."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Annotated, Literal

import msgspec
import segmentation_models_pytorch as smp
import timm
import torch
from segmentation_models_pytorch.decoders.pspnet.decoder import PSPBlock
from torch import Tensor, nn
from torch.nn import functional

from bridgeseg.errors import InputError
from bridgeseg.nets.layers import crop_to, pad_to
from bridgeseg.nets.weights import downloading


class SmpOptions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    architecture: Literal["unet", "fpn", "pspnet", "deeplabv3plus", "segformer"]
    encoder: str  # One of the library's own, or "tu-" and the name of a timm model.
    segformer_width: Annotated[int, msgspec.Meta(ge=1, le=2048)] = 256


class Smp(nn.Module):
    """The library's network, padded so that it takes any size."""

    def __init__(self, classes: int, options: SmpOptions, pretrained: bool) -> None:
        super().__init__()
        from_timm = options.encoder.startswith("tu-")
        if not (timm.is_model(options.encoder[3:]) if from_timm else options.encoder in smp.encoders.encoders):
            raise InputError(f'Unknown encoder {options.encoder!r}. Give "tu-" and a timm model, such as tu-resnet101.')
        weights = (True if from_timm else "imagenet") if pretrained else None
        with downloading(options.encoder.removeprefix("tu-"), needed=pretrained):
            self.body = smp.create_model(
                options.architecture, options.encoder, weights, classes=classes, **_shape(options)
            )

    def forward(self, images: Tensor) -> Tensor:
        return crop_to(self.body(pad_to(images, 32)), images)

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        return self.body.encoder.parameters()

    def for_export(self) -> nn.Module:
        """Return a copy without PSPNet's adaptive pooling, which ONNX has only for a fixed image size."""
        net = deepcopy(self)
        for name, block in list(net.named_modules()):
            if isinstance(block, PSPBlock):
                net.set_submodule(name, PooledLevel(BinMeans(block.pool_size), block.pool[1]))
        return net.eval()


class PooledLevel(nn.Sequential):
    """One level of PSPNet's pyramid: its layers, then back to the size of the input."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.interpolate(super().forward(input), input.shape[2:], mode="bilinear", align_corners=True)


class BinMeans(nn.Module):
    """`nn.AdaptiveAvgPool2d(bins)` as two matrix products."""

    def __init__(self, bins: int) -> None:
        super().__init__()
        self.bins = bins

    def forward(self, maps: Tensor) -> Tensor:
        return self._shares(maps.shape[2]) @ maps @ self._shares(maps.shape[3]).transpose(0, 1)

    def _shares(self, length: int) -> Tensor:
        """Return (bins, length): a bin averages every pixel that it overlaps."""
        pixels, bins = torch.arange(length), torch.arange(self.bins)[:, None]
        inside = (((pixels + 1) * self.bins > bins * length) & (pixels * self.bins < (bins + 1) * length)).float()
        return inside / inside.sum(1, keepdim=True)


def _shape(options: SmpOptions) -> dict[str, int]:
    """Return what the library must be told to build the published network."""
    if options.architecture == "pspnet":  # Its default drops the encoder's last two stages.
        return {"encoder_depth": 5, "output_stride": 8}
    return {"decoder_segmentation_channels": options.segformer_width} if options.architecture == "segformer" else {}
