"""The paper's baseline on the same encoder: SegFormer's decoder in place of MFA, SPP-DCN and ASFF."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from bridgeseg.nets.cpu_training import dense_gradient
from bridgeseg.nets.layers import conv_norm, crop_to, enlarge, pad_to
from bridgeseg.nets.trans_dcn.encoder import build_encoder
from bridgeseg.nets.trans_dcn.heads import classifier, to_full_size
from bridgeseg.nets.trans_dcn.options import SegFormerOptions


class SegFormer(nn.Module):
    """Each stage is projected to one width and enlarged to stride 4, and a 1x1 convolution fuses them."""

    def __init__(self, classes: int, options: SegFormerOptions, pretrained: bool) -> None:
        super().__init__()
        width, self.subpixel = options.decoder_width, options.subpixel
        self.encoder = build_encoder(options, pretrained)
        self.projections = nn.ModuleList(nn.Conv2d(inputs, width, 1) for inputs in self.encoder.widths)
        self.head = nn.Sequential(*conv_norm(4 * width, width), classifier(width, classes, options.subpixel))

    def forward(self, images: Tensor) -> Tensor:
        stages = self.encoder(pad_to(images, 32))
        first, *deeper = (project(maps) for project, maps in zip(self.projections, stages, strict=True))
        aligned = [first, *(dense_gradient(enlarge(maps, 2**level)) for level, maps in enumerate(deeper, 1))]
        return crop_to(to_full_size(self.head(torch.cat(aligned, 1)), self.subpixel), images)

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        return self.encoder.parameters()
