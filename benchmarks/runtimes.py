"""ONNX Runtime and OpenVINO as peers in span prediction, each at its best on a CPU.

Both get one unpadded text at a time on each core, which is faster than padded batches. Exporting
and compiling the network are not timed.
"""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch

Texts = Sequence[list[int]]
Runtime = Callable[[Texts], list[Any]]
"""From each text's token ids to its start and end logits."""

# All three libraries would otherwise report their use to their makers.
os.environ.update(ORT_DISABLE_TELEMETRY="1", NNCF_CI="1")
sys.modules["openvino_telemetry"] = None


class _Unmasked(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        output = self.model(ids)
        return torch.cat([output.start_logits, output.end_logits])


def runtimes(model: Any, sample: Texts, bf16: bool, folder: Path) -> Iterator[tuple[str, Runtime]]:
    """Each peer with its name. `sample` calibrates OpenVINO's 8-bit mode."""
    import nncf
    import openvino
    from onnxruntime.quantization import quantize_dynamic

    exported, quantised = folder / "model.onnx", folder / "int8.onnx"
    torch.onnx.export(
        _Unmasked(model).eval(),
        (torch.tensor([sample[0]]),),
        exported,
        input_names=["ids"],
        dynamic_axes={"ids": {1: "tokens"}},
        dynamo=False,
    )
    yield "ONNX Runtime, fp32", _onnx_runtime(exported)
    quantize_dynamic(exported, quantised, ["MatMul"], per_channel=True, reduce_range=True)
    yield "ONNX Runtime, 8 bits", _onnx_runtime(quantised)

    network = openvino.Core().read_model(exported)
    yield f"OpenVINO, {'bf16' if bf16 else 'fp32'}", _openvino(network, bf16)
    calibration = nncf.Dataset([np.array([ids]) for ids in sample])
    network = nncf.quantize(
        network, calibration, subset_size=len(sample), model_type=nncf.ModelType.TRANSFORMER
    )
    yield "OpenVINO, 8 bits", _openvino(network, bf16)


def _onnx_runtime(path: Path) -> Runtime:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)

    def logits(texts: Texts) -> list[Any]:
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            return list(pool.map(lambda ids: session.run(None, {"ids": [ids]})[0], texts))

    return logits


def _openvino(network: Any, bf16: bool) -> Runtime:
    import openvino

    settings = {
        "PERFORMANCE_HINT": "THROUGHPUT",
        "NUM_STREAMS": torch.get_num_threads(),
        "INFERENCE_PRECISION_HINT": "bf16" if bf16 else "f32",
    }
    queue = openvino.AsyncInferQueue(openvino.Core().compile_model(network, "CPU", settings))

    def logits(texts: Texts) -> list[Any]:
        found: list[Any] = [None] * len(texts)

        def keep(request: Any, at: int) -> None:
            found[at] = request.get_output_tensor().data.copy()

        queue.set_callback(keep)
        for at, ids in enumerate(texts):
            queue.start_async([np.array([ids])], at)
        queue.wait_all()
        return found

    return logits
