"""Small pieces that several networks share. Maps are (N, C, H, W)."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional


def pad_to(images: Tensor, multiple: int) -> Tensor:
    """Repeat the last row and column until both sides are multiples of `multiple`."""
    height, width = images.shape[-2:]
    # No negative operands: an exported graph rounds their division the other way.
    below, right = ((side + multiple - 1) // multiple * multiple - side for side in (height, width))
    return functional.pad(images, (0, right, 0, below), mode="replicate")


def crop_to(maps: Tensor, images: Tensor) -> Tensor:
    """Undo `pad_to`: cut `maps` back to the size of `images`."""
    return maps[:, :, : images.shape[2], : images.shape[3]]


def enlarge(maps: Tensor, factor: int, corners: bool = False) -> Tensor:
    """Bilinear upsampling that aligns pixel centres, or with `corners` the four corner pixels."""
    return functional.interpolate(maps, scale_factor=float(factor), mode="bilinear", align_corners=corners)


def conv_norm(
    inputs: int,
    outputs: int,
    kernel: int = 1,
    activation: Callable[[], nn.Module] = nn.ReLU,
    *,
    stride: int = 1,
    dilation: int = 1,
    groups: int = 1,
    bias: bool = False,
) -> nn.Sequential:
    """A padded convolution with He initialisation, batch normalisation and an activation."""
    conv = he_conv(inputs, outputs, kernel, stride=stride, dilation=dilation, groups=groups, bias=bias)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), activation())


def he_conv(
    inputs: int,
    outputs: int,
    kernel: int = 1,
    *,
    stride: int = 1,
    dilation: int = 1,
    groups: int = 1,
    bias: bool = True,
) -> nn.Conv2d:
    """A padded convolution with He initialisation and a zero bias."""
    conv = nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel // 2), dilation, groups, bias)
    nn.init.kaiming_normal_(conv.weight)
    if conv.bias is not None:
        nn.init.zeros_(conv.bias)
    return conv
