"""The whole network (section 3.2, figure 5)."""

from collections.abc import Iterator
from copy import deepcopy

from torch import Tensor, nn

from bridgeseg.nets.layers import crop_to, enlarge, pad_to
from bridgeseg.nets.trans_dcn import mfa, spp_dcn
from bridgeseg.nets.trans_dcn.asff import ASFF
from bridgeseg.nets.trans_dcn.encoder import build_encoder
from bridgeseg.nets.trans_dcn.folds import FoldedHead, FoldedMFA
from bridgeseg.nets.trans_dcn.heads import DecoderHead, auxiliary_head, to_full_size
from bridgeseg.nets.trans_dcn.options import TransDCNOptions


class TransDCN(nn.Module):
    """Encoder, MFA and SPP-DCN give context; ASFF gives detail; the head joins them."""

    def __init__(self, classes: int, options: TransDCNOptions, pretrained: bool) -> None:
        super().__init__()
        self.encoder = build_encoder(options, pretrained)
        widths, fused, self.options = self.encoder.widths, options.mfa_width, options
        self.mfa: nn.Module = mfa.MFA(widths, fused, options.dropout) if options.mfa else mfa.LastStage(widths, fused)
        self.pyramid = spp_dcn.build_pyramid(fused, options)
        self.asff = ASFF(widths[:3], options.asff_width) if options.asff else None
        self.head: nn.Module = DecoderHead(classes, options)
        aux_inputs = fused if options.mfa else widths[2]
        self.aux_head = auxiliary_head(aux_inputs, fused // 4, classes) if options.aux else None

    def forward(self, images: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        stages = self.encoder(pad_to(images, 32))
        fused, third = self.mfa(stages)
        detail = None if self.asff is None else self.asff(stages[:3])
        logits = crop_to(to_full_size(self.head(self.pyramid(fused), detail), self.options.subpixel), images)
        if self.training and self.aux_head is not None:
            return logits, crop_to(enlarge(self.aux_head(third), 16, corners=True), images)
        return logits

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        """The paper's encoder, which includes MFA."""
        yield from self.encoder.parameters()
        yield from self.mfa.parameters()

    def for_export(self) -> nn.Module:
        """Return a copy for inference that gives the same logits with a third less arithmetic."""
        net = deepcopy(self).eval()
        net.aux_head = None
        if isinstance(net.mfa, mfa.MFA):
            net.mfa = FoldedMFA(net.mfa)
        if isinstance(net.head, DecoderHead):
            net.head = FoldedHead(net.head, self.options.decoder_width)
        return net.eval()
