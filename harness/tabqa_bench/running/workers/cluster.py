"""Starting or joining a Dask cluster, and checking its workers."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import metadata
from typing import TYPE_CHECKING

from tabqa_bench.contracts.errors import TabqaError, UsageError, describe
from tabqa_bench.messages import say
from tabqa_bench.running.hardware import Hardware, choose_hardware
from tabqa_bench.running.request import Setup

if TYPE_CHECKING:
    from distributed import Client


CONNECT_SECONDS = 5
MUST_MATCH = ("tabqa-bench", "distributed", "torch", "transformers")


@dataclass(frozen=True)
class Cluster:
    """A connection to workers that can do our work."""

    client: "Client"
    hardware: Hardware
    worker_device: str
    """What the workers call the device. A local worker sees one GPU, so to it that is `cuda`."""

    def size(self) -> int:
        """How many workers there are now."""
        return max(1, len(self.client.nthreads()))


@contextmanager
def open_cluster(setup: Setup) -> Iterator[Cluster]:
    """Local workers for `--workers`, or the cluster at `--scheduler`."""
    try:
        import dask.config
        import distributed  # noqa: F401
    except ImportError as error:
        raise UsageError(
            "Workers need Dask. In a clone of tabqa-bench, run: pip install '.[workers]'"
        ) from error
    with ExitStack() as stack:
        # Checkpoints travel inside tasks: unlike scattered data, those survive a worker's death.
        stack.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})
        )
        if setup.scheduler:
            yield _join(setup.scheduler, setup, stack)
        else:
            yield _start(setup.workers or 1, setup, stack)


def _start(workers: int, setup: Setup, stack: ExitStack) -> Cluster:
    import dask.config
    from dask.system import cpu_count
    from distributed import Client, LocalCluster, Nanny

    from tabqa_bench.running.workers.cards import cards_for, nanny_for

    hardware = choose_hardware(setup.device, setup.precision)
    cards = cards_for(hardware.device) if hardware.device.startswith("cuda") else []
    if 0 < len(cards) < workers:
        say(f"Each worker needs a GPU of its own, so starting {len(cards)} and not {workers}.")
        workers = len(cards)
    threads = str(max(1, cpu_count() // workers))
    # Dask's defaults would give each worker one thread, and change this process's environment.
    settings = {"distributed.nanny.pre-spawn-environ": {}, "distributed.worker.daemon": False}
    stack.enter_context(dask.config.set(settings))
    cluster = LocalCluster(
        n_workers=workers,
        worker_class=nanny_for(cards) if cards else Nanny,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
        env={"OMP_NUM_THREADS": threads, "MKL_NUM_THREADS": threads},
    )
    client = stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
    return Cluster(client, hardware, "cuda" if cards else hardware.device)


def _join(address: str, setup: Setup, stack: ExitStack) -> Cluster:
    from distributed import Client

    try:
        client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
    except (OSError, ValueError) as error:
        raise TabqaError(
            f"Cannot reach a Dask scheduler at {address} ({describe(error)}). "
            "Check the address, and that `dask scheduler` is running."
        ) from error
    if not client.nthreads():
        say(f"Waiting for a worker to join {address}.")
        client.wait_for_workers(1)
    for package in MUST_MATCH:
        # A function of the standard library, which even a worker without our package can run.
        for worker, theirs in client.run(metadata.version, package, on_error="return").items():
            check_version(worker, package, metadata.version(package), theirs)
    hardware = client.run(choose_hardware, setup.device, setup.precision, on_error="return")
    for worker, choice in hardware.items():
        if not isinstance(choice, Hardware):
            raise UsageError(f"The worker {worker}: {describe(choice)}")
        if choice.notice:
            say(f"The worker {worker}: {choice.notice}")
    if len({(choice.device, choice.precision) for choice in hardware.values()}) > 1:
        raise UsageError(
            "The workers' hardware differs. Choose for all with --device and --precision."
        )
    first = next(iter(hardware.values()))
    return Cluster(client, first, first.device)


def check_version(worker: str, package: str, ours: str, theirs: object) -> None:
    """Builds of one release, such as torch's for CPU and for CUDA, count as the same."""
    if not isinstance(theirs, str) or theirs.partition("+")[0] != ours.partition("+")[0]:
        has = f"{package} {theirs}" if isinstance(theirs, str) else f"no {package}"
        raise TabqaError(
            f"The worker {worker} has {has}, but this machine has version {ours}. "
            "Install the same version on both."
        )
