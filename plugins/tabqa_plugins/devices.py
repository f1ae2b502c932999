"""What the models that run on torch share: number formats, copies to a GPU, and its memory."""

import torch
from numpy.typing import ArrayLike
from torch import Tensor

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def upload(values: ArrayLike, device: torch.device) -> Tensor:
    """A tensor on the device. CUDA queues the copy, where a plain one would wait for all before."""
    tensor = torch.as_tensor(values)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def is_lack_of_memory(error: RuntimeError) -> bool:
    """Only CUDA's allocator has a class for it. MPS and the CPU raise a plain `RuntimeError`."""
    return isinstance(error, torch.OutOfMemoryError) or any(
        words in str(error) for words in ("out of memory", "can't allocate memory")
    )
