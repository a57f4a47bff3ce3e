"""The two outputs (figure 5a)."""

import torch
from torch import Tensor, nn

from bridgeseg.nets.layers import conv_norm, enlarge, he_conv

WIDTH = 256


def separable(inputs: int, outputs: int) -> nn.Sequential:
    """Depthwise separable convolution (section 3.1), with the pointwise half first."""
    return nn.Sequential(
        he_conv(inputs, outputs, bias=False), *conv_norm(outputs, outputs, 3, nn.LeakyReLU, groups=outputs)
    )


class Head(nn.Module):
    """The pyramid's 256@32 and ASFF's 128@128 to logits, classes@128."""

    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *separable(inputs, WIDTH),
            nn.Dropout(0.5),
            *separable(WIDTH, WIDTH),
            nn.Dropout(0.1),
            nn.Conv2d(WIDTH, classes, 1),
        )

    def forward(self, context: Tensor, detail: Tensor | None) -> Tensor:
        context = enlarge(context, 4, corners=True)
        return self.layers(context if detail is None else torch.cat([context, detail], 1))


def auxiliary_head(inputs: int, classes: int) -> nn.Sequential:
    """The FCN head of eq. 11, used only in training: 768@32 to classes@32."""
    return nn.Sequential(*conv_norm(inputs, 192, 3, nn.LeakyReLU), nn.Dropout(0.1), nn.Conv2d(192, classes, 1))
