"""Running a command as a user would, and measuring it."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(program: str, *arguments: object, folder: Path, **environment: str) -> Cost:
    """Time and peak memory of a program beside this Python, with a cache inside `folder`."""
    command = [str(Path(sys.executable).with_name(program)), *map(str, arguments)]
    env = os.environ | {"TABQA_CACHE": str(folder / "cache")} | environment
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program is not compiled at each start
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        elapsed, process.returncode = time.perf_counter() - started, status
        if status:
            output.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{output.read().decode()[-2000:]}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Cost(elapsed, usage.ru_utime + usage.ru_stime, megabytes)
