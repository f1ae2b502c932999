import csv
import json
import re
import shutil
from itertools import product
from pathlib import Path

import pytest

from made_runs import chance, make_run
from tabqa_bench.cli.output import print_runs
from tabqa_leaderboards.analysis import naming, sources
from tabqa_leaderboards.analysis.naming import PAPER_PERTURBATIONS

RESULTS = Path("results")
QUICK = "This is the quick profile; --profile paper runs the paper's recipe."


@pytest.fixture(autouse=True)
def reference(tmp_path, monkeypatch):
    """A folder in place of the reference runs that ship."""
    folder = tmp_path / "reference"
    monkeypatch.setattr(naming, "REFERENCE", folder)
    monkeypatch.setattr(sources, "REFERENCE", folder)
    return folder


def tables(cli, *args):
    return json.loads(cli.ok("leaderboard", "--format", "json", *args).stdout)["tables"]


def rows(cli, *args):
    (table,) = tables(cli, *args)
    return table["rows"]


def first(count):
    return lambda task, number: number < count


def test_real_runs_are_ranked_with_the_scores_in_their_predictions(cli):
    cli.ok("run", "--model", "random", "--model", "overlap", "--model", "first_row")
    board = rows(cli)
    assert [row["rank"] for row in board] == [1, 2, 2] and board[0]["model"] == "overlap"
    for row in board:
        (run,) = (run for run in cli.runs() if run.info.model == row["model"])
        cross = [record["correct"] for record in run.predictions() if record["group"] == "cross"]
        assert row["cross"]["value"] == pytest.approx(sum(cross) / len(cross))


def test_a_small_steady_gain_is_told_apart_because_the_test_is_paired(cli):
    make_run(RESULTS / "base", chance(0.5))
    make_run(RESULTS / "same_and_more", chance(0.54))
    best, second = rows(cli)
    assert best["all"]["low"] < second["all"]["high"]
    assert (best["rank"], second["rank"]) == (1, 2)


def test_only_runs_of_one_question_set_split_and_profile_share_a_table(cli):
    others = [{}, {"split": "2"}, {"profile": "paper"}, {"questions": 5}, {"suite": "lay"}]
    for number, settings in enumerate(others):
        make_run(RESULTS / f"m{number}", chance(0.5), **settings)
    assert [len(table["rows"]) for table in tables(cli)] == [1] * 5
    assert sum("#" in table["title"] for table in tables(cli)) == 2
    assert [row["model"] for row in rows(cli, "--suite", "lay")] == ["m4"]
    assert [row["model"] for row in rows(cli, "--split", "2")] == ["m1"]
    assert "They have: 1, 2" in cli.error("leaderboard", "--split", "4", status=2)


def test_seeds_make_one_row_and_a_change_uses_its_own_seeds_control(cli):
    make_run(RESULTS / "a", first(10), {"repeat": first(8)}, model="m", seed=0, seen=["iid"])
    make_run(RESULTS / "b", first(20), model="m", seed=1, seen=["iid"])
    make_run(RESULTS / "c", first(10), {"random_words": first(11)}, model="m", seen=["iid"])
    (row,) = rows(cli)
    assert (row["seeds"], row["iid"]["value"]) == ([0, 1], 0.75)
    assert (row["change_repeat"]["value"], row["change_random_words"]["value"]) == (-0.1, 0.05)
    assert (row["iid"]["seen"], row["cross"]["seen"]) == (True, False)
    assert "0.750†" in cli.ok("leaderboard").stdout


def test_of_reruns_the_newest_is_used(cli):
    make_run(RESULTS / "old", first(18), {"repeat": first(1)}, model="m", created="2027-01-01")
    make_run(RESULTS / "new", first(12), model="m", created="2027-01-02")
    make_run(RESULTS / "failed", first(6), model="m", created="2027-01-03", errors=4)
    (row,) = rows(cli)
    assert (row["all"]["value"], row["errors"], "change_repeat" in row) == (0.3, 4, False)
    messages = cli.ok("leaderboard").stderr
    assert all(f"Passed over {RESULTS / name}:" in messages for name in ("old", "new"))


