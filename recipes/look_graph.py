"""The second look's model file: the first blocks of the area model's DINOv2, and a head on chosen patches."""

import io
import warnings

import numpy as np
import onnx
import torch
from onnx.external_data_helper import set_external_data
from torch import Tensor, nn

from bridgeseg.segment.second_look import ENCODER_FILE, TRIAL_FEED
from bridgeseg.training.exporting import OPSET
from bridgeseg.training.int8 import quantised
from bridgeseg.training.predictor import Normalise
from bridgeseg.training.weights import load_net

SHARED_BYTES = 1024  # Smaller tensors are not worth sharing.

Head = tuple[np.ndarray, float]  # A weight for each feature, and the bias.


class Look(nn.Module):
    """A window and the numbers of some of its patches, to their opinions or, without a head, to their features."""

    def __init__(self, blocks: tuple[int, ...], head: Head | None) -> None:
        super().__init__()
        self.normalise, self.net, self.blocks, self.head = Normalise(), load_net("area")[0], blocks, head

    def forward(self, photo: Tensor, patches: Tensor) -> Tensor:
        tokens = self.net.tokens(self.normalise(photo)).flatten(2).transpose(1, 2)
        features = self.net.encode(tokens.index_select(1, patches), self.blocks)[0]
        if self.head is None:
            return features
        # No matrix product, which would be quantised.
        return (features * torch.tensor(self.head[0], dtype=torch.float32)).sum(1) + self.head[1]


def look_graph(blocks: tuple[int, ...], head: Head | None) -> onnx.ModelProto:
    """Return the int8 graph. Its weights are rounded as the shipped area model's were, so they come out the same."""
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            Look(blocks, head).eval(),
            tuple(map(torch.tensor, TRIAL_FEED.values())),
            buffer := io.BytesIO(),
            input_names=list(TRIAL_FEED),
            output_names=["opinion"],
            opset_version=OPSET,
            dynamic_axes={name: {0: "count"} for name in ("patches", "opinion")},
            dynamo=False,
        )
    return quantised(buffer.getvalue(), "few-shot", [])


def share_weights(model: onnx.ModelProto, area: bytes) -> None:
    """Replace the tensors that the area model's file holds by ONNX's references to their places in it."""
    for tensor in model.graph.initializer:
        if len(tensor.raw_data) >= SHARED_BYTES and (offset := area.find(tensor.raw_data)) >= 0:
            set_external_data(tensor, ENCODER_FILE, offset, len(tensor.raw_data))
            tensor.ClearField("raw_data")
