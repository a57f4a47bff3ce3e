"""The two outputs (figure 5a)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bridgeseg.nets.backbone import RARE_LOGIT
from bridgeseg.nets.cpu_training import Dropout, dense_gradient
from bridgeseg.nets.layers import conv_norm, enlarge, he_conv
from bridgeseg.nets.trans_dcn.options import TransDCNOptions

STRIDE = 4


def separable(inputs: int, outputs: int) -> nn.Sequential:
    """Depthwise separable convolution (section 3.1), with the pointwise half first."""
    return nn.Sequential(
        he_conv(inputs, outputs, bias=False), *conv_norm(outputs, outputs, 3, nn.LeakyReLU, groups=outputs)
    )


def classifier(width: int, classes: int, subpixel: bool) -> nn.Conv2d:
    """One logit for each class or, with `subpixel`, for each class and pixel of a block."""
    if not subpixel:
        return nn.Conv2d(width, classes, 1)
    conv = nn.Conv2d(width, classes * STRIDE**2, 1)
    nn.init.normal_(conv.weight, std=0.01)
    nn.init.constant_(conv.get_parameter("bias"), RARE_LOGIT)
    return conv


def to_full_size(logits: Tensor, subpixel: bool) -> Tensor:
    return functional.pixel_shuffle(logits, STRIDE) if subpixel else enlarge(logits, STRIDE, corners=True)


class DecoderHead(nn.Module):
    """The pyramid's 256@32 and ASFF's 128@128 to logits, classes@128."""

    def __init__(self, classes: int, options: TransDCNOptions) -> None:
        super().__init__()
        width = options.decoder_width
        self.layers = nn.Sequential(
            *separable(width + options.asff_width * options.asff, width),
            Dropout(0.5 * options.dropout),
            *separable(width, width),
            Dropout(0.1 * options.dropout),
            classifier(width, classes, options.subpixel),
        )

    def forward(self, context: Tensor, detail: Tensor | None) -> Tensor:
        context = dense_gradient(enlarge(context, 4, corners=True))
        return self.layers(context if detail is None else torch.cat([context, detail], 1))


def auxiliary_head(inputs: int, width: int, classes: int) -> nn.Sequential:
    """The FCN head of eq. 11, used only in training: 768@32 to classes@32."""
    return nn.Sequential(*conv_norm(inputs, width, 3, nn.LeakyReLU), Dropout(0.1), nn.Conv2d(width, classes, 1))