def test_labels_tell_models_apart(cli):
    make_run(RESULTS / "a", first(4), model="m", family_fingerprint="aaaaaaaa")
    make_run(RESULTS / "b", first(3), model="m", family_fingerprint="bbbbbbbb")
    make_run(RESULTS / "c", first(2), model="m", family_fingerprint="c", options={"epochs": 2})
    make_run(RESULTS / "d", first(1), model="m", train_perturbation="repeat")
    labels = ["m #aaaaaa", "m #bbbbbb", "m epochs=2", "m trained with repeat"]
    assert [row["model"] for row in rows(cli)] == labels


def test_reference_runs_join_only_the_users_question_sets(cli, reference):
    make_run(reference / "strong", first(19), predictions=False)
    make_run(reference / "floor", first(4), predictions=False)
    make_run(reference / "elsewhere", first(4), split="2", predictions=False)
    assert len(tables(cli)) == 2
    make_run(RESULTS / "mine", first(10))
    make_run(RESULTS / "floor", first(4), family_fingerprint="on another machine")
    marked = [(row["model"], row["reference"]) for row in rows(cli)]
    assert marked == [("strong", True), ("mine", False), ("floor", False)]
    assert [row["model"] for row in rows(cli, "--no-reference")] == ["mine", "floor"]
    assert [row["model"] for row in rows(cli, "--split", "2")] == ["elsewhere"]
    Path("empty").mkdir()
    assert "no runs to rank" in cli.error("leaderboard", "empty")


def test_bad_things_get_a_message_with_their_path_and_the_rest_show(cli):
    make_run(RESULTS / "good", first(10))
    make_run(Path("theirs/colleague"), first(5))
    Path("empty").mkdir()
    (RESULTS / "notes.txt").write_text("hello")
    torn = make_run(RESULTS / "torn", first(9)).path / "scores.jsonl"
    torn.write_text(torn.read_text()[:-40])
    claimed = cli.runs()[0].info.questions_fingerprint
    make_run(RESULTS / "a_misfit", first(9), tasks=[1, 2], questions_fingerprint=claimed)
    result = cli.ok("leaderboard", "results", "theirs", "empty", "absent", "--format", "json")
    (table,) = json.loads(result.stdout)["tables"]
    assert [row["model"] for row in table["rows"]] == ["good", "colleague"]
    for path in ("empty", "absent", "results/notes.txt", "results/torn", "results/a_misfit"):
        assert sum(path in line for line in result.stderr.splitlines()) == 1


def test_a_copied_run_and_the_order_of_tables_change_nothing(cli):
    path = make_run(RESULTS / "a", chance(0.5)).path
    make_run(RESULTS / "b", chance(0.55))
    before = [(row["rank"], row["all"]) for row in rows(cli)]
    tallies = list(map(json.loads, (path / "scores.jsonl").read_text().splitlines()))
    shutil.copytree(path, RESULTS / "copy")
    flipped = [
        t | {key: t[key][::-1] for key in ("tables", "asked", "correct", "scores")} for t in tallies
    ]
    (RESULTS / "copy/scores.jsonl").write_text("\n".join(map(json.dumps, flipped[::-1])))
    assert [(row["rank"], row["all"]) for row in rows(cli)] == before
    assert cli.ok("leaderboard").stderr == ""


def test_other_metrics_on_request(cli):
    make_run(RESULTS / "m", first(10))
    assert rows(cli, "--metric", "f1")[0]["cross_f1"] == 0.75
    assert "Did you mean 'f1'" in cli.error("leaderboard", "--metric", "F1", status=2)


def test_by_task_beside_the_paper(cli):
    make_run(RESULTS / "m", lambda task, number: number < task, split="2")
    board = rows(cli, "--by", "task", "--paper")
    found = {(r["task"], r["group"], r["model"]): r["score"]["value"] for r in board if r["score"]}
    assert (found["9", "cross", "m"], found["9", "cross", "MTM"]) == (0.45, 0.83)
    assert (found[None, "cross", "m"], found[None, "cross", "In-MTM"]) == (0.54, 0.97)
    assert "measured on other tables" in cli.ok("leaderboard", "--paper", "--format", "md").stdout
    assert [row.get("rank") for row in rows(cli, "--paper")] == [1, None, None, None]


