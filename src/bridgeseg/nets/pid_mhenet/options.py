"""PID-MHENet's switches. The defaults are the paper's full model."""

from typing import Annotated, Literal

import msgspec

Channels = Annotated[int, msgspec.Meta(ge=1, le=2048)]


class PIDMHENetOptions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pid: bool = True  # Tables 5 and 7: the P and D branches, and PAE.
    mfedb: bool = True  # Table 7. With neither, this is the paper's baseline U-Net.
    ema: bool = True  # Table 6: the two halves of MFEDB.
    cae: bool = True
    backbone: Literal["vgg16", "resnet50", "mobilenet"] = "vgg16"  # Table 5; the last is the slim I branch.
    weights: str | None = None  # The I branch starts from these: a hub name or a folder. Default: timm's VGG16.
    p_width: Channels = 256  # Table 2.
    d_width: Channels = 64  # Table 3.
    ema_groups: Literal[1, 2, 4, 8, 16, 32] = 32

    # Where the text allows two readings.
    batch_norm: bool = False  # In the I branch and the UpBlocks; helps a random start.
    p_source: Literal["stage1", "stage2"] = "stage1"
    d_source: Literal["stage3", "stage2"] = "stage3"
    pae_fusion: Literal["sum", "product"] = "sum"
    cae_gate: Literal["sigmoid", "softmax"] = "sigmoid"  # Eq. 7 prints the softmax.

    def __post_init__(self) -> None:
        if self.backbone == "resnet50" and (self.pid or self.mfedb):
            raise ValueError('backbone = "resnet50" is the plain U-Net, so it needs pid = false and mfedb = false')
