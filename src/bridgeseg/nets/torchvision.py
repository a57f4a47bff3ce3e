"""Baselines from torchvision."""

from collections.abc import Iterator
from typing import Literal

import msgspec
from torch import Tensor, nn
from torchvision.models import get_model

from bridgeseg.nets.weights import downloading


class TorchvisionOptions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    model: Literal["fcn_resnet50", "deeplabv3_resnet50", "lraspp_mobilenet_v3_large"]


class Torchvision(nn.Module):
    """The library's network, with its auxiliary head where it has one."""

    def __init__(self, classes: int, options: TorchvisionOptions, pretrained: bool) -> None:
        super().__init__()
        aux = {} if options.model.startswith("lraspp") else {"aux_loss": True}
        weights = "DEFAULT" if pretrained else None
        with downloading(f"of torchvision's {options.model}", needed=pretrained):
            self.body = get_model(options.model, weights_backbone=weights, num_classes=classes, **aux)

    def forward(self, images: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        outputs = self.body(images)
        return (outputs["out"], outputs["aux"]) if self.training and "aux" in outputs else outputs["out"]

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        return self.body.backbone.parameters()
