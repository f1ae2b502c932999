import csv
import json
from dataclasses import replace
from pathlib import Path

import pytest

from made_runs import CROSS, chance, make_run
from tabqa_bench.questions.selection import PROFILE_LIMITS
from tabqa_leaderboards.paper.findings import verdicts
from tabqa_leaderboards.paper.grid import PaperGrid
from tabqa_leaderboards.paper.published import MEANINGLESS


def grid_of(folder, rates, seeds=3, losses=(0.0, 0.0), **fields):
    """`rates[model](task)` is a chance of being right; `losses` are for iid and cross tasks."""

    def answers(model, seed, loss=(0.0, 0.0)):
        def is_right(task, number):
            rate = rates[model](task) - loss[task in CROSS["1"]]
            # The same questions are easy for every model, and a seed shifts them by one.
            return (number * 7 + task) % 50 < 50 * rate - (seed == task)

        return is_right

    return [
        make_run(
            folder / f"{model}{split}{seed}",
            answers(model, seed),
            {
                name: answers(model, seed, losses)
                for name in MEANINGLESS
                if split == "1" and model == "inmtm"
            },
            questions=50,
            predictions=False,
            **{"model": model, "split": split, "seed": seed, "profile": "paper"} | fields,
        )
        for model in rates
        for split in CROSS
        for seed in range(seeds)
    ]


AS_IN_THE_PAPER = {
    "stm": lambda task: 0.2 if task in (1, 15, 21) else 0.6,
    "mtm": lambda task: 0.7,
    "inmtm": lambda task: 0.9,
}


def outcomes(runs):
    (sheet,) = verdicts(PaperGrid(runs)).sheets
    return list({row["finding"]: row["verdict"] for row in sheet.data()}.values()), sheet.data()


def test_the_papers_pattern_is_supported(tmp_path):
    runs = grid_of(tmp_path, AS_IN_THE_PAPER, losses=(0.1, 0.4), limit=PROFILE_LIMITS["paper"])
    found, claims = outcomes(runs)
    assert found == ["supported"] * 4
    effects = [claim["effect"]["value"] for claim in claims]
    assert effects == pytest.approx([0.131, 0.4, 0.2, 0.233, 0.433, 0.2, 0.4, 0.3], abs=0.005)
    controls = [
        replace(run, tallies=tuple(t for t in run.tallies if t.perturbation == "none"))
        for run in runs
    ]
    assert outcomes(controls)[0] == [*["supported"] * 3, "not run"]


def test_a_reversal_is_contradicted_and_no_effect_is_undecided(tmp_path):
    rates = {"stm": lambda task: 0.5, "mtm": lambda task: 0.9, "inmtm": lambda task: 0.7}
    found, _ = outcomes(grid_of(tmp_path, rates))
    assert found == ["undecided", "contradicted", "contradicted", "undecided"]


@pytest.mark.parametrize(
    "less",
    [
        {"seeds": 2},
        {"profile": "quick"},
        {"part": "dev"},
        {"options": {"epochs": 1}},
        {"limit": PROFILE_LIMITS["paper"] - 1},
        {"test_file": "mine.csv"},
        {"training_file": "mine.csv"},
    ],
)
def test_anything_less_is_preliminary_and_still_shows_the_effect(tmp_path, less):
    found, claims = outcomes(grid_of(tmp_path, AS_IN_THE_PAPER, **less))
    assert found == ["preliminary"] * 4
    assert claims[2]["effect"]["value"] == pytest.approx(0.2)


def test_the_report_has_the_tables_and_figures(cli):
    grid_of(Path("results"), AS_IN_THE_PAPER, seeds=1, losses=(0.1, 0.4), profile="quick")
    printed = cli.ok("leaderboard", "--no-reference", "--report", "out").stdout
    assert "Finding 4, preliminary" in printed and "figure2.png" in printed

    def read(name):
        with Path(f"out/{name}.csv").open(newline="") as file:
            return {row["task"]: row for row in csv.DictReader(file)}

    table3 = read("table3")
    assert len(table3) == 22 + 6
    assert (table3["15"]["stm"], table3["15"]["split3_inmtm"]) == ("0.2", "0.9")
    assert (table3["cross 1"]["stm"], table3["cross 1"]["split2_mtm"]) == ("0.36", "")
    means = csv.DictReader(Path("out/means.csv").read_text().splitlines())
    assert [row["paper_stm"] for row in means if row["group"] == "cross"] == [
        "0.56",
        "0.72",
        "0.62",
    ]
    assert list(read("table4")) == ["1", "15", "21", "5", "13"]
    assert read("table5")["7"]["under_repeat"] == "0.5"
    assert json.loads(Path("out/verdicts.json").read_text())["tables"][0]["profile"] == "quick"
    for name in ("figure1", "figure2"):
        assert Path(f"out/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert Path(f"out/{name}.png").read_bytes().startswith(b"\x89PNG")


def test_part_of_the_grid_gives_what_it_can(cli):
    make_run(Path("results/stm"), chance(0.5), tasks=[2, 5], split="3")
    assert "tabqa-bench reproduce" in cli.error("leaderboard", "--report", "out", status=2)
    for model in ("mtm", "inmtm"):
        make_run(Path("results") / model, chance(0.8), tasks=[2, 5], split="3")
    assert "not run" in cli.ok("leaderboard", "--report", "out").stdout
    assert Path("out/figure1.pdf").exists() and not Path("out/figure2.pdf").exists()
    (means,) = csv.DictReader(Path("out/means.csv").read_text().splitlines())
    assert means["mtm"] and not means["paper_mtm"]


def test_a_report_on_the_users_tables_says_so_and_has_no_figures_of_the_paper(cli):
    for model in ("stm", "mtm", "inmtm"):
        make_run(Path("results") / model, chance(0.8), questions=2, test_file="$_$.csv")
    cli.ok("leaderboard", "--report", "out")
    for name in ("table3", "table4", "means", "verdicts"):
        (row, *_) = csv.DictReader(Path(f"out/{name}.csv").read_text().splitlines())
        assert row["test_file"] == "$_$.csv" and not row.keys() & {"paper_mtm", "examples"}
        assert "biotabqa on " in Path(f"out/{name}.md").read_text()
