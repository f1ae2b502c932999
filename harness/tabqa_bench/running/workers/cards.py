"""Giving each local worker one GPU, and hiding the others from it."""

import asyncio
import os
from collections.abc import Sequence

from distributed import Nanny, Status

from tabqa_bench.running import hardware


def cards_for(device: str) -> list[str]:
    """The GPUs that `cuda` or `cuda:N` stands for, by the names that the driver knows them by."""
    if number := device.partition(":")[2]:
        numbers = [int(number)]
    else:
        numbers = list(filter(hardware.has_kernels, range(hardware.gpu_count())))
    # Torch numbers only the cards that it is shown, such as those that Slurm gave this job.
    if shown := os.environ.get(_variable()):
        return [shown.split(",")[number].strip() for number in numbers]
    return list(map(str, numbers))


def nanny_for(cards: Sequence[str]) -> type[Nanny]:
    """A starter of worker processes, of which number N sees only card N."""
    one_at_a_time = asyncio.Lock()

    class OneCardNanny(Nanny):
        async def instantiate(self) -> Status:
            # Dask sets a worker's own variables only after importing the user's main module,
            # which may have started CUDA by then. So the worker inherits this one.
            async with one_at_a_time:
                variable = _variable()
                before = os.environ.get(variable)
                os.environ[variable] = cards[self.name]
                try:
                    return await super().instantiate()
                finally:
                    if before is None:
                        del os.environ[variable]
                    else:
                        os.environ[variable] = before

    return OneCardNanny


def _variable() -> str:
    """AMD's driver reads CUDA's variable too, unless its own is set."""
    return "HIP_VISIBLE_DEVICES" if "HIP_VISIBLE_DEVICES" in os.environ else "CUDA_VISIBLE_DEVICES"
