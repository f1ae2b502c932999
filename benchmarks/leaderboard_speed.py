"""Time `leaderboard` on 200 runs of the paper's size, each with the four perturbations.

One real run gives the questions; its copies get made-up scores, each as another model.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from tabqa_bench import Run, find_runs
from tabqa_leaderboards.analysis.naming import PAPER_PERTURBATIONS

RUNS = 200
COMMAND = str(Path(sys.executable).with_name("tabqa-bench"))
CALLS = ["", "--by task", *(f"--format {name}" for name in ("json", "csv", "md", "latex", "html"))]


def write_copy(run: Run, number: int, folder: Path) -> None:
    rng = np.random.default_rng(number)
    rate = rng.uniform(0.2, 0.99)
    counts = (rng.binomial(tally.asked, rate).tolist() for tally in run.tallies)
    tallies = [replace(t, correct=c, scores=c) for t, c in zip(run.tallies, counts, strict=True)]
    correct = sum(sum(tally.correct) for tally in tallies)
    info = replace(
        run.info, model=f"model{number}", family_fingerprint=str(number), correct=correct
    )
    folder.mkdir(parents=True)
    (folder / "run.json").write_text(json.dumps(asdict(info)))
    (folder / "scores.jsonl").write_text("".join(json.dumps(vars(t)) + "\n" for t in tallies))


def timed(*arguments: str) -> tuple[float, float]:
    """Seconds by the clock, and of processor time."""
    start, before = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([COMMAND, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start, sum(os.times()[2:4]) - before


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        real, copies = Path(name, "real"), Path(name, "copies")
        perturb = [f"--perturb={perturbation}" for perturbation in PAPER_PERTURBATIONS]
        timed("run", "--model=overlap", "--profile=paper", "--no-cache", f"--out={real}", *perturb)
        (run,), _ = find_runs([real])
        for number in range(RUNS):
            write_copy(run, number, copies / str(number))
        print(f"{RUNS} runs of {run.info.predictions:,} answers; the best of 3")
        for call in CALLS:
            wall, cpu = min(timed("leaderboard", str(copies), *call.split()) for _ in range(3))
            print(f"leaderboard {call:16} {wall:5.2f} s ({cpu:.2f} s of processor time)")


if __name__ == "__main__":
    main()
