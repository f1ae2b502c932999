"""What to tell a user whose NVIDIA GPU the installed torch cannot use."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

QUERY = ("nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader")
QUERY_SECONDS = 20


class Build(NamedTuple):
    """One of torch's CUDA builds, and the compute capabilities that it has kernels for."""

    cuda: str
    oldest_card: float
    newest_card: float
    oldest_driver: int


# As in torch.cuda.PYTORCH_RELEASES_CODE_CC. The first is what PyPI has.
BUILDS = (Build("13.0", 7.5, 12.9, 580), Build("12.6", 5.0, 9.0, 525))


def unused_gpu() -> str | None:
    """The machine's first GPU and how to get it to work, unless there is none or all are hidden."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    try:
        listing = subprocess.check_output(
            QUERY, text=True, stderr=subprocess.DEVNULL, timeout=QUERY_SECONDS
        )
        name, capability, driver = listing.partition("\n")[0].split(", ")
        return _advice(name, float(capability), int(driver.partition(".")[0]))
    except (OSError, subprocess.SubprocessError, ValueError):
        if not Path("/dev/nvidia0").exists():
            return None
        return "torch cannot use the NVIDIA GPU here, and nvidia-smi fails. Update the driver."


def _advice(name: str, capability: float, driver: int) -> str:
    import torch

    fault = f"torch {torch.__version__} cannot use the {name} here."
    builds = [build for build in BUILDS if build.oldest_card <= capability <= build.newest_card]
    if not builds:
        return f"{fault} See https://pytorch.org/get-started/locally/ for a build that can."
    build = next((each for each in builds if each.oldest_driver <= driver), builds[-1])
    steps = []
    if driver < build.oldest_driver:
        steps.append(f"update the NVIDIA driver from {driver} to {build.oldest_driver} or later")
    if torch.version.cuda != build.cuda:
        # Without the build's tag, pip would find the requirement already met.
        release, tag = torch.__version__.partition("+")[0], f"cu{build.cuda.replace('.', '')}"
        index = f"https://download.pytorch.org/whl/{tag}"
        steps.append(f"run: pip install torch=={release}+{tag} --index-url {index}")
    if not steps:
        return f"{fault} It is the right build, so check the driver and CUDA_VISIBLE_DEVICES."
    return f"{fault} To use it, {', and '.join(steps)}"
