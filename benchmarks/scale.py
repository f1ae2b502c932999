"""Every command, and every kind of model, on a small and a tenfold input; a million answers."""

import json
import sys
import tempfile
from pathlib import Path

import tabqa_bench
from commands import measure

# With the task that models are timed on.
SUITES = {
    "biotabqa": "3",
    "lay": "3",
    "negation": "n1",
    "long": "3",
    "instruct": "cells_1",
    "reason": "one_50",
}
BASELINES = ("random", "first_row", "overlap")
BASELINES_ONLY = ("instruct", "reason")
MODELS: dict[str, dict[str, object]] = {
    **{name: {} for name in BASELINES},
    "tfidf": {"examples": 200},
    "rowreader": {"examples": 200},
    "mtm": {"examples": 1},
    "inmtm": {"examples": 1},
    "hf:google/flan-t5-small": {},
    "hf:HuggingFaceTB/SmolLM2-135M-Instruct": {},
}


def report(title: str, folder: Path, *arguments: object, program: str = "tabqa-bench") -> None:
    cost = measure(program, *arguments, folder=folder)
    print(f"{title:44} {cost.seconds:7.2f} s {cost.megabytes:7,.0f} MB", flush=True)


def commands(limit: int, folder: Path) -> None:
    print(f"\n--limit {limit}")
    size = ("--limit", limit)
    for suite in SUITES:
        call = ("--model", "overlap", "--perturb", "typos", "--suite", suite, "--out", suite)
        report(f"run overlap, {suite}, one perturbation", folder, "run", *call, *size)
    tables = [f"--perturb={name}" for name in ("shuffle_rows", "swap_columns", "add_rows")]
    report("run random, three table perturbations", folder, "run", "--model=random", *tables, *size)
    report("run first_row", folder, "run", "--model", "first_row", *size)
    report("the same again, cached", folder, "run", "--model", "first_row", *size)
    call_api = f"import tabqa_bench; tabqa_bench.run('overlap', split=2, limit={limit}, out='api')"
    report("tabqa_bench.run, overlap", folder, "-c", call_api, program="python")
    first, second = sorted((folder / "results").iterdir())
    report("leaderboard", folder, "leaderboard")
    report("leaderboard --format html", folder, "leaderboard", "--format", "html")
    report("compare", folder, "compare", first, second)
    report("show", folder, "show", second)
    report("show --wrong", folder, "show", first, "--wrong")
    report("data stats", folder, "data", "stats", *size)
    report("data export", folder, "data", "export", *size, "--out", "asked.jsonl")
    with (folder / "asked.jsonl").open() as asked, (folder / "made.jsonl").open("w") as made:
        for line in asked:
            print(json.dumps({"id": json.loads(line)["id"], "prediction": "x"}), file=made)
    report("score", folder, "score", "made.jsonl", "--name", "x", *size)
    report("score, a stored run", folder, "score", first)
    rows = (
        f"disease {n},ache {n % 97};itch {n};cough {n % 11},rash {n % 53};lump {n}"
        for n in range(limit * 25)
    )
    (folder / "own.csv").write_text("\n".join(["diagnosis,symptoms,signs", *rows]))
    report(f"data check, {limit * 25:,} rows", folder, "data", "check", "own.csv")
    report("cache", folder, "cache")


def models(limit: int, folder: Path) -> None:
    """In one process, so that imports are paid once. Training is cut to almost nothing."""
    print(f"\nQuestions a second through tabqa_bench.run, on {limit} questions of each suite")
    print(f"{'':40}", *(f"{suite:>9}" for suite in SUITES))
    for model, options in MODELS.items():
        rates = []
        for suite, task in SUITES.items():
            # A long table does not fit T5, and takes the other language model minutes.
            too_long = suite == "long" and model.startswith("hf:")
            if too_long or (suite in BASELINES_ONLY and model not in BASELINES):
                continue
            (run,) = tabqa_bench.run(
                model, suite=suite, task=task, limit=limit, options=options, cache=False, out=folder
            )
            rates.append(f"{run.info.questions_per_second:9,.1f}")
        print(f"{model:40}", *rates, flush=True)


def many_predictions(count: int, folder: Path) -> None:
    rows = (f"disease {n},ache {n};itch {n},rash {n}" for n in range(5))
    (folder / "table.csv").write_text("\n".join(["diagnosis,symptoms,signs", *rows]))
    with (folder / "qa.jsonl").open("w") as file:
        for n in range(count):
            question = f"Patient {n} has had ache {n % 5} and rash {n % 5} for a week. What is it?"
            line = {"question": question, "table": "table.csv", "answer": f"disease {n % 5}"}
            print(json.dumps(line), file=file)
    call = ("run", "--model", "overlap", "--suite", "qa", "--data", "qa.jsonl")
    report(f"run overlap, {count:,} questions", folder, *call)


def main() -> None:
    parts = sys.argv[1:] or ["commands", "million", "models"]
    for name, work, sizes in (
        ("commands", commands, (20, 200)),
        ("million", many_predictions, (100_000, 1_000_000)),
        ("models", models, (4, 40)),
    ):
        for size in sizes if name in parts else ():
            with tempfile.TemporaryDirectory() as folder:
                work(size, Path(folder))


if __name__ == "__main__":
    main()
