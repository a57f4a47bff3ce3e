"""Stand-ins with known answers, for tests of everything around the networks."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from bridgeseg.segment.card import METADATA_KEY, DetectionRule, ModelCard, WorkingScale, encode_card


def dark_model(path, classes=("crack",), level=80, rules=None, working=None):
    """Write a model whose every channel fires on the pixels whose mean is below `level`; return its path."""
    constants = {
        "weight": np.full((len(classes), 3, 1, 1), -0.5 / 3, np.float32),
        "bias": np.full(len(classes), 0.5 * level, np.float32),
    }
    graph = helper.make_graph(
        [
            helper.make_node("Cast", ["photo"], ["real"], to=TensorProto.FLOAT),
            helper.make_node("Transpose", ["real"], ["planar"], perm=[0, 3, 1, 2]),
            helper.make_node("Conv", ["planar", "weight", "bias"], ["logits"]),
            helper.make_node("Sigmoid", ["logits"], ["probability"]),
        ],
        "dark",
        [helper.make_tensor_value_info("photo", TensorProto.UINT8, ["n", "h", "w", 3])],
        [helper.make_tensor_value_info("probability", TensorProto.FLOAT, ["n", len(classes), "h", "w"])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    rules = rules or dict.fromkeys(classes, DetectionRule(min_size_px=4))
    card = ModelCard("dark", tuple(classes), rules, working or WorkingScale())
    helper.set_model_props(model, {METADATA_KEY: encode_card(card)})
    onnx.save(model, path)
    return path
