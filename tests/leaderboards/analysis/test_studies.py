"""From a folder of several suites and sweeps to the tables that a paper prints."""

import json
import re
import shutil
import subprocess
from itertools import combinations, product
from pathlib import Path

import pandas
import pytest
from rich.cells import cell_len
from scipy import stats

import tabqa_bench
import tabqa_leaderboards
from made_runs import AWKWARD, chance, make_run
from tabqa_bench import UsageError
from tabqa_bench.cli.output import print_runs
from tabqa_leaderboards.analysis.lookup import printed_names

ADDRESS = "http://127.0.0.1:42753/v1"
FORMATS = ("rich", "json", "csv", "md", "latex", "html")
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def made(folder, answers, perturbed=None, **fields):
    """On two tasks of one group, and as a model of its own unless the fields say otherwise."""
    fields = {"tasks": [2, 3], "questions": 50, "family_fingerprint": folder} | fields
    return make_run(Path("results", folder), answers, perturbed, **fields)


def first(count):
    return lambda task, number: number < count


def labels(cli, *args):
    return [row["model"] for table in cli.tables("leaderboard", *args) for row in table["rows"]]


def by_suite(cli, *args):
    (table,) = cli.tables("leaderboard", "--by", "suite", *args)
    return {row["model"]: row for row in table["rows"]}


def compared(cli, *args):
    return json.loads(cli.ok("compare", *args, "--format", "json").stdout)


@pytest.fixture
def study(cli):
    """Three strategies of one served model on three suites, and a baseline on one of them."""
    runs = []
    for suite in ("one", "two", "three"):
        for strategy, rate in {"direct": 0.55, "cot": 0.85, "sql": 0.3}.items():
            options = {"base_url": ADDRESS, "table_format": "csv"}
            options |= {} if strategy == "direct" else {"strategy": strategy}
            perturbed = dict.fromkeys(["as_html", "as_json"], chance(rate - 0.2, suite))
            fields = {"model": "openai:llama", "name": "Llama", "family_fingerprint": strategy}
            answers = chance(rate, suite)
            runs.append(
                made(
                    f"{strategy}_{suite}",
                    answers,
                    perturbed,
                    suite=suite,
                    options=options,
                    **fields,
                )
            )
    return [*runs, made("overlap", chance(0.9), suite="one", name="Word overlap")]


def test_an_unnamed_row_shows_only_what_tells_it_from_its_neighbours(cli):
    common = {"base_url": ADDRESS, "table_format": "csv"}
    made("a", first(40), model="openai:strong", options=common)
    made("b", first(30), model="openai:weak", options=common | {"shots": 2})
    assert labels(cli) == ["openai:strong", "openai:weak"]
    made("c", first(20), model="openai:weak", options=common | {"shots": 4})
    assert labels(cli) == ["openai:strong", "openai:weak shots=2", "openai:weak shots=4"]
    assert cli.tables("leaderboard")[0]["rows"][0]["options"] == {"table_format": "csv"}


def test_a_sweep_keeps_its_name_and_gains_the_option_that_varies(cli, study):
    names = ["Llama strategy=cot", "Llama", "Llama strategy=sql", "Word overlap"]
    assert list(by_suite(cli)) == names


def test_a_default_is_printed_where_a_sweep_gave_it(cli):
    fields = {"model": "openai:m", "name": "M", "family_fingerprint": "direct"}
    restated = {"strategy": "direct", "shots": "0", "base_url": ADDRESS}
    made("one", first(30), suite="one", restated_defaults=restated, **fields)
    assert labels(cli) == ["M"]
    made("two", first(30), suite="two", **fields)
    made("cot", first(40), suite="one", model="openai:m", name="M", options={"strategy": "cot"})
    assert list(by_suite(cli)) == ["M strategy=direct", "M strategy=cot"]
    assert compared(cli, "M strategy=direct", "M strategy=cot")["a"]["path"] == "results/one"


def test_named_rows_with_the_same_answers_both_stay(cli):
    for name in ("Before", "After"):
        made(name, first(9), model="openai:m", name=name)
    assert labels(cli) == ["After", "Before"]


