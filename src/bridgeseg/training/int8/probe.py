"""Reading a graph's inner maps and replacing its weights."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from bridgeseg.records import Rgb
from bridgeseg.segment.model import open_session


def inner_maps(model: onnx.ModelProto, names: Sequence[str], photos: Sequence[Rgb]) -> Iterator[list[np.ndarray]]:
    """Yield for each photo the named maps, (channels, H, W)."""
    probe = onnx.load_from_string(model.SerializeToString())
    probe.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in set(names))
    session = open_session(probe.SerializeToString(), "The export")
    return ([maps[0] for maps in session.run(names, {"photo": photo[None]})] for photo in photos)


def weights_of(model: onnx.ModelProto) -> dict[str, np.ndarray]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}


def set_weights(model: onnx.ModelProto, values: Mapping[str, np.ndarray]) -> None:
    for tensor in model.graph.initializer:
        kind = helper.tensor_dtype_to_np_dtype(tensor.data_type)
        tensor.CopyFrom(numpy_helper.from_array(values[tensor.name].astype(kind), tensor.name))


def own_convolutions(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    """Return the dense and the depthwise convolutions that have a weight and a bias to themselves."""
    values, uses = weights_of(model), [name for node in model.graph.node for name in node.input]
    return [
        node
        for node in model.graph.node
        if node.op_type == "Conv"
        and [name in values and uses.count(name) for name in node.input[1:]] == [1, 1]
        and helper.get_node_attr_value(node, "group") in (1, len(values[node.input[1]]))
        and (helper.get_node_attr_value(node, "group") == 1) == (values[node.input[1]].shape[1] > 1)
    ]
