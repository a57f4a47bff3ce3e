"""Double the size of an int8 map by copying whole pixels and rows. The runtime's own resize goes byte by byte."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

DOUBLED = "upsampling.factors"


def doubling(source: str, result: str) -> list[onnx.NodeProto]:
    """Return nodes that do what a nearest-neighbour resize by two does. The runtime cancels their transposes."""
    pixels, twice, rows, shape, larger, doubled = (f"{result}/{step}" for step in range(6))
    return [
        helper.make_node("Transpose", [source], [pixels], perm=[0, 2, 3, 1]),
        helper.make_node("Concat", [pixels, pixels], [twice], axis=3),
        helper.make_node("Concat", [twice, twice], [rows], axis=2),
        helper.make_node("Shape", [pixels], [shape]),
        helper.make_node("Mul", [shape, DOUBLED], [larger]),
        helper.make_node("Reshape", [rows, larger], [doubled]),
        helper.make_node("Transpose", [doubled], [result], perm=[0, 3, 1, 2]),
    ]


def upsample_by_copying(model: onnx.ModelProto) -> None:
    """Rewrite a quantised `compact` graph in place: all its resizes double, and keep their input's steps."""
    graph, nodes = model.graph, list[onnx.NodeProto]()
    giver = {name: node for node in graph.node for name in node.output}
    for node in graph.node:
        resize = giver.get(node.input[0]) if node.op_type == "QuantizeLinear" else None
        if resize is not None and resize.op_type == "Resize":
            nodes += doubling(giver[resize.input[0]].input[0], node.output[0])
        else:
            nodes.append(node)
    graph.initializer.append(numpy_helper.from_array(np.array([1, 2, 2, 1]), DOUBLED))
    graph.ClearField("node")
    graph.node.extend(nodes)