def test_no_format_prints_an_address(cli, capsys):
    runs = [
        made(folder, first(right), model=model, options=options)
        for folder, right, model, options in [
            ("aaaaaa", 9, "openai:m", {"base_url": ADDRESS}),
            ("bbbbbb", 8, "openai:m", {"base_url": "http://127.0.0.1:9/v1"}),
            ("cccccc", 7, f"mine:{ADDRESS}", {"server": "127.0.0.1:80", "x": {"y": [ADDRESS]}}),
        ]
    ]
    assert labels(cli) == ["openai:m #aaaaaa", "openai:m #bbbbbb", "mine:(address)"]
    calls = [["compare", "aaaaaa", "cccccc", "--format", f] for f in ("json", "rich")]
    calls += [["show", "cccccc"], ["show", "cccccc", "--wrong"]]
    for format in FORMATS:
        calls += [["leaderboard", "--by", by, "--format", format] for by in ("suite", "task")]
        print_runs(runs, format)
    printed = capsys.readouterr().out + "".join(cli.ok(*call).stdout for call in calls)
    assert "127.0.0.1" not in printed


def test_the_overall_score_is_the_mean_of_suites_and_needs_all_of_them(cli, study):
    rows = by_suite(cli)
    lacking = rows.pop("Word overlap")
    assert "overall" not in lacking and "rank" not in lacking and lacking["suite_one"]["value"]
    assert [row["rank"] for row in rows.values()] == [1, 2, 3]
    for row in rows.values():
        scores = [row[f"suite_{suite}"] for suite in ("one", "two", "three")]
        assert row["overall"]["value"] == pytest.approx(sum(s["value"] for s in scores) / 3)
        assert row["overall"]["high"] - row["overall"]["low"] < scores[0]["high"] - scores[0]["low"]
    assert by_suite(cli, "--suite", "one")["Word overlap"]["rank"] == 1


def test_suites_with_the_same_tables_and_answers_count_once(cli):
    for suite in ("one", "two"):
        made(suite, chance(0.6), model="m", suite=suite, tasks=[2], questions=100)
    row = by_suite(cli)["m"]
    exact = stats.binomtest(round(row["overall"]["value"] * 100), 100).proportion_ci()
    assert (row["overall"]["low"], row["overall"]["high"]) == pytest.approx(exact, abs=0.003)


def test_the_overall_interval_includes_the_spread_of_seeds(cli):
    for suite, seed in [("one", 0), ("one", 1), ("one", 2), ("two", 0)]:
        fields = {"model": "m", "family_fingerprint": "m", "suite": suite, "seed": seed}
        made(f"{suite}{seed}", chance(0.3 + 0.3 * seed), **fields)
    overall = by_suite(cli)["m"]["overall"]
    assert overall["high"] - overall["low"] > 0.5
    assert "1–3 seeds" in cli.ok("leaderboard", "--by", "suite").stdout


def test_splits_count_as_one_suite_and_a_trial_run_unranks_nobody(cli):
    for model in "ab":
        for split, right in {"1": 10, "2": 20}.items():
            made(f"{model}{split}", first(right), model=model, suite="one", split=split)
        made(f"{model}_two", first(45), model=model, suite="two")
    made("trial", first(1), model="a", suite="two", questions=2, limit=2)
    assert [row["overall"]["value"] for row in by_suite(cli, "--no-reference").values()] == [
        0.6
    ] * 2
    assert "Left out" in cli.ok("leaderboard", "--by", "suite").stdout


@pytest.mark.parametrize(("tables", "seeds"), [(40, 1), (40, 3), (1, 1), (1, 3)])
def test_compare_gives_each_pair_the_verdict_that_the_ranks_count(cli, tables, seeds):
    for model, rate in {"a": 0.7, "b": 0.66, "c": 0.62, "d": 0.5}.items():
        for seed in range(seeds):
            fields = {"model": model, "family_fingerprint": model, "seed": seed, "tables": tables}
            made(f"{model}{seed}", chance(rate, seed), suite="one", **fields)
    better, worse = dict.fromkeys("abcd", 0), dict.fromkeys("abcd", 0)
    for x, y in combinations("abcd", 2):
        if compared(cli, y, x)["verdict"] == "better":
            better[y] += 1
            worse[x] += 1
    expected = {model: (1 + better[model], 4 - worse[model]) for model in "abcd"}
    assert len(set(expected.values())) > 1
    for by in ("model", "suite"):
        (table,) = cli.tables("leaderboard", "--by", by)
        assert {r["model"]: (r["rank"], r["worst_rank"]) for r in table["rows"]} == expected


