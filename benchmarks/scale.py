"""Every feature at its usual size and at ten times that, each from an empty cache.

commands    Each command, and the Python API, on 440 and 4,400 questions.
suites      A baseline on each of our suites, and under each group of perturbations.
strategies  Each strategy on a server that answers at once, with its dry run and its rerun.
data-sets   A tenth and the whole of each public test set, in the folder --data.
paper       A cached rerun under --profile paper.
million     100,000 and 1,000,000 questions of the user's.
models      Questions a second for each kind of model. It downloads them, and takes minutes.
"""

import argparse
import json
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import tabqa_bench
from commands import measure
from stub_server import stub_server

# With the task that models are timed on.
SUITES = {
    "biotabqa": "3",
    "lay": "3",
    "negation": "n1",
    "long": "3",
    "instruct": "cells_1",
    "reason": "one_50",
}
TEST_QUESTIONS = {
    "wtq": 4344,
    "tabfact": 12779,
    "tatqa": 1663,
    "hitab": 1584,
    "fetaqa": 2003,
    "aitqa": 515,
    "scitab": 1224,
}
STRATEGIES = {
    "direct": (),
    "cot": ("strategy=cot",),
    "sql": ("strategy=sql",),
    "5 votes": ("votes=5",),
    "3 shots": ("shots=3",),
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
TINY_BERT = "google/bert_uncased_L-2_H-128_A-2"
# It is given all the training examples, and learns nothing from them.
LEARNER = """
from tabqa_bench import Trainable, hookimpl

class Learner(Trainable):
    def revision(self):
        return "1"

    def fit(self, examples, context):
        pass

    def predict(self, queries):
        return [query.table.diagnoses[0].name for query in queries]

@hookimpl
def tabqa_models():
    return {"learner": Learner}
"""


def report(title: str, folder: Path, *arguments: object, program: str = "tabqa-bench") -> None:
    cost = measure(program, *arguments, folder=folder)
    figures = f"{cost.seconds:7.2f} s {cost.cpu_seconds:7.2f} s of CPU {cost.megabytes:6,.0f} MB"
    print(f"{title:48} {figures}", flush=True)


def commands(times: int, folder: Path) -> None:
    limit = 20 * times
    size = ("--limit", limit)
    report("run random", folder, "run", "--model", "random", *size)
    report("run first_row", folder, "run", "--model", "first_row", *size)
    report("the same again, cached", folder, "run", "--model", "first_row", *size)
    report("run --dry-run", folder, "run", "--model", "overlap", *size, "--dry-run")
    first, second = sorted((folder / "results").iterdir())
    (folder / "study.toml").write_text(
        f'suite = ["biotabqa", "negation"]\nlimit = {limit}\nout = "study"\n'
        + "".join(f'[models.{name}]\nmodel = "{name}"\n' for name in BASELINES)
    )
    report("a study of 3 models on 2 suites", folder, "run", "--config", "study.toml")
    report("the same again, finished", folder, "run", "--config", "study.toml")
    for title, call in {
        "tabqa_bench.run, overlap": f"run('overlap', split=2, limit={limit}, out='api')",
        "tabqa_bench.run, a function": f"run(lambda query: 'x', limit={limit}, out='api')",
    }.items():
        report(title, folder, "-c", f"from tabqa_bench import run; {call}", program="python")
    report("leaderboard", folder, "leaderboard")
    report("leaderboard --format html", folder, "leaderboard", "--format", "html")
    report("leaderboard --by suite, 6 runs", folder, "leaderboard", "study", "--by", "suite")
    for call in ("leaderboard('study')", f"compare({str(first)!r}, {str(second)!r})"):
        title = f"tabqa_leaderboards.{call.partition('(')[0]}"
        code = f"import tabqa_leaderboards; print(tabqa_leaderboards.{call})"
        report(title, folder, "-c", code, program="python")
    report("runs", folder, "runs")
    report("compare", folder, "compare", first, second)
    report("show", folder, "show", second)
    report("show --wrong, four in five", folder, "show", second, "--wrong")
    report("data export", folder, "data", "export", *size, "--out", "asked.jsonl")
    with (folder / "asked.jsonl").open() as asked, (folder / "made.jsonl").open("w") as made:
        for line in asked:
            print(json.dumps({"id": json.loads(line)["id"], "prediction": "x"}), file=made)
    report("score", folder, "score", "made.jsonl", "--name", "x", *size)
    report("score, a stored run", folder, "score", first)
    report("data stats, with 155,158 training questions", folder, "data", "stats", *size)
    rows = (
        f"disease {n},ache {n % 97};itch {n};cough {n % 11},rash {n % 53};lump {n}"
        for n in range(limit * 25)
    )
    (folder / "own.csv").write_text("\n".join(["diagnosis,symptoms,signs", *rows]))
    report(f"data check, {limit * 25:,} rows", folder, "data", "check", "own.csv")
    own = ("--model", "overlap", "--tables", "own.csv", *size, "--out", "own")
    report("run overlap, on those rows", folder, "run", *own)
    report(
        "run overlap, --workers 2", folder, "run", "--model=overlap", "--workers=2", "--dev", *size
    )
    report("cache", folder, "cache")


def suites(times: int, folder: Path) -> None:
    for suite in SUITES:
        # Two of its tasks search for each question, and ten times the usual takes minutes.
        limit = (2 if suite == "reason" else 20) * times
        call = ("run", "--model", "overlap", "--suite", suite, "--limit", limit)
        report(f"run overlap, {suite}, --limit {limit}", folder, *call)
    for names in ("paper", "formats", "layout", "typos", "add_rows", "pad_rows:50"):
        call = ("run", "--model", "overlap", "--perturb", names, "--limit", 20 * times)
        report(f"run overlap --perturb {names}", folder, *call)


def strategies(times: int, folder: Path) -> None:
    with stub_server(0) as (address, _):
        served = (f"base_url={address}", "concurrency=32")
        for name, own in STRATEGIES.items():
            options = (f"-M{each}" for each in (*served, f"revision={name}", *own))
            call = ("run", "--model", "openai:stub", *options, "--limit", 20 * times)
            report(f"{name}, --dry-run", folder, *call, "--dry-run")
            report(name, folder, *call)
            report(f"{name}, cached", folder, *call)


def data_sets(data: Path, times: int, folder: Path) -> None:
    for suite, count in TEST_QUESTIONS.items():
        limit = count * times // 10
        call = ("run", "--model", "random", "--suite", suite, "--data", data, "--limit", limit)
        report(f"run random, {suite}, {limit:,} questions", folder, *call)
    call = ("run", "--model", "random", "--suite", "wtq", "--data", data, "--limit", 434 * times)
    for names in ("formats", "layout"):
        report(f"run random, wtq, --perturb {names}", folder, *call, "--perturb", names)


def paper(times: int, folder: Path) -> None:
    (folder / "learner.py").write_text(LEARNER)
    # Training is cut short: a rerun takes as long whatever the model has learnt.
    models = {
        "a trivial model": ("--plugin", "learner.py", "--model", "learner"),
        "mtm": ("--model", "mtm", f"-Mbackbone={TINY_BERT}", "-Mexamples=16"),
    }
    for name, model in models.items():
        call = ("run", *model, "--profile", "paper", "--limit", 100 * times)
        measure("tabqa-bench", *call, folder=folder)
        report(f"{name}, cached, --limit {100 * times}", folder, *call)


def million(times: int, folder: Path) -> None:
    count = 100_000 * times
    rows = (f"disease {n},ache {n};itch {n},rash {n}" for n in range(5))
    (folder / "table.csv").write_text("\n".join(["diagnosis,symptoms,signs", *rows]))
    with (folder / "qa.jsonl").open("w") as file:
        for n in range(count):
            question = f"Patient {n} has had ache {n % 5} and rash {n % 5} for a week. What is it?"
            line = {"question": question, "table": "table.csv", "answer": f"disease {n % 5}"}
            print(json.dumps(line), file=file)
    data = ("--suite", "qa", "--data", "qa.jsonl", "--column", "diagnosis=diagnosis")
    report(f"run overlap, {count:,} questions", folder, "run", "--model", "overlap", *data)


def models(times: int, folder: Path) -> None:
    """In one process, so that imports are paid once. Training is cut to almost nothing."""
    limit = 4 * times
    print(f"Questions a second through tabqa_bench.run, on {limit} questions of each suite")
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


def chosen_parts(names: Sequence[str], data: Path | None) -> dict[str, Callable[[int, Path], None]]:
    parts = {"commands": commands, "suites": suites, "strategies": strategies}
    if data:
        parts["data-sets"] = partial(data_sets, data.absolute())
    parts |= {"paper": paper, "million": million, "models": models}
    if unknown := set(names) - set(parts):
        raise SystemExit(f"{min(unknown)} is no part, or needs --data. See --help.")
    return {name: parts[name] for name in names or parts}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help="by default, all")
    parser.add_argument("--data", type=Path, help="has a folder for each public data set")
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10], help="the usual size")
    options = parser.parse_args()
    for name, work in chosen_parts(options.parts, options.data).items():
        for times in options.times:
            print(f"\n{name}, at {times} times the usual size")
            with tempfile.TemporaryDirectory() as folder:
                work(times, Path(folder))


if __name__ == "__main__":
    main()
