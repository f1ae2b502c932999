"""Time `leaderboard` on a study of 50 models and 12 suites, and on one large question set.

One real run gives the questions; its copies get made-up scores, each as another model or suite.
The first argument, if any, is how many times to make each call.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from tabqa_bench import Run, find_runs

COMMAND = str(Path(sys.executable).with_name("tabqa-bench"))
CALLS = ["--by suite", "--by suite --format latex", "--format html", "", "--format json"]


class Case(NamedTuple):
    models: int
    suites: int
    run_options: str


CASES = [
    Case(50, 12, "--profile paper"),
    Case(200, 1, "--profile paper --perturb paper"),
]


def write_copy(run: Run, model: int, suite: int, folder: Path) -> None:
    rate = np.random.default_rng(model).uniform(0.2, 0.99)
    rng = np.random.default_rng([model, suite])
    counts = (rng.binomial(tally.asked, rate).tolist() for tally in run.tallies)
    tallies = [replace(t, correct=c, scores=c) for t, c in zip(run.tallies, counts, strict=True)]
    info = replace(
        run.info,
        model=f"model{model}",
        suite=f"suite{suite}",
        family_fingerprint=str(model),
        correct=sum(sum(tally.correct) for tally in tallies),
    )
    folder.mkdir(parents=True)
    (folder / "run.json").write_text(json.dumps(asdict(info)))
    (folder / "scores.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(tallies))


def timed(*arguments: str) -> tuple[float, float]:
    """Seconds by the clock, and of processor time."""
    start, before = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([COMMAND, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start, sum(os.times()[2:4]) - before


def make_runs(case: Case, folder: Path) -> tuple[Path, Run]:
    """The folder of copies, and the run that they are copies of."""
    real, copies = folder / "real", folder / "copies"
    timed("run", "--model=overlap", "--no-cache", f"--out={real}", *case.run_options.split())
    (run,), _ = find_runs([real])
    for model, suite in product(range(case.models), range(case.suites)):
        write_copy(run, model, suite, copies / f"{model}_{suite}")
    return copies, run


def main(repeats: int) -> None:
    for case in CASES:
        with tempfile.TemporaryDirectory() as name:
            copies, run = make_runs(case, Path(name))
            size = f"{case.models} models x {case.suites} suites x {run.info.predictions:,} answers"
            print(f"{size}; the best of {repeats}")
            for call in CALLS:
                arguments = "leaderboard", str(copies), *call.split()
                wall, cpu = min(timed(*arguments) for _ in range(repeats))
                print(f"leaderboard {call:26} {wall:5.2f} s ({cpu:.2f} s of processor time)")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
