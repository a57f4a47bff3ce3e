"""Open model files with ONNX Runtime."""

import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path

import numpy as np
import onnxruntime

from bridgeseg.errors import InputError

SHIPPED_FOLDER = Path(__file__).parent.parent / "models"
# Not TensorRT: it refuses the zero points of our int8 models, and builds an engine for every size of tile.
ACCELERATORS = ("CUDAExecutionProvider",)
STDOUT_LOCK = threading.Lock()  # Two threads that redirect it at once may never put it back.
TRIAL_FEED = {"photo": np.zeros((1, 224, 224, 3), np.uint8)}


@contextmanager
def banner_on_stderr() -> Iterator[None]:
    """The runtime prints a banner when it falls back from an accelerator, on opening or on the first run."""
    with STDOUT_LOCK, redirect_stdout(sys.stderr):
        yield


def open_session(
    data: bytes, where: object, beside: Mapping[str, bytes] = {}, trial: Mapping[str, np.ndarray] = TRIAL_FEED
) -> onnxruntime.InferenceSession:
    """Open a model on one thread: tiles side by side use the cores a third better than threads within a tile.

    `beside` holds, by name, the other files in which the model's weights lie. An accelerator is tried on `trial`.
    """
    onnxruntime.disable_telemetry_events()  # Windows ignores the environment variable.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # It keeps a plan and a buffer for every input shape it has seen.
    options.log_severity_level = 4
    for name, contents in beside.items():
        options.add_external_initializers_from_files_in_memory([name], [contents], [len(contents)])
    providers = [name for name in ACCELERATORS if name in onnxruntime.get_available_providers()]
    try:
        with banner_on_stderr() if providers else nullcontext():
            session = onnxruntime.InferenceSession(data, options, providers=[*providers, "CPUExecutionProvider"])
            if providers:
                session.run(None, dict(zip((each.name for each in session.get_inputs()), trial.values(), strict=True)))
    except Exception as error:  # The runtime's errors share no narrower base.
        raise InputError(f"{where}: not a readable ONNX model ({str(error).splitlines()[0][-120:]}).") from None
    session.disable_fallback()
    return session
