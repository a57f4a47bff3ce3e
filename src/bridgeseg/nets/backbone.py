"""Pretrained timm classifiers as feature pyramids."""

import timm
from torch import Tensor, nn

from bridgeseg.errors import InputError
from bridgeseg.nets.compact import WideDepthwise
from bridgeseg.nets.weights import downloading

MOBILENET = "mobilenetv4_conv_small.e2400_r224_in1k"
MOBILENET_WIDTHS = (32, 32, 64, 96, 128)  # At strides 2 to 32.
RARE_LOGIT = -3.5  # Where the networks on it start their outputs, since defects are rare.


def mobilenet_stages(pretrained: bool) -> list[nn.Module]:
    """Return the five stages of the small MobileNetV4 that `compact` also starts from. Each halves the map."""
    with downloading(f"timm/{MOBILENET}", needed=pretrained):
        body = timm.create_model(MOBILENET, pretrained, features_only=True)
    for layer in body.modules():
        if type(layer) is nn.Conv2d and layer.groups > 1 and layer.kernel_size[0] > 3:
            layer.__class__ = WideDepthwise
    return [nn.Sequential(body.conv_stem, body.bn1, body.act1), *body.blocks[:4]]


class TimmBackbone(nn.Module):
    """Returns one (N, width, H / stride, W / stride) map for each of `strides`."""

    def __init__(self, name: str, strides: tuple[int, ...], pretrained: bool) -> None:
        super().__init__()
        if not timm.is_model(name):
            raise InputError(f"Unknown backbone {name!r}. Give a name from timm.list_models(), such as resnet101.")
        # Swin is built for one image size unless told otherwise.
        any_size = {"strict_img_size": False, "always_partition": True} if name.startswith("swin") else {}
        with downloading(f"timm/{name}", needed=pretrained):
            self.body = timm.create_model(name, pretrained=pretrained, features_only=True, **any_size)
        levels = {stride: level for level, stride in enumerate(self.body.feature_info.reduction())}
        if not set(strides) <= set(levels):
            raise InputError(f"The backbone {name} has maps at strides {list(levels)}; {list(strides)} are needed.")
        self.levels = [levels[stride] for stride in strides]
        self.widths = tuple(self.body.feature_info.channels()[level] for level in self.levels)
        self.channels_last = getattr(self.body, "output_fmt", "NCHW") == "NHWC"

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.body(images)
        return [maps[level].permute(0, 3, 1, 2) if self.channels_last else maps[level] for level in self.levels]
