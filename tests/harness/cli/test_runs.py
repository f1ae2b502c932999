"""`runs`: listing, deleting and renaming."""

import shutil
from itertools import chain
from pathlib import Path

import pytest
from click.testing import CliRunner

import tabqa_bench
from conftest import ROOT, write_model
from tabqa_bench import read_run
from tabqa_bench.cli import main
from tabqa_bench.results.run_folder import amend_run
from tabqa_leaderboards.analysis import naming


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A row on two suites with two seeds, and a named sweep."""
    out = tmp_path_factory.mktemp("runs")
    small = {"limit": 1, "out": out, "cache": False}
    tabqa_bench.run("random", suite=["biotabqa", "negation"], seed=[0, 1], **small)
    tabqa_bench.run("constant", name="Says", options={"answer": ["a", "b"]}, **small)
    return out


@pytest.fixture
def cli(cli, made):
    shutil.copytree(made, "results")
    return cli


def listing(cli, *call):
    """The folders under each row."""
    rows = {}
    for line in cli.ok("runs", *call).stdout.splitlines()[1:]:
        if line.startswith(" "):
            rows[list(rows)[-1]].append(line.split()[0])
        else:
            rows[line] = []
    return rows


def counts(cli, *call):
    return {row: len(folders) for row, folders in listing(cli, *call).items()}


def every_file(folder="results"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_runs_are_listed_under_the_names_that_the_leaderboard_prints(cli):
    assert counts(cli) == {"Says answer=a": 1, "Says answer=b": 1, "random": 4}
    assert {*chain(*listing(cli).values())} == {run.path.name for run in cli.runs()}
    assert all(row in cli.ok("leaderboard", "--format", "csv").stdout for row in counts(cli))
    Path("results").rename("other")
    assert counts(cli, "other", "--suite", "negation", "--seed", 1) == {"random": 1}
    assert "no run" in cli.error("runs")


def test_a_row_is_deleted_only_after_a_yes(cli):
    before = every_file()
    assert "--yes" in cli.error("runs", "delete", "random")
    refused = CliRunner().invoke(main, ["runs", "delete", "random"], input="n\n")
    assert refused.exit_code == 1 and "Delete 4 runs" in refused.stderr
    assert every_file() == before
    CliRunner().invoke(main, ["runs", "delete", "random"], input="y\n")
    assert counts(cli) == {"Says answer=a": 1, "Says answer=b": 1}
    assert len(list(Path("results").iterdir())) == 2


def test_a_folder_or_a_choice_deletes_part_of_a_row(cli):
    cli.ok("runs", "delete", "random", "--split", 1, "--seed", 1, "--yes")
    left = [(run.info.suite, run.info.seed) for run in cli.runs() if run.info.model == "random"]
    assert sorted(left) == [("biotabqa", 0), ("negation", 0), ("negation", 1)]
    first, second, third = listing(cli)["random"]
    cli.ok("runs", "delete", first, f"results/{first}", f"results/{second}/", "--yes")
    assert listing(cli)["random"] == [third]


@pytest.mark.parametrize("action", [("delete", "--yes"), ("rename", "New")])
@pytest.mark.parametrize(
    ("names", "advice"),
    [
        (["Says"], "'Says answer=a', 'Says answer=b'"),
        (["constant"], "Unknown row"),
        (["rand"], "Did you mean 'random'?"),
        (["random_biotabqa"], "Unknown row"),
        (["random", "absent"], "'absent'"),
        ([""], "Unknown row"),
        (["results"], "Unknown row"),
        (["random", "--suite", "wtq"], "no run of that suite"),
        (["overlap (ref)"], "reference row"),
    ],
)
def test_a_name_that_is_not_exact_changes_nothing(cli, action, names, advice):
    before = every_file()
    assert advice in cli.error("runs", action[0], *names, action[1], status=2)
    assert every_file() == before


def test_a_command_after_its_options_is_not_taken_for_a_folder(cli):
    assert "Put delete before" in cli.error("runs", "--seed", 0, "delete", "random", status=2)


def test_a_name_that_is_both_a_row_and_a_folder_is_refused(cli):
    cli.runs()[-1].path.rename("results/random")
    assert "could be the folder" in cli.error("runs", "delete", "random", "--yes", status=2)
    assert len(cli.runs()) == 6


@pytest.mark.parametrize("action", [("delete", "--yes"), ("rename", "New")])
def test_reference_runs_are_never_changed(cli, monkeypatch, action):
    # A stand-in, so that a fault here could not harm those that ship.
    Path("results").rename("shipped")
    monkeypatch.setattr(naming, "REFERENCE", Path("shipped").absolute())
    Path("link").symlink_to("shipped")
    before, folder = every_file("shipped"), cli.runs("shipped")[0].path
    for names in ([folder], [f"link/{folder.name}"], ["random", "--results", "link"]):
        assert "reference run" in cli.error("runs", action[0], *names, action[1], status=2)
    assert every_file("shipped") == before


def test_deleting_keeps_what_is_not_the_runs(cli):
    noted, linked = (run.path for run in cli.runs()[-2:])
    (noted / "notes.txt").write_text("mine")
    linked.symlink_to(linked.rename("theirs").absolute())
    result = cli.ok("runs", "delete", "Says answer=a", "Says answer=b", "--yes")
    assert [path.name for path in noted.iterdir()] == ["notes.txt"] and "stays" in result.stderr
    assert not linked.exists() and read_run("theirs").info.name == "Says"


def test_a_row_is_deleted_with_a_link_to_its_run(cli):
    Path("results/z_latest").symlink_to(cli.runs()[-1].path.name)
    cli.ok("runs", "delete", "Says answer=b", "--yes")
    assert counts(cli) == {"Says": 1, "random": 4} and len(list(Path("results").iterdir())) == 5


def test_a_rename_does_not_reach_through_a_link(cli):
    linked = cli.runs()[0].path
    linked.symlink_to(linked.rename("theirs").absolute())
    before = every_file(".")
    assert "is a link" in cli.error("runs", "rename", "random", "Chance", status=2)
    assert every_file(".") == before


def test_a_folder_is_not_taken_for_the_new_name(cli):
    before = every_file()
    call = "runs", "rename", *Path("results").glob("random_*")
    assert "End the command with the new name" in cli.error(*call, status=2)
    assert every_file() == before


def test_a_rename_changes_the_rows_name_and_nothing_else(cli):
    before = every_file()
    cli.ok("runs", "rename", "random", "Chance & co")
    cli.ok("runs", "rename", "Says answer=a", "Says answer=b", "Parrot")
    assert counts(cli) == {"Chance & co": 4, "Parrot answer=a": 1, "Parrot answer=b": 1}
    assert "Chance & co" in cli.ok("leaderboard").stdout
    after = every_file()
    assert after.keys() == before.keys()
    for path, content in after.items():
        changed = set(content.splitlines()) - set(before[path].splitlines())
        assert all(line.startswith(b'  "name": ') for line in changed)
    assert "cannot name a row" in cli.error("runs", "rename", "Chance & co", "", status=2)


def test_a_folder_is_renamed_with_its_other_seeds(cli):
    cli.ok("runs", "rename", listing(cli, "--suite", "negation")["random"][0], "Chance")
    names = [(run.info.suite, run.info.name) for run in cli.runs() if run.info.model == "random"]
    assert sorted(names, key=str) == [("biotabqa", None)] * 2 + [("negation", "Chance")] * 2


@pytest.mark.parametrize("stored", ["format-1/biotabqa", "format-2/biotabqa"])
def test_a_run_of_an_earlier_release_can_be_renamed(cli, stored):
    earlier = read_run(shutil.copytree(ROOT / "tests/stored" / stored, "old/run"))
    cli.ok("runs", "rename", "old/run", "Old", "--results", "old")
    renamed = read_run("old/run")
    assert (renamed.info.name, renamed.info.format) == ("Old", earlier.info.format)
    assert list(renamed.predictions()) == list(earlier.predictions())


def test_a_superseded_run_is_deleted_with_the_row_of_its_own_code(cli):
    shutil.rmtree("results")
    write_model("def predict(self, queries):\n    import words\n    return [words.said()] * 2")
    for code, weights in [("old", "a"), ("new", "b"), ("new", "c")]:
        Path("words.py").write_text(f"def said():\n    return '{code} ' + open('weights').read()")
        Path("weights").write_text(weights)
        cli.ok("run", "--plugin", "mine.py", "--model", "mine", "--task", 3, "--limit", 2)
    oldest = amend_run(cli.runs()[0], created="2020-01-01T00:00:00.000+00:00").path.name
    (row,) = (row for row, folders in listing(cli).items() if oldest in folders)
    cli.ok("runs", "delete", row, "--yes")
    assert [next(run.predictions())["prediction"] for run in cli.runs()] == ["new b", "new c"]