@pytest.mark.parametrize(("tables", "seeds"), [(40, 1), (40, 3), (1, 1)])
def test_compare_on_several_suites_is_the_test_that_the_overall_ranks_count(cli, tables, seeds):
    rates = {"a": 0.7, "b": 0.68, "c": 0.66, "d": 0.5}
    for (model, rate), suite, seed in product(rates.items(), ("one", "two"), range(seeds)):
        fields = {"model": model, "family_fingerprint": model, "seed": seed, "tables": tables}
        made(f"{model}{suite}{seed}", chance(rate, suite * (seed + 1)), suite=suite, **fields)
    for model in "ab":  # a larger set that only these share, which the leaderboard leaves out
        made(f"{model}_large", first(1), model=model, suite="one", questions=60, limit=60)
    rows = by_suite(cli)
    better, worse = dict.fromkeys(rates, 0), dict.fromkeys(rates, 0)
    for x, y in combinations(rates, 2):
        result = compared(cli, y, x)
        gain = rows[x]["overall"]["value"] - rows[y]["overall"]["value"]
        assert result["difference"] == pytest.approx(gain)
        better[y] += result["verdict"] == "better"
        worse[x] += result["verdict"] == "better"
    expected = {model: (1 + better[model], 4 - worse[model]) for model in rates}
    assert len(set(expected.values())) > 1
    assert {model: (row["rank"], row["worst_rank"]) for model, row in rows.items()} == expected
    alone = compared(cli, "d", "c", "--suite", "two")
    assert result["suites"] == ["one", "two"]
    assert result["rows"][2]["difference"]["p_value"] == alone["p_value"]


def test_an_overall_loss_fails_a_job_though_no_single_suite_shows_it(cli):
    for number in range(4):
        for model, right in {"old": 40, "new": 39}.items():
            # Each suite loses its two answers on other tables.
            answers = lambda task, n, right=right, at=number: (n + 10 * at) % 50 < right  # noqa: E731
            made(f"{model}{number}", answers, model=model, suite=f"s{number}")
    made("only", first(0), model="old", suite="unshared")
    result = compared(cli, "old", "new")
    assert [row["difference"]["significant"] for row in result["rows"]] == [True] + [False] * 4
    assert cli("compare", "old", "new", "--fail-if-worse").exit_code == 1
    suites = "--suite", "s0", "--suite", "unshared"
    assert "no runs of the suite 'unshared'" in cli.error(
        "compare", "old", "new", *suites, status=2
    )
    runs = [[run for run in cli.runs() if run.info.model == model] for model in ("old", "new")]
    assert tabqa_leaderboards.compare(*runs).p_value == result["p_value"]


def test_a_note_says_if_a_name_stands_for_other_models_on_other_suites(cli):
    for suite in ("one", "two"):
        made(f"shots_{suite}", first(9), model="few", suite=suite, options={"shots": 2})
        made(f"edited_{suite}", first(9), model="edited", suite=suite)
        made(f"trained_{suite}", first(9), name="Mine", suite=suite, seen=["iid"])
    notes = tabqa_leaderboards.leaderboard(by="suite").notes
    assert [note for note in notes if "did not have" in note] == [
        "Mine did not have the same model, options and server on every suite.",
        "edited did not have the same code, profile and precision on every suite.",
    ]


def test_a_run_that_was_passed_over_is_listed_with_the_row_of_its_own_code(cli):
    runs = [
        made(
            f"r{day}",
            first(day),
            model="m",
            family_fingerprint="m",
            code={"library": code},
            created=f"2027-01-01T00:00:00.00{day}+00:00",
        )
        for day, code in enumerate("aabb", 1)
    ]
    names = [*printed_names(runs).values()]
    assert names[0] == names[1] != names[2] == names[3]


def test_a_change_has_one_verdict_however_many_others_stand_beside_it(cli):
    made("m", first(40), {"slight": first(36)} | dict.fromkeys("abcdefgh", first(40)))
    for number in range(5):
        made(f"other{number}", first(9), {"slight": first(9)})
    change = cli.tables("leaderboard")[0]["rows"][0]["change_slight"]
    assert change["significant"] and change["high"] < 0 and change["p_holm"] > 0.05
    shown = [cli.ok("leaderboard", "--by", by).stdout for by in ("model", "perturbation")]
    assert all("-0.080*" in text for text in shown)