def test_by_perturbation(cli):
    make_run(RESULTS / "plain", first(10))
    assert "--perturb" in cli.error("leaderboard", "--by", "perturbation", status=2)
    make_run(RESULTS / "inmtm", first(20), {"repeat": lambda task, number: task != 4})
    board = rows(cli, "--by", "perturbation", "--paper")
    found = {(r["task"], r["group"], r["figure"]): r["under_repeat"]["value"] for r in board}
    assert (found["4", "cross", "score"], found["4", "cross", "paper"]) == (0, 0.85)
    assert (found[None, "cross", "change"], found[None, "iid", "change"]) == (-0.2, 0)


def test_a_leaderboard_and_a_summary_import_nothing_heavy(cli):
    for call in (["run", "--model", "overlap"], ["leaderboard"]):
        imports = cli.start(*call, env={"PYTHONPROFILEIMPORTTIME": "1"}).communicate()[1]
        loaded = {line.split("|")[-1].strip() for line in imports.splitlines()}
        assert "tabqa_leaderboards.analysis.statistics" in loaded
        assert not loaded & {"torch", "sklearn", "scipy.stats", "matplotlib", "jinja2"}


def test_summary_shows_control_change_errors_and_metrics_that_differ(tmp_path, capsys):
    run = make_run(tmp_path / "m", first(18), {"repeat": first(12)}, errors=3)
    print_runs([run], "rich")
    text = capsys.readouterr().out
    assert all(part in text for part in ("none (control)", "0.900", "0.600", "-0.300*", "f1"))
    assert "row_accuracy" not in text and text.endswith(f"{QUICK}\n")
    print_runs([run], "json")
    control, perturbed = json.loads(capsys.readouterr().out)["tables"][0]["rows"]
    assert (control["errors"], perturbed["cross_change"]["value"]) == (3, -0.3)


def test_summary_of_one_table_one_group_and_dev(tmp_path, capsys):
    print_runs(
        [make_run(tmp_path / "m", first(9), tasks=[1], tables=1, part="dev", profile="paper")],
        "rich",
    )
    text = capsys.readouterr().out
    assert "With one table" in text and "development tables" in text
    assert "iid" not in text and "clustered" not in text and QUICK not in text


def test_the_users_files_are_named_and_get_no_figures_of_the_paper(cli):
    make_run(RESULTS / "tested", first(9), questions=10, test_file="mine.csv")
    make_run(RESULTS / "m", first(9), training_file="train.csv", train_perturbation="repeat")
    tested, trained = tables(cli, "--paper")
    assert "biotabqa on mine.csv, split 1" in tested["title"]
    assert (tested["test_file"], trained["test_file"]) == ("mine.csv", None)
    assert [row["model"] for row in tested["rows"]] == ["tested"]
    assert [(row["model"], row["training_file"]) for row in trained["rows"]] == [
        ("m trained on train.csv with repeat", "train.csv")
    ]
    assert "MTM" not in cli.ok("leaderboard", "--paper", "--by", "task").stdout
    for format in ("json", "rich"):
        calls = [["compare", "tested", "m"], ["show", "m"], ["show", "tested", "--wrong"]]
        both, shown, wrong = (cli.ok(*call, "--format", format).stdout for call in calls)
        assert "mine.csv" in both and "train.csv" in both
        assert "train.csv" in shown and "mine.csv" in wrong


def test_the_papers_mean_stands_only_beside_a_whole_group(cli):
    make_run(RESULTS / "m", first(9), tasks=[1, 4, 7, 15, 21, 5])
    assert {(bool(r["iid"]), bool(r["cross"])) for r in rows(cli, "--paper")[1:]} == {(False, True)}
    found = {
        (row["task"], row["group"]): bool(row["score"])
        for row in rows(cli, "--paper", "--by", "task")
        if row["model"] == "MTM"
    }
    assert (found["5", "iid"], found[None, "iid"], found[None, "cross"]) == (True, False, True)
    make_run(Path("one/m"), first(9), tasks=[5])
    assert len(rows(cli, "one", "--paper")) == 1
    assert "whole groups" in cli.ok("leaderboard", "one", "--paper", "--format", "md").stdout


