"""Choosing the device and the precision, without importing torch where no GPU can be."""

import platform
import re
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from tabqa_bench.cache.stores import TimedAnswer
from tabqa_bench.contracts.errors import TabqaError, UsageError, unknown_name
from tabqa_bench.messages import say
from tabqa_bench.running.cuda_builds import unused_gpu

PRECISIONS = ("auto", "fp32", "bf16", "fp16")


@dataclass(frozen=True)
class Hardware:
    """Where models run."""

    device: str
    precision: str
    processor: str
    is_users_precision: bool = False
    """Whether `--precision` chose it. Otherwise it is the fastest."""
    notice: str | None = None
    """Why a GPU that is here was passed over."""


def choose_hardware(device: str, precision: str) -> Hardware:
    """CUDA, then MPS, then the CPU; bf16 wherever there are instructions for it."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise unknown_name("device", device, ("auto", "cpu", "mps", "cuda"))
    if precision not in PRECISIONS:
        raise unknown_name("precision", precision, PRECISIONS)
    notice = None
    if device == "auto":
        device = "cuda" if gpu_count() and has_kernels(0) else "mps" if _has_mps() else "cpu"
        if device == "cpu" and (advice := unused_gpu()):
            say(notice := f"Models will run on the CPU: {advice}")
    best = _cuda(device) if device.startswith("cuda") else _mps() if device == "mps" else _cpu()
    if precision == "fp16" and not device.startswith("cuda"):
        raise UsageError("--precision fp16 needs a CUDA GPU. Use bf16 or fp32.")
    if precision != "auto":
        best = replace(best, precision=precision, is_users_precision=True)
    return replace(best, notice=notice)


def gpu_count() -> int:
    """How many CUDA devices torch finds."""
    drivers = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")
    if not (any(Path(path).exists() for path in drivers) or shutil.which("nvidia-smi")):
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def has_kernels(number: int) -> bool:
    """Whether torch was built for this GPU. It also finds those on which nothing can run."""
    import torch

    targets = re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    if not targets:  # AMD's have other names
        return True
    major, minor = torch.cuda.get_device_capability(number)
    for kind, digits in targets:
        built = divmod(int(digits), 10)
        # Machine code serves the later cards of its generation, and PTX serves all later cards.
        if built <= (major, minor) and (kind == "compute" or built[0] == major):
            return True
    return False


def check_gpus(batch: Iterable[TimedAnswer]) -> None:
    """Stop if answers are missing because CUDA has failed, as then all later ones would be too."""
    torch = sys.modules.get("torch")
    if not torch or all(each.answer.text is not None for each in batch):
        return
    for number in range(gpu_count()):
        # A card that this process has not used may be full of another's work, such as a server's.
        if not torch.cuda.memory_reserved(number):
            continue
        try:
            torch.cuda.synchronize(number)
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise TabqaError(
                f"stopped, because the GPU has failed ({cause}), and only a new process can use "
                "it again. If that recurs, --device cpu may show the cause."
            ) from error


def _has_mps() -> bool:
    if (platform.system(), platform.machine()) != ("Darwin", "arm64"):
        return False
    import torch

    return torch.backends.mps.is_available()


def _cuda(device: str) -> Hardware:
    count, number = gpu_count(), int(device.partition(":")[2] or 0)
    if 0 < count <= number:
        raise UsageError(f"--device {device}: the last GPU that torch finds is cuda:{count - 1}.")
    if number and count and not has_kernels(number):
        raise UsageError(f"--device {device}: this build of torch has no kernels for that GPU.")
    if not (count and has_kernels(number)):
        fault = unused_gpu() or "torch finds no CUDA GPU that it can use. Use --device cpu."
        raise UsageError(f"--device {device}: {fault}")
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
