"""The networks, by name.

Each takes ImageNet-normalised float (N, 3, H, W) of any height and width. In eval mode it returns logits
(N, classes, H, W); in training mode it may return (main, auxiliary). A network may also offer
`encoder_parameters()`, which train at the lower rate, and `for_export()`, an equal but faster module.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from bridgeseg.errors import InputError, UsageError

if TYPE_CHECKING:
    from torch import nn


class Network(NamedTuple):
    """Where a network lives: `module.kind(classes, module.kindOptions(...), pretrained)`, imported on first use."""

    module: str
    kind: str
    defaults: Mapping[str, object] = {}


def _smp(architecture: str, encoder: str) -> Network:
    return Network("smp", "Smp", {"architecture": architecture, "encoder": encoder})


def _segformer(encoder: str, width: int) -> Network:
    return Network("smp", "Smp", {"architecture": "segformer", "encoder": encoder, "segformer_width": width})


def _torchvision(model: str) -> Network:
    return Network("torchvision", "Torchvision", {"model": model})


SLIM_ENCODER = {"backbone": "hybrid", "widths": (64, 64, 64, 128), "depths": (1, 1, 1, 2), "subpixel": True}
SLIM_TRANS_DCN = SLIM_ENCODER | {
    "mfa_width": 32,
    "decoder_width": 32,
    "asff_width": 16,
    "dcn_groups": 2,
    "dropout": False,
}
SLIM_PID_MHENET = {"backbone": "mobilenet", "batch_norm": True, "p_width": 64, "d_width": 16, "ema_groups": 8}

NETWORKS = {
    "compact": Network("compact", "Compact"),
    "few-shot": Network("few_shot", "FewShot"),
    "trans-dcn": Network("trans_dcn", "TransDCN"),
    "pid-mhenet": Network("pid_mhenet", "PIDMHENet"),
    "trans-dcn-slim": Network("trans_dcn", "TransDCN", SLIM_TRANS_DCN),
    "segformer-slim": Network("trans_dcn", "SegFormer", SLIM_ENCODER | {"decoder_width": 64}),
    "pid-mhenet-slim": Network("pid_mhenet", "PIDMHENet", SLIM_PID_MHENET),
    "unet-slim": Network("pid_mhenet", "PIDMHENet", SLIM_PID_MHENET | {"pid": False, "mfedb": False}),
    "compact-modules": Network("compact_modules", "CompactModules"),
    "unet-vgg16": _smp("unet", "tu-vgg16.tv_in1k"),
    "unet-resnet18": _smp("unet", "tu-resnet18.a1_in1k"),
    "unet-resnet50": _smp("unet", "tu-resnet50.a1_in1k"),
    "hrnet-w18": _smp("fpn", "tu-hrnet_w18"),
    "pspnet": _smp("pspnet", "tu-resnet50.a1_in1k"),
    "deeplabv3plus": _smp("deeplabv3plus", "tu-resnet50.a1_in1k"),
    "segformer-b0": _segformer("mit_b0", 256),
    "segformer-b2": _segformer("mit_b2", 768),
    "segformer-b3": _segformer("mit_b3", 768),
    "fcn": _torchvision("fcn_resnet50"),
    "deeplabv3": _torchvision("deeplabv3_resnet50"),
    "lraspp": _torchvision("lraspp_mobilenet_v3_large"),
}


def read_options(name: str, options: Mapping[str, Any] | None = None) -> Any:
    """Return a network's typed options without building it; the error names the key that is wrong."""
    if name not in NETWORKS:
        raise UsageError(f"Unknown network {name!r}. Choose one of: {', '.join(NETWORKS)}.")
    network = NETWORKS[name]
    kind = getattr(import_module(f"bridgeseg.nets.{network.module}"), f"{network.kind}Options")
    try:
        return msgspec.convert({**network.defaults, **(options or {})}, kind, strict=False)
    except msgspec.ValidationError as error:
        known = ", ".join(kind.__struct_fields__)
        raise InputError(f"Options of {name}: {str(error).replace('$.', '')}. Its options are: {known}.") from None


def build(name: str, classes: int, pretrained: bool = True, options: Mapping[str, Any] | None = None) -> "nn.Module":
    """Build a network with `classes` output channels.

    With `pretrained`, the encoder's weights are downloaded once and cached. If that fails, an InputError says how
    to go on; the network never starts from random weights unasked.
    """
    typed = read_options(name, options)
    if classes < 1:
        raise UsageError(f"A network needs at least one output channel, got {classes}.")
    network = NETWORKS[name]
    return getattr(import_module(f"bridgeseg.nets.{network.module}"), network.kind)(classes, typed, pretrained)
