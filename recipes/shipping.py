"""The steps by which any recipe's run becomes files of the package."""

from pathlib import Path

import numpy as np
import onnx
from torch import Tensor, nn

from bridgeseg.files import write_atomic
from bridgeseg.records import Rgb
from bridgeseg.segment import ModelCard
from bridgeseg.training.exporting import MAX_DIFFERENCE, largest_difference, to_onnx, with_card


def round_to_half(net: nn.Module) -> dict[str, Tensor]:
    """Return the weights in half precision, which halves what fine-tuning needs shipped. The network gets them too."""
    state = {name: tensor.half() if tensor.ndim > 1 else tensor for name, tensor in net.state_dict().items()}
    net.load_state_dict(state)
    return state


def checked_onnx(net: nn.Module, card: ModelCard, photo: Rgb) -> bytes:
    data = to_onnx(net, card)
    if largest_difference(net, data, [np.ascontiguousarray(photo)]) > MAX_DIFFERENCE:
        raise SystemExit("The export differs from the network.")
    return data


def write_model(path: Path, data: bytes, card: ModelCard) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(path, with_card(onnx.load_from_string(data), card))