def test_compare_and_show_take_printed_names_and_say_how_candidates_differ(cli, study):
    refusal = cli.error("compare", "Llama", "Llama strategy=cot", "--perturb", "as_html", status=2)
    assert "one (direct_one); three (direct_three); two (direct_two)" in refusal
    assert "--suite" in refusal
    result = compared(cli, "Llama", "Llama strategy=cot", "--suite", "two")
    assert [result[side]["path"] for side in "ab"] == ["results/direct_two", "results/cot_two"]
    # They have one suite in common.
    assert compared(cli, "Word overlap", "Llama strategy=sql")["b"]["path"] == "results/sql_one"
    refusal = cli.error("show", "openai:llama", "--suite", "two", status=2)
    assert "'Llama strategy=cot' (cot_two)" in refusal and "whole name" in refusal
    assert "Word overlap: one" in cli.ok("show", "Word overlap").stdout
    assert "Did you mean 'Word overlap'" in cli.error("show", "Word overlaps", status=2)
    Path("results").rename("moved")
    assert "Word overlap: one" in cli.ok("show", "Word overlap", "--results", "moved").stdout


def test_show_needs_one_seed(cli):
    for seed in (0, 1):
        made(f"s{seed}", first(10 + seed), model="m", family_fingerprint="m", seed=seed)
    assert "seeds 0, 1. Choose one with --seed" in cli.error("show", "m", status=2)
    assert "0.220" in cli.ok("show", "m", "--seed", "1").stdout


def test_compare_fails_a_job_only_on_a_significant_loss(cli):
    for name, right in {"old": 40, "same": 39, "worse": 30}.items():
        made(name, first(right))
    cli.ok("compare", "old", "same", "--fail-if-worse")
    cli.ok("compare", "worse", "old", "--fail-if-worse")
    cli.ok("compare", "old", "worse")
    failed = cli("compare", "old", "worse", "--fail-if-worse", "--format", "json")
    assert (failed.exit_code, json.loads(failed.stdout)["verdict"]) == (1, "worse")
    assert "B (worse) is significantly worse than A (old)" in failed.stderr


def test_models_and_columns_cut_a_table_down(cli, study):
    call = ["leaderboard", "--by", "suite", "--format", "md", "--columns", "two,overall"]
    text = cli.ok(*call, "--model", "Llama strategy=*").stdout
    assert "| model | two | overall |" in text and text.count("| Llama") == 2
    assert "rank" not in text and "Word overlap" not in text
    call = ["leaderboard", "--suite", "one", "--columns", "rank,iid,as_html change"]
    (table,) = cli.tables(*call, "--model", "Llama", "--model", "overlap")
    assert [(row["rank"], row["model"]) for row in table["rows"]] == [
        (1, "Word overlap"),
        (2, "Llama"),
    ]
    assert "change_as_html" in table["rows"][1] and "change_as_json" not in table["rows"][1]
    assert "Choose from: rank, model, iid" in cli.error("leaderboard", "--columns", "idd", status=2)
    assert "Unknown model 'x'" in cli.error("leaderboard", "--model", "x", status=2)


def test_columns_cut_json_as_they_do_text_and_a_whole_heading_goes_first(cli):
    for model in "ab":
        made(model, first(9), tasks=[1, 2])
    (table,) = cli.tables("leaderboard", "--metric", "f1", "--columns", "iid")
    assert "iid" in table["rows"][0] and not {"iid_f1", "rank", "worst_rank"} & {*table["rows"][0]}
    assert set(labels(cli, "--by", "task", "--columns", "b")) == {"b"}


