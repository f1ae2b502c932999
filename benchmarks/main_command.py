"""The README's first command from an empty cache, against an earlier commit of this repository."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from commands import measure

ROOT = Path(__file__).parents[1]
RUN = ("run", "--model", "inmtm", "--split", "1")


def installed_copy(commit: str, folder: Path) -> dict[str, str]:
    """The environment in which that commit's code and plugins are found before today's."""
    source = f"git+{ROOT.resolve().as_uri()}@{commit}"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder]
    subprocess.run([*pip, source, "jsonlines", "attrs", "charset-normalizer"], check=True)
    return {"PYTHONPATH": str(folder)}


def development_scores(results: Path) -> str:
    (path,) = results.glob("*/scores.jsonl")
    tasks = [json.loads(line) for line in path.read_text().splitlines()]
    scores = []
    for group in ("iid", "cross"):
        shares = [sum(t["correct"]) / sum(t["asked"]) for t in tasks if t["group"] == group]
        scores.append(f"{sum(shares) / len(shares):.3f} {group}")
    return ", ".join(scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="1d43075", metavar="COMMIT")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--dev", action="store_true", help="also score the development tables")
    chosen = parser.parse_args()
    command, seconds = (*RUN, "--precision", chosen.precision), []
    with tempfile.TemporaryDirectory() as name:
        earlier = installed_copy(chosen.against, Path(name, "code"))
        for title, environment in ((chosen.against, earlier), ("now", {})):
            folder = Path(name, title.replace(os.sep, "_"))
            folder.mkdir()
            cost = measure(
                "tabqa-bench", *command, "--perturb", "random_words", folder=folder, **environment
            )
            seconds.append(cost.seconds)
            print(f"{title}: {cost.seconds:.0f} s, {cost.megabytes:,.0f} MB", flush=True)
            if chosen.dev:
                measure("tabqa-bench", *command, "--dev", "--out=dev", folder=folder, **environment)
                print(f"  on the development tables: {development_scores(folder / 'dev')}")
    print(f"{seconds[0] / seconds[1]:.2f}x; target 2x")


if __name__ == "__main__":
    main()