def test_a_perturbation_on_fewer_seeds_than_its_row_says_so(cli):
    make_run(RESULTS / "a", first(2), {"repeat": first(4), "typos": first(1)}, model="m")
    for seed in (1, 2):
        make_run(RESULTS / str(seed), first(8), {"typos": first(1)}, model="m", seed=seed)
    (row,) = rows(cli)
    assert (row["change_repeat"]["seeds"], row["change_typos"]["seeds"]) == ([0], [0, 1, 2])
    line = rows(cli, "--by", "perturbation")[0]
    assert (line["under_none"]["seeds"], line["under_repeat"]["seeds"]) == ([0, 1, 2], [0])
    assert "| repeat (1 seed) | typos |" in (
        cli.ok("leaderboard", "--by", "perturbation", "--format", "md").stdout
    )
    for format, cells in {"rich": 1, "md": 1, "latex": 1}.items():
        assert cli.ok("leaderboard", "--format", format).stdout.count("(1 seed)") == cells


def test_a_reference_row_stays_while_it_has_results_that_the_user_lacks(cli, reference):
    make_run(reference / "m", first(9), {"repeat": first(3)}, predictions=False)
    make_run(RESULTS / "m", first(9))
    found = [(row["reference"], "change_repeat" in row) for row in rows(cli)]
    assert found == [(False, False), (True, True)]
    make_run(RESULTS / "again", first(9), {"repeat": first(3), "typos": first(1)}, model="m")
    assert [row["reference"] for row in rows(cli)] == [False]


def test_only_the_papers_models_narrow_a_report_from_reference_runs(cli, reference):
    def splits():
        cli.ok("leaderboard", "--report", "out")
        return {
            row["split"] for row in csv.DictReader(Path("out/means.csv").read_text().split("\n"))
        }

    for model, split in product(("stm", "mtm", "inmtm"), "12"):
        make_run(reference / f"{model}{split}", first(1), model=model, split=split, questions=2)
    make_run(RESULTS / "overlap", first(1), questions=2)
    make_run(RESULTS / "short", first(1), questions=1)
    assert splits() == {"1", "2"}
    make_run(RESULTS / "mtm", first(2), questions=2)
    assert splits() == {"1"}


def test_compare_and_show_say_when_a_name_led_to_a_reference_run(cli, reference):
    make_run(RESULTS / "mine", first(9))
    make_run(reference / "ours", first(5), predictions=False)
    both = json.loads(cli.ok("compare", "mine", "ours", "--format", "json").stdout)
    assert (both["a"]["reference"], both["b"]["reference"]) == (False, True)
    assert "B: ours (ref)" in cli.ok("compare", "mine", "ours").stdout
    for name, shipped in {"mine": False, "ours": True}.items():
        (table, *_) = json.loads(cli.ok("show", name, "--format", "json").stdout)["tables"]
        assert table["reference"] == ("(ref)" in cli.ok("show", name).stdout) == shipped


def test_a_first_model_is_easy_to_find_among_many_reference_rows(cli, reference, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    long = "hf-qa:distilbert/distilbert-base-cased-distilled-squad"
    make_run(reference / "a", first(19), dict.fromkeys(PAPER_PERTURBATIONS, first(9)), seen=["iid"])
    make_run(reference / "b", first(4), model=long)
    published = cli.ok("leaderboard", "--format", "md").stdout
    title, scores, changes, _ = published.split("\n\n")
    assert "(ref)" in title and published.count("(ref)") == 1
    assert f"| 2 | {long} | 0.200 (" in scores and "repeat" not in scores
    assert "repeat" in changes and long not in changes
    make_run(RESULTS / "mine", first(10))
    assert "| 2 | **mine** |" in cli.ok("leaderboard", "--format", "md").stdout
    main, _, _ = cli.ok("leaderboard").stdout.split("\n\n")
    head, above, own, below = re.split("─+\n", main)
    assert "q/s" in head and "ref" in above and own.startswith("2     mine") and "ref" not in own
    assert below.startswith(f"3     {long}\n") and "0.200" in below


def test_a_perturbation_and_its_edit_are_kept_apart(cli):
    for seed, name in enumerate("ab"):
        settings = {"model": "m", "seed": seed, "perturbation_fingerprints": {"mine": name * 8}}
        make_run(RESULTS / name, first(10), {"mine": first(8 * seed)}, **settings)
    (row,) = rows(cli)
    assert [row[f"change_mine #{name * 6}"]["value"] for name in "ab"] == [-0.5, -0.1]
    assert "was edited" in cli.error("compare", "a", "b", "--perturb", "mine", status=2)
