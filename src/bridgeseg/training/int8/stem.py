"""Let a small network's first convolution read the photo's bytes as they lie in memory.

In int8, normalising and convolving three channels would take longer than all the rest of `compact`. So the
normalisation goes into the weights, and four neighbouring pixels are read as twelve channels, which the runtime's
quick kernels accept. Each such group gives one or two output pixels. Only the outermost row and column differ from the
original: beyond them lies one grey instead of the mean colour.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.utils import Extractor

from bridgeseg.training.predictor import MEAN, SPREAD

GREY = 116
CENTRED = "stem.4"  # The photo less GREY, as the first convolution reads it.
GROUP_PX = 4
STEMS = ((3, 2, 1), (6, 4, 2))  # The kernel, stride and padding of `compact`'s first convolution, by `stem_stride`.


def grouped(weight: np.ndarray, stride: int, padding: int) -> np.ndarray:
    """Turn (out, 3, k, k) into (out * pixels a group gives, 12, k, 2), over the group on the left and the group."""
    kernel = weight.shape[3]
    wide = np.zeros((GROUP_PX // stride, *weight.shape[:3], 2 * GROUP_PX), np.float32)
    for pixel, taps in enumerate(wide):
        left = GROUP_PX + pixel * stride - padding
        taps[..., left : left + kernel] = weight
    return wide.reshape(-1, 3, kernel, 2, GROUP_PX).transpose(0, 4, 1, 2, 3).reshape(-1, 3 * GROUP_PX, kernel, 2)


def read_bytes_directly(model: onnx.ModelProto) -> bool:
    """Rewrite a `compact` graph in place. Return False, with nothing changed, if its encoder starts another way."""
    graph, tensors = model.graph, {tensor.name: tensor for tensor in model.graph.initializer}
    stem = next(node for node in graph.node if node.op_type == "Conv")
    pad = next(node for node in graph.node if stem.input[0] in node.output)
    (relu, *others) = (node for node in graph.node if stem.output[0] in node.input)
    form = tuple(helper.get_node_attr_value(stem, name)[0] for name in ("kernel_shape", "strides", "pads"))
    if form not in STEMS or (pad.op_type, relu.op_type) != ("Pad", "Relu") or others or stem.input[-1] not in tensors:
        return False
    _, stride, padding = form
    weight, bias = (numpy_helper.to_array(tensors[name]) for name in stem.input[1:])
    weight = weight / np.reshape(SPREAD, (3, 1, 1))
    bias = bias + weight.sum((2, 3)) @ (GREY - np.array(MEAN))
    values = {
        "stem.weight": grouped(weight, stride, padding),
        "stem.bias": np.tile(bias, GROUP_PX // stride).astype(np.float32),
        "stem.step": np.array(1, np.float32),
        "stem.grey": np.array(GREY, np.uint8),
        "stem.groups": np.array([0, 0, -1, 3 * GROUP_PX]),
        "stem.pixels": np.array([0, 0, -1, len(bias)]),
        "stem.axes": np.array([0, 3, 1, 2]),
    }
    graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in values.items())
    steps: list[tuple[str, list[str], dict]] = [
        ("Pad", [pad.input[1], "", "stem.axes"], {"mode": "edge"}),
        ("Reshape", ["stem.groups"], {}),
        ("Transpose", [], {"perm": [0, 3, 1, 2]}),
        ("DequantizeLinear", ["stem.step", "stem.grey"], {}),
        ("Conv", ["stem.weight", "stem.bias"], {"group": 1, "strides": [stride, 1], "pads": [padding, 1, padding, 0]}),
        ("Relu", [], {}),
        ("Transpose", [], {"perm": [0, 2, 3, 1]}),
        ("Reshape", ["stem.pixels"], {}),
        ("Transpose", [], {"perm": [0, 3, 1, 2]}),
    ]
    names = ["photo", *(f"stem.{number}" for number in range(1, len(steps))), relu.output[0]]
    at = list(graph.node).index(pad)
    for node in pad, stem, relu:
        graph.node.remove(node)
    for number, (kind, inputs, options) in enumerate(steps):
        node = helper.make_node(kind, [names[number], *inputs], [names[number + 1]], f"stem/{number}", **options)
        graph.node.insert(at + number, node)
    # The normalised photo is now asked only for its size, which the transposed bytes have too.
    transposed, normalised = (next(n for n in graph.node if n.op_type == kind) for kind in ("Transpose", "Mul"))
    for node in graph.node:
        node.input[:] = [transposed.output[0] if name == normalised.output[0] else name for name in node.input]
    _prune(model)
    return True


def skip_requantising(model: onnx.ModelProto) -> None:
    """The quantiser does not see that the photo is bytes already, and rounds it again. Undo that, in place."""
    next(node for node in model.graph.node if node.op_type == "Conv").input[0] = CENTRED
    _prune(model)


def _prune(model: onnx.ModelProto) -> None:
    model.graph.CopyFrom(Extractor(model).extract_model(["photo"], ["probability"]).graph)
