"""A fresh copy of the server that `make llama-server` starts, and its counts of tokens."""

import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

FOLDER = Path(__file__).parents[1] / ".llama"
PROGRAM, GGUF = FOLDER / "env/bin/llama-server", FOLDER / "SmolLM2-360M-Instruct-f32.gguf"
MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
SLOTS, SLOT_TOKENS = 4, 8192
DEFAULT_CACHE_MIB = 8192
# Keys and values of 32 layers, with 5 heads of 64 numbers of 2 bytes.
MIB_PER_TOKEN = 2 * 32 * 5 * 64 * 2 / 2**20


@contextmanager
def llama_server(cache_mib: int | None) -> Iterator[tuple[str, dict[str, float]]]:
    """Its address, and a dictionary that is filled with its metrics on leaving."""
    if not (PROGRAM.exists() and GGUF.exists()):
        sys.exit("Run `make llama-server` once, to install the server and the model.")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    command = [PROGRAM, "--model", GGUF, "--host", "127.0.0.1", "--port", port, "--metrics"]
    command += ["--parallel", SLOTS, "--ctx-size", SLOTS * SLOT_TOKENS]
    command += [] if cache_mib is None else ["--cache-ram", cache_mib]
    metrics: dict[str, float] = {}
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(list(map(str, command)), stdout=log, stderr=log) as process,
    ):
        try:
            while not read_metrics(port):
                if process.poll() is not None:
                    log.seek(0)
                    sys.exit(f"llama-server failed:\n{log.read().decode()[-2000:]}")
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1", metrics
            metrics.update(read_metrics(port))
        finally:
            process.kill()


def read_metrics(port: int) -> dict[str, float]:
    """There are none until the model is loaded."""
    lines = []
    with suppress(ConnectionError), closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/metrics")
        lines = connection.getresponse().read().decode().splitlines()
    pairs = (line.split() for line in lines if line.startswith("llamacpp:"))
    return {name.removeprefix("llamacpp:"): float(value) for name, value in pairs}
