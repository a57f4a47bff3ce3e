"""The whole network (section 3, figure 2)."""

from collections.abc import Iterator

from torch import Tensor, nn

from bridgeseg.nets.backbone import RARE_LOGIT, TimmBackbone
from bridgeseg.nets.layers import crop_to, pad_to
from bridgeseg.nets.pid_mhenet.decoder import MFEDB, UpBlock
from bridgeseg.nets.pid_mhenet.encoder import I_WIDTHS, PIDEncoder, Skip, plain_convs
from bridgeseg.nets.pid_mhenet.options import PIDMHENetOptions


class PIDMHENet(nn.Module):
    """A U-Net whose encoder has P, I and D branches, and whose two deepest decoder blocks are MFEDBs."""

    def __init__(self, classes: int, options: PIDMHENetOptions, pretrained: bool) -> None:
        super().__init__()
        self.encoder = _encoder(options, pretrained)
        skips = self.encoder.widths
        widths = I_WIDTHS if isinstance(self.encoder, TimmBackbone) else skips
        self.stride = 64 if options.backbone == "mobilenet" else 32  # Of the coarsest map.
        self.decoder = nn.ModuleList()
        deep = skips[4]
        for level in (3, 2, 1, 0):
            width = widths[level]
            enhanced = options.mfedb and level >= 2
            self.decoder.append(
                MFEDB(width, deep, options) if enhanced else UpBlock(skips[level], deep, width, options.batch_norm)
            )
            deep = width
        self.classifier = _classifier(deep, classes, options)

    def forward(self, images: Tensor) -> Tensor:
        skips = [Skip(maps) if isinstance(maps, Tensor) else maps for maps in self.encoder(pad_to(images, self.stride))]
        maps = skips.pop().i
        for block in self.decoder:
            maps = block(skips.pop(), maps)
        return crop_to(self.classifier(maps), images)

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        """The part that has pretrained weights."""
        return (self.encoder.integral if isinstance(self.encoder, PIDEncoder) else self.encoder).parameters()


def _encoder(options: PIDMHENetOptions, pretrained: bool) -> PIDEncoder | TimmBackbone:
    if options.backbone == "resnet50":
        return TimmBackbone("resnet50.a1_in1k", (2, 4, 8, 16, 32), pretrained)
    return PIDEncoder(options, pretrained)


def _classifier(width: int, classes: int, options: PIDMHENetOptions) -> nn.Sequential:
    """The finest map of ResNet and MobileNet is half the size of the image, so they need one more step up."""
    if options.backbone == "mobilenet":
        conv = nn.Conv2d(width, classes, 1)
        nn.init.constant_(conv.get_parameter("bias"), RARE_LOGIT)
        return nn.Sequential(conv, nn.Upsample(scale_factor=2, mode="bilinear"))
    up = []
    if options.backbone == "resnet50":
        up = [nn.UpsamplingBilinear2d(scale_factor=2), *plain_convs(width, width, 2, options.batch_norm)]
    return nn.Sequential(*up, nn.Conv2d(width, classes, 1))
