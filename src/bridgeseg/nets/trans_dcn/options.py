"""Trans-DCN's switches. The defaults are the paper's full model."""

from typing import Annotated, Literal

import msgspec

Width = Annotated[int, msgspec.Meta(ge=64, le=2048, multiple_of=64)]
Channels = Annotated[int, msgspec.Meta(ge=4, le=2048, multiple_of=4)]
Count = Annotated[int, msgspec.Meta(ge=1, le=64)]


class EncoderOptions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    backbone: str = "mit"  # Table 4: the paper's encoder, the slim "hybrid", or the name of a four-scale timm model.
    weights: str = "nvidia/mit-b2"  # The paper's encoder starts from these: a hub name or a folder.
    widths: tuple[Width, Width, Width, Width] = (64, 128, 320, 512)  # Table 5; one head per 64 channels.
    depths: tuple[Count, Count, Count, Count] = (3, 4, 6, 3)  # Table 1.


class SegFormerOptions(EncoderOptions, frozen=True):
    decoder_width: Channels = 768
    subpixel: bool = False


class TransDCNOptions(EncoderOptions, frozen=True):
    mfa: bool = True  # Table 3, as are the next three.
    pyramid: Literal["spp-dcn", "aspp", "none"] = "spp-dcn"  # "aspp" is figure 12's.
    asff: bool = True
    aux: bool = True

    shortcut: bool = True  # Table 6, as are the next two.
    mlp: bool = True
    se: bool = True
    dilations: Annotated[tuple[Count, ...], msgspec.Meta(min_length=1, max_length=16)] = (3, 6, 12, 18, 24)  # Table 7.
    deform: bool = True  # False leaves each branch a fixed mean of nine dilated taps, as the released code trains it.
    asff_width: Annotated[int, msgspec.Meta(ge=1, le=2048)] = 128  # Table 8.

    # What the slim network changes, besides its encoder.
    mfa_width: Channels = 768
    decoder_width: Channels = 256  # Of the pyramid and the head.
    dcn_groups: Literal[1, 2, 4] = 4  # Each group of channels samples its own nine points.
    dropout: bool = True  # A narrow decoder has no channels to spare.
    subpixel: bool = False  # Predict each 4x4 block of pixels outright, in place of enlarging the logits.