def assert_one_table_on_one_page(latex):
    assert latex.count(r"\begin{tabular}") == 1
    preamble = latex.splitlines()[0].removeprefix("% Needs ")
    Path("t.tex").write_text(
        rf"\documentclass{{article}}{preamble}\begin{{document}}{latex}\end{{document}}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], capture_output=True, input=b"")
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0 and "(1 page" in log, log
    assert "Overfull" not in log and "too large" not in log, log


@needs_latex
def test_a_study_is_one_latex_table_that_fits_a_page(cli, study, capsys):
    print_runs(study, "latex")
    assert_one_table_on_one_page(capsys.readouterr().out)
    latex = cli.ok("leaderboard", "--by", "suite", "--format", "latex").stdout
    assert "graphicx" not in latex
    assert_one_table_on_one_page(latex)
    for number in range(9):
        made(f"more{number}", first(9), model=AWKWARD[number % 7], suite=f"another_{number}")
    assert_one_table_on_one_page(cli.ok("leaderboard", "--by", "suite", "--format", "latex").stdout)


@needs_latex
def test_latex_sets_every_letter_of_a_long_name(cli):
    names = ["Llama-strategy=cot", "lstm-with-attention", "minus-one-layer-or-two"]
    for name in names:
        made(name, first(9))
    latex = cli.ok("leaderboard", "--by", "suite", "--format", "latex").stdout
    assert_one_table_on_one_page(latex + r"\showoutput")
    letters = re.findall(r"\\OT1/cmr/\S+ (\S)$", Path("t.log").read_text(errors="replace"), re.M)
    assert all(name in "".join(letters) for name in names)


def test_at_80_columns_no_name_breaks_and_no_column_is_empty(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    model, change = (
        "hf:distilbert/distilbert-base-cased-distilled-squad",
        "a_long_perturbation_name",
    )
    for name in (model, "short"):
        made(name[:2], chance(0.5, name), {change: first(5)}, model=name, tasks=[1, 2])
    for by in ("model", "suite", "task", "perturbation"):
        text = cli.ok("leaderboard", "--by", by).stdout
        assert max(map(cell_len, text.splitlines())) <= 80 and " \n" not in text
        assert model in text and (change in text or by in ("suite", "task"))
        assert text.count("distilbert/") == text.count(model)
        assert not re.search(r"\b(train|errors)\b", text)


@pytest.mark.parametrize("suites", [1, 3])
def test_a_run_ends_with_one_table_and_the_notes_that_apply(study, capsys, monkeypatch, suites):
    monkeypatch.setenv("COLUMNS", "80")
    print_runs(study[: 3 * suites], "rich")
    table, notes = capsys.readouterr().out.split("\n\n")
    assert len(re.findall(r"\bmodel +perturbation\b", table)) == 1 and "as_json" in table
    assert max(map(cell_len, table.splitlines())) <= 80
    assert ("overall" in table) == ("overall" in notes) == (suites > 1)
    assert not re.search("seed|†|ref:|errors|one table", notes)


def test_a_figure_that_has_no_room_is_named_and_loses_its_note(cli, capsys, monkeypatch):
    cli.ok("run", "--model", "overlap", "--perturb", "add_rows")
    for width, has_room in {"200": True, "66": False}.items():
        monkeypatch.setenv("COLUMNS", width)
        print_runs(cli.runs(), "rich")
        table, notes = capsys.readouterr().out.split("\n\n")
        assert ("robust" in table) == ("robust: " in notes) == has_room
        assert ("No room for: changed, robust" in notes) != has_room


def test_failed_queries_are_reported_with_their_row_and_suite(cli):
    def fails(query):
        raise ValueError("no")

    runs = tabqa_bench.run(fails, name="Mine", suite="lay", limit=1)
    result = cli("score", runs[0].path)
    assert result.exit_code == 1 and "Mine failed on 22 of 22 queries (lay," in result.stderr


def test_a_title_says_how_tasks_are_averaged_where_that_matters(cli):
    lines = [
        {"id": str(n), "task": task, "question": "Q?", "answer": "x", "table": [["h"], [str(n)]]}
        for n, task in enumerate("aaab")
    ]
    Path("q.jsonl").write_text("\n".join(map(json.dumps, lines)))
    text = cli.ok("run", "--model", "constant:x", "--suite", "qa", "--data", "q.jsonl").stdout
    assert f"averaged over {cli.runs()[0].info.average}" in " ".join(text.split())
    made("equal", first(9), suite="one")
    assert "averaged" not in cli.ok("leaderboard", "--suite", "one").stdout


def test_a_data_sets_metric_is_named_without_the_data_set(cli):
    made("m", first(9), suite="fetaqa", metric="fetaqa_bleu")
    assert cli.tables("leaderboard")[0]["title"].startswith("BLEU: fetaqa")


def test_python_gets_data_for_pandas_that_shows_as_a_table(cli, study):
    rows = tabqa_leaderboards.leaderboard(study, by="suite")
    assert rows == tabqa_leaderboards.leaderboard(by="suite")
    frame = pandas.DataFrame(rows).set_index("model")
    expected = by_suite(cli)["Llama"]["overall"]
    assert frame.loc["Llama", ["overall", "overall_low"]].tolist() == [*expected.values()][:2]
    assert repr(rows) == cli.ok("leaderboard", "--by", "suite").stdout
    test = tabqa_leaderboards.compare("Llama", "Llama strategy=cot", suite="one")
    assert test.p_value == compared(cli, "direct_one", "cot_one")["p_value"]
    assert test == tabqa_leaderboards.compare(study[0], [study[1]])
    assert (test.verdict, pandas.DataFrame(test)["difference"][0]) == ("better", test.difference)
    with pytest.raises(UsageError, match="shape"):
        tabqa_leaderboards.leaderboard(by="suites")
    html = tabqa_leaderboards.leaderboard(made("x", first(1), model="<b>"))._repr_html_()
    assert "<table>" in html and "&lt;b&gt;" in html
