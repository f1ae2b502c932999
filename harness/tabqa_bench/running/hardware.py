"""Choosing the device and the precision, without importing torch where no GPU can be."""

import platform
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from tabqa_bench.contracts.errors import UsageError, unknown_name

PRECISIONS = ("auto", "fp32", "bf16", "fp16")


@dataclass(frozen=True)
class Hardware:
    """Where models run."""

    device: str
    precision: str
    processor: str
    is_users_precision: bool = False
    """Whether `--precision` chose it. Otherwise it is the fastest."""


def choose_hardware(device: str, precision: str) -> Hardware:
    """CUDA, then MPS, then the CPU; bf16 wherever there are instructions for it."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise unknown_name("device", device, ("auto", "cpu", "mps", "cuda"))
    if precision not in PRECISIONS:
        raise unknown_name("precision", precision, PRECISIONS)
    if device == "auto":
        device = "cuda" if gpu_count() else "mps" if _has_mps() else "cpu"
    best = _cuda(device) if device.startswith("cuda") else _mps() if device == "mps" else _cpu()
    if precision == "fp16" and not device.startswith("cuda"):
        raise UsageError("--precision fp16 needs a CUDA GPU. Use bf16 or fp32.")
    return best if precision == "auto" else Hardware(device, precision, best.processor, True)


def gpu_count() -> int:
    """How many CUDA devices torch can use."""
    drivers = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")
    if not (any(Path(path).exists() for path in drivers) or shutil.which("nvidia-smi")):
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def _has_mps() -> bool:
    if (platform.system(), platform.machine()) != ("Darwin", "arm64"):
        return False
    import torch

    return torch.backends.mps.is_available()


def _cuda(device: str) -> Hardware:
    count = gpu_count()
    if int(device.partition(":")[2] or 0) >= count:
        raise UsageError(
            f"--device {device}: torch finds {count or 'no'} CUDA GPU here. "
            "Use --device cpu, or check the driver and that torch is a CUDA build."
        )
    import torch

    with torch.cuda.device(device):
        # By default torch also says yes for cards that only emulate bf16, such as a V100 or T4.
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return Hardware(device, "bf16" if native else "fp16", torch.cuda.get_device_name())


def _mps() -> Hardware:
    if not _has_mps():
        raise UsageError("--device mps needs a Mac with Apple silicon. Use --device cpu.")
    return Hardware("mps", "fp32", "Apple silicon")


def _cpu() -> Hardware:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    name = re.search(r"model name\s*: (.*)", text)
    native = re.search(r"\b(avx512_bf16|amx_bf16)\b", text)
    vectors = native or re.search(r"\bavx512f\b", text) or re.search(r"\bavx2\b", text)
    processor = (name[1] if name else platform.machine()) + (f" ({vectors[0]})" if vectors else "")
    return Hardware("cpu", "bf16" if native else "fp32", processor)
