"""`compact` with those of the papers' modules that are cheap enough for it, to find out whether it should have them."""

from torch import Tensor, nn
from torch.nn import functional

from bridgeseg.nets.compact import Compact, CompactOptions
from bridgeseg.nets.layers import conv_norm, crop_to, pad_to
from bridgeseg.nets.pid_mhenet.attention import CAE, EMA
from bridgeseg.nets.trans_dcn import TransDCNOptions
from bridgeseg.nets.trans_dcn.asff import ASFF
from bridgeseg.nets.trans_dcn.spp_dcn import SPPDCN

PYRAMID = TransDCNOptions(decoder_width=32, dcn_groups=2, dropout=False)
EMA_GROUPS = 8
COARSEST_STRIDE = 64


class CompactModulesOptions(CompactOptions, frozen=True):
    spp_dcn: bool = False  # Added to the decoder's map at stride 16.
    asff: bool = False  # Blends the decoder's maps at strides 4, 8 and 16 for the head.
    attention: bool = False  # MFEDB's CAE and EMA, on the decoder's maps at strides 8 and 16.


class Residual(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


class CompactModules(Compact):
    """With no module switched on, this is `Compact`."""

    def __init__(self, classes: int, options: CompactModulesOptions, pretrained: bool) -> None:
        super().__init__(classes, options, pretrained)
        widths = options.widths
        additions: list[list[nn.Module]] = [[] for _ in widths]  # From stride 4 on.
        if options.attention:
            for level in 1, 2:
                additions[level].append(Residual(CAE(widths[level], False), EMA(widths[level], EMA_GROUPS)))
        if options.spp_dcn:
            additions[2].append(Residual(SPPDCN(widths[2], PYRAMID), conv_norm(PYRAMID.decoder_width, widths[2])))
        self.additions = nn.ModuleList(nn.Sequential(*modules) for modules in reversed(additions))
        self.asff = ASFF(widths[:3], widths[0]) if options.asff else None

    def forward(self, image: Tensor) -> Tensor:
        *skips, deepest = self.encoder(pad_to(image, COARSEST_STRIDE))
        decoded = [self.additions[0](self.top(deepest))]
        for level, (merge, skip) in enumerate(zip(self.merges, reversed(skips), strict=True), 1):
            decoded.insert(0, self.additions[level](merge(skip, decoded[0])))
        finest = decoded[0] if self.asff is None else self.asff(decoded[:3])
        return crop_to(functional.pixel_shuffle(self.head(finest), 4), image)
