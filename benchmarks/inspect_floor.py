"""The least time that `inspect` could take: decoding, plus every network's arithmetic at the machine's best rate."""

import json
import math
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bridgeseg  # isort: skip  (it turns the runtime's telemetry off)
import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from bridgeseg.media.find import find_photos
from bridgeseg.segment.cores import allowed_cores
from bridgeseg.segment.runtime import open_session

CORES = allowed_cores()
SIDE = 1024
FLOAT_PRODUCTS = ("Conv", "ConvTranspose", "MatMul", "FusedMatMul", "Gemm", "MultiHeadAttention")
INT8_PRODUCTS = ("ConvInteger", "MatMulInteger", "MatMulIntegerToFloat", "DynamicQuantizeMatMul", "QLinearMatMul")

Feed = dict[str, np.ndarray]
Shapes = tuple[tuple[int, ...], ...]


def seconds_of(work: Callable[[], object], repeats: int = 1) -> float:
    """Return the median time of some calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def matrix_rate(operator: str, given: type, weights: type) -> float:
    """Return the multiply-accumulates a second in a large matrix product, one on each core at the same time."""
    feed = {"x": np.ones((SIDE, SIDE), given)}
    ends = [helper.make_tensor_value_info("x", numpy_helper.from_array(feed["x"]).data_type, (SIDE, SIDE))]
    node, matrix = helper.make_node(operator, ["x", "w"], ["y"]), np.ones((SIDE, SIDE), weights)
    graph = helper.make_graph(
        [node], "product", ends, [helper.make_empty_tensor_value_info("y")], [numpy_helper.from_array(matrix, "w")]
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 18)])
    session = open_session(model.SerializeToString(), operator)

    def best(_: int) -> float:
        return SIDE**3 / min(seconds_of(lambda: session.run(None, feed)) for _ in range(60))

    with ThreadPoolExecutor(CORES) as pool:
        return sum(pool.map(best, range(CORES)))


def matrix_rates() -> np.ndarray:
    """Return the rates in float32 and in int8."""
    return np.array([matrix_rate("MatMul", np.float32, np.float32), matrix_rate("MatMulInteger", np.uint8, np.int8)])


class Counted:
    """Stands in for one of our networks, and notes how often it runs on each shape of input."""

    def __init__(self, session: onnxruntime.InferenceSession, data: bytes, beside: Mapping[str, bytes]) -> None:
        self._session, self._data, self._beside = session, data, beside
        self._feeds: dict[Shapes, Feed] = {}
        self._calls: list[Shapes] = []

    def __getattr__(self, name: str) -> object:
        return getattr(self._session, name)

    def run(self, outputs: list[str] | None, feed: Feed) -> list[np.ndarray]:
        shapes = tuple(array.shape for array in feed.values())
        self._feeds.setdefault(shapes, feed)
        self._calls.append(shapes)
        return self._session.run(outputs, feed)

    def forget(self) -> None:
        self._feeds, self._calls = {}, []

    def macs(self, scratch: Path) -> np.ndarray:
        """Return the float32 and int8 multiply-accumulates of all runs since `forget`."""
        calls = Counter(self._calls)
        if not calls:
            return np.zeros(2)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_profiling, options.profile_file_prefix = True, str(scratch / "profile")
        for name, contents in self._beside.items():
            options.add_external_initializers_from_files_in_memory([name], [contents], [len(contents)])
        profiled = onnxruntime.InferenceSession(self._data, options, providers=["CPUExecutionProvider"])
        for shapes in calls:
            profiled.run(None, self._feeds[shapes])
        events = json.loads(Path(profiled.end_profiling()).read_bytes())
        return np.array(list(calls.values())) @ macs_of_runs(events, onnx.load_from_string(self._data).graph)


def count_networks() -> list[Counted]:
    """Have every network that bridgeseg opens from now on counted. They are added to the returned list."""
    networks = []

    def open_counted(
        data: bytes, where: object, beside: Mapping[str, bytes] = {}, *more: Feed, **named: Feed
    ) -> Counted:
        networks.append(Counted(open_session(data, where, beside, *more, **named), data, beside))
        return networks[-1]

    for name, module in list(sys.modules.items()):
        if name.startswith("bridgeseg.segment") and getattr(module, "open_session", None) is open_session:
            module.open_session = open_counted
    return networks


def macs_of_runs(events: list[dict], graph: onnx.GraphProto) -> np.ndarray:
    """Return (runs, 2): the float32 and int8 multiply-accumulates of each run that the profiler saw."""
    stored_as_bytes = {node.output[0] for node in graph.node if node.op_type == "DequantizeLinear"}
    in_int8 = {f"{node.name}_kernel_time" for node in graph.node if stored_as_bytes & set(node.input[1:2])}
    runs, macs = [], np.zeros(2)
    for event in events:
        if event["name"] == "model_run":  # It follows the events of its nodes.
            runs.append(macs)
            macs = np.zeros(2)
        elif (node := event.get("args", {})).get("op_name") in (*FLOAT_PRODUCTS, *INT8_PRODUCTS):
            macs[int(node["op_name"] in INT8_PRODUCTS or event["name"] in in_int8)] += macs_of_node(node)
    return np.array(runs)


def macs_of_node(node: dict) -> int:
    first, *rest = (next(iter(entry.values())) for entry in node["input_type_shape"])
    result = next(iter(node["output_type_shape"][0].values()))
    if node["op_name"] == "MultiHeadAttention":  # Queries by keys, and weights by values.
        return 2 * math.prod(result) * result[1]
    if node["op_name"] in ("Conv", "ConvTranspose", "ConvInteger"):
        return math.prod(first if node["op_name"] == "ConvTranspose" else result) * math.prod(rest[0][1:])
    return math.prod(result) * first[-1]


def floor_seconds(folder: Path, networks: list[Counted], rates: np.ndarray, scratch: Path) -> float:
    """Return the arithmetic of all that the networks have just done over the matrix rates, plus decoding the photos."""
    decoding = seconds_of(lambda: [bridgeseg.read_photo(path).shape for path in find_photos(folder)])
    macs = sum(network.macs(scratch) for network in networks)
    return float(np.sum(macs / rates)) + decoding / CORES
