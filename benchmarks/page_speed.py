"""Time the building and the opening of a page of 50 models on 12 suites.

Real runs give the questions and tables: the six built-in suites on their test tables, and again on
their development tables under other names. Each model gets made-up scores and replies, under the
control and two perturbations. Opening needs selenium, chromium and chromedriver.

    python benchmarks/page_speed.py [FOLDER]    # with a folder, the runs are kept and used again
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
from selenium import webdriver

from tabqa_bench import Prediction, Run, find_runs
from tabqa_leaderboards.analysis.naming import grouped

MODELS = 50
SUITES = ("biotabqa", "lay", "negation", "long", "instruct", "reason")
PERTURBATIONS = ("typos", "shuffle_columns")
REASONING = "Let me compare each row's findings with those of the question, one at a time. " * 3
COMMAND = str(Path(sys.executable).with_name("tabqa-bench"))
AFTER_PAINT = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))"


def make_runs(folder: Path) -> None:
    options = [f"--suite={suite}" for suite in SUITES] + [f"--perturb={p}" for p in PERTURBATIONS]
    for part in ([], ["--dev"]):
        call = [COMMAND, "run", "--model=random", "--no-cache", f"--out={folder / 'real'}"]
        subprocess.run([*call, *options, *part], check=True, capture_output=True)
    for place, run in enumerate(find_runs([folder / "real"])[0]):
        records = grouped(run.predictions(), lambda r: (r["perturbation"], r["task"]))
        for model in range(MODELS):
            write_copy(run, records, model, folder / "copies" / f"{place}-{model}")


def write_copy(
    run: Run, records: dict[tuple[str, str], list[Prediction]], model: int, folder: Path
) -> None:
    rng = np.random.default_rng(list(folder.name.encode()))
    rate = np.clip(0.3 + 0.6 * model / MODELS + rng.normal(0, 0.08), 0, 1)
    tallies, lines = [], []
    for tally in run.tallies:
        correct = rng.binomial(tally.asked, rate).tolist()
        tallies.append(replace(tally, correct=correct, scores=correct))
        asked = records[tally.perturbation, tally.task]
        for record, right in zip(asked, rng.permutation(len(asked)) < sum(correct), strict=True):
            reply = f"{REASONING}({folder.name}, {len(lines)})\nAnswer: {record['prediction']}"
            lines.append(record | {"correct": bool(right), "score": int(right), "raw": reply})
    info = replace(
        run.info,
        model=f"model-{model}",
        family_fingerprint=str(model),
        suite=run.info.suite + ("_b" if run.info.part == "dev" else ""),
        part="test",
        correct=sum(sum(tally.correct) for tally in tallies),
        questions_per_second=float(rng.lognormal(6 - model / 10)),
    )
    folder.mkdir(parents=True)
    encoder = msgspec.json.Encoder()
    (folder / "run.json").write_bytes(encoder.encode(info))
    (folder / "scores.jsonl").write_bytes(encoder.encode_lines(tallies))
    (folder / "predictions.jsonl").write_bytes(encoder.encode_lines(lines))
    (folder / "tables.jsonl").hardlink_to(run.path / "tables.jsonl")


def build(runs: Path, page: Path) -> tuple[float, float]:
    """Seconds by the clock, and of processor time. The renamed suites count as the user's own."""
    start, before = time.perf_counter(), sum(os.times()[2:4])
    with page.open("wb") as file:
        call = [COMMAND, "leaderboard", str(runs), "--format=html", "--own-text", "--no-reference"]
        subprocess.run(call, check=True, stdout=file)
    return time.perf_counter() - start, sum(os.times()[2:4]) - before


def print_opening_times(page: Path) -> None:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for argument in ("--headless", "--no-sandbox", "--window-size=1920,1080"):
        options.add_argument(argument)
    options.add_argument("--disable-background-networking")
    with webdriver.Chrome(
        options, webdriver.ChromeService(shutil.which("chromedriver"))
    ) as browser:
        for address in ("", "#suite=biotabqa&view=tasks", "#suite=reason&view=misses"):
            times = []
            for _ in range(3):
                browser.get("about:blank")
                browser.get(page.as_uri() + address)
                times.append(browser.execute_async_script(AFTER_PAINT) / 1000)
                assert browser.find_elements("css selector", "main table")
            print(f"open {address or 'the overall ranking':28} {max(times):.2f} s, the worst of 3")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(sys.argv[1] if sys.argv[1:] else name).absolute()
        copies, page = folder / "copies", folder / "page.html"
        if not copies.exists():
            make_runs(folder)
        runs, _ = find_runs([copies])
        print(f"{len(runs)} runs, {sum(run.info.predictions for run in runs):,} answers")
        wall, cpu = sorted(build(copies, page) for _ in range(3))[1]
        print(f"build {wall:.2f} s ({cpu:.2f} s of processor time), the median of 3")
        print(f"size {page.stat().st_size / 1e6:.1f} MB")
        print_opening_times(page)


if __name__ == "__main__":
    main()
