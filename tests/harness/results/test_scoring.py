"""Fractional and whole-run metrics, from a plugin to every report."""

import json
import re
from collections import Counter
from pathlib import Path
from random import Random

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from conftest import write_plugin
from tabqa_bench import WholeRunMetric
from tabqa_bench.results.metrics import CheckedMetric
from tabqa_leaderboards.analysis.statistics import Questions, score

# A question's text holds what the models `first` and `second` answer.
KIT = """
import json
class MacroF1(WholeRunMetric):
    def counts(self, prediction, answers):
        hit = prediction == answers[0]
        return {f"is {answers[0]}": 1, f"said {prediction}": 1, f"hit {prediction}": hit}
    def score(self, totals):
        sizes = {label: totals[f"is {label}"] + totals[f"said {label}"] for label in "abc"}
        return sum(2 * totals[f"hit {label}"] / size for label, size in sizes.items() if size) / 3
def lenient(prediction, answers):
    return float(prediction[0] == answers[0][0])
class Listed(Suite):
    def load(self, sources):
        setup, tables, tasks = json.loads(Path("setup.json").read_text()), {}, {}
        for n, (task, table, answer, *said) in enumerate(setup.pop("lines")):
            tables[table] = Table(["name"], [[table]])
            question = Question(json.dumps([*said, n]), answer, metadata={"odd": n % 2 == 1})
            tasks.setdefault(task, []).append((table, question))
        return Corpus(test=tables, written={k: QuestionList(v) for k, v in tasks.items()}, **setup)
class First(Model):
    at = 0
    def revision(self): return "1"
    def predict(self, queries): return [json.loads(q.question)[self.at] for q in queries]
class Second(First):
    at = 1
@hookimpl
def tabqa_models(): return {"first": First, "second": Second}
@hookimpl
def tabqa_suites(): return {"listed": Listed}
@hookimpl
def tabqa_metrics(): return {"macro_f1": MacroF1, "lenient": lenient}
"""
BOTH = ("--model", "first", "--model", "second")


def suite(lines, **corpus):
    Path("setup.json").write_text(json.dumps({"lines": lines, **corpus}))
    return "run", *write_plugin(KIT), "--suite", "listed"


def labelled(count, rng):
    def said(answer, rate):
        return answer if rng.random() < rate else rng.choice("abc")

    for number in range(count):
        answer = rng.choice("aaaabbc")
        task = "small" if number % 5 == 0 else "large"
        yield task, f"t{number // 4}", answer, said(answer, 0.2), said(answer, 0.9)


def macro_f1(lines, model):
    said = [line[3 + model] for line in lines]
    return f1_score([line[2] for line in lines], said, labels=list("abc"), average="macro")


def test_a_suite_that_ranks_by_f1_shows_f1_everywhere(cli):
    lines = [("t", f"t{n}", "a b c d e", "a b c d", "a") for n in range(30)]
    (table,) = cli.tables(*suite(lines, metric="f1"), *BOTH)
    assert {row["model"]: round(row["all"]["value"], 3) for row in table["rows"]} == {
        "first": 0.889,
        "second": 0.333,
    }
    for form in ("rich", "md", "latex", "html", "csv", "json"):
        for by in ("model", "task"):
            assert re.search(
                r"0\.(889|8888)", cli.ok("leaderboard", "--format", form, "--by", by).stdout
            )
    shown = [
        row["score"]["value"] for table in cli.tables("show", "first") for row in table["rows"]
    ]
    assert shown == pytest.approx([8 / 9] * 4)
    test = json.loads(cli.ok("compare", "second", "first", "--format", "json").stdout)
    assert test["difference"] == pytest.approx(8 / 9 - 1 / 3) and test["p_value"] < 0.001


@pytest.mark.parametrize("average", ["tasks", "questions"])
def test_a_whole_run_metric_has_its_value_an_interval_and_a_paired_test(cli, average):
    lines = list(labelled(400, Random(0)))
    by_task = {task: [line for line in lines if line[0] == task] for task in ("large", "small")}
    parts = [lines] if average == "questions" else by_task.values()
    expected = [sum(macro_f1(part, model) for part in parts) / len(parts) for model in (0, 1)]
    cli.ok(*suite(lines, metric="macro_f1", average=average), *BOTH)
    for _ in ("with predictions", "as scores alone"):
        rows = cli.tables("leaderboard", "--metric", "macro_f1")[0]["rows"][::-1]
        assert [row["rank"] for row in rows] == [2, 1]
        for row, value in zip(rows, expected, strict=True):
            assert row["all"]["value"] == pytest.approx(value)
            assert row["all_macro_f1"] == pytest.approx(value, abs=1e-6)
            assert value - 0.1 < row["all"]["low"] < value < row["all"]["high"] < value + 0.1
        test = json.loads(cli.ok("compare", "first", "second", "--format", "json").stdout)
        assert test["difference"] == pytest.approx(expected[1] - expected[0])
        assert test["p_value"] < 0.001
        assert {row["task"]: row["b"]["value"] for row in test["rows"][1:]} == pytest.approx(
            {task: macro_f1(part, 1) for task, part in by_task.items()}
        )
        for run in cli.runs():
            (run.path / "predictions.jsonl").unlink(missing_ok=True)


def test_a_suite_says_whether_tasks_or_questions_count_equally(cli):
    lines = [("large", f"t{n}", "a", "a") for n in range(18)] + [("small", "t0", "a", "b")] * 2
    for average, expected in (("tasks", 0.5), ("questions", 0.9)):
        (table,) = cli.tables(*suite(lines, average=average), "--model", "first")
        assert table["rows"][0]["all"]["value"] == table["rows"][0]["all_f1"] == expected


def test_runs_from_before_and_after_a_metrics_edit_are_apart_until_scored_again(cli):
    call = suite([("t", f"t{n}", "ab", "ax", "ax") for n in range(5)], metric="lenient")
    cli.ok(*call, "--model", "first")
    Path("kit.py").write_text(
        Path("kit.py").read_text().replace("[0] == answers[0][0]", " in answers")
    )
    cli.ok(*call, "--model", "second")
    assert [len(table["rows"]) for table in cli.tables("leaderboard")] == [1, 1]
    assert "tabqa-bench score RUN_FOLDER" in cli.ok("leaderboard").stderr
    assert "tabqa-bench score RUN_FOLDER" in cli.error("compare", "first", "second")
    cli.ok("score", cli.runs()[0].path, "--plugin", "kit.py")
    (table,) = cli.tables("leaderboard")
    assert [row["all"]["value"] for row in table["rows"]] == [0, 0]
    cli.ok("compare", "first", "second")


def test_an_edit_to_a_model_does_not_change_the_metric_beside_it_but_one_to_its_helper_does(cli):
    call = suite([("t", "t0", "ab", "ax", "ax")], metric="lenient")
    kit = Path("kit.py").read_text().replace("return float(", "import rule; return rule.K * float(")
    for weight, edit, tables in ((1, "at = 0", 1), (1, "at = 1  # better", 1), (0.5, "at = -2", 2)):
        Path("rule.py").write_text(f"K = {weight}")
        Path("kit.py").write_text(kit.replace("at = 0", edit))
        cli.ok(*call, "--model", "first")
        assert len(cli.tables("leaderboard")) == tables


class Precision(WholeRunMetric):
    def counts(self, prediction, answers):
        return {"said": len(prediction), "right": prediction.count("a")}

    def score(self, totals):
        return totals["right"] / totals["said"]


def pseudo_sums(tables):
    metric = CheckedMetric("precision", Precision())
    return metric.sums([Counter(metric.value(p, ("a",), {}) for p in table) for table in tables])


@given(st.lists(st.lists(st.sampled_from("ab"), min_size=1, max_size=4), min_size=1, max_size=6))
def test_counts_that_make_a_plain_mean_give_its_plain_sums(tables):
    assert pseudo_sums(tables) == pytest.approx([table.count("a") for table in tables])


def test_the_interval_of_a_ratio_holds_the_truth_when_tables_differ():
    rng, held = Random(0), 0
    for _ in range(300):
        tables = []
        for _ in range(60):
            rate, length = rng.choice([(0.9, 9), (0.3, 1)])
            words = ("".join(rng.choices("ab", (rate, 1 - rate), k=length)) for _ in range(8))
            tables.append(list(words))
        scope = Questions({"t": (range(60), [8] * 60)}).mean_of(["t"])
        interval = score(scope.sample([numpy.array(pseudo_sums(tables))]))
        held += interval.low <= (0.9 * 9 + 0.3) / 10 <= interval.high
    assert held / 300 >= 0.93


def test_the_board_follows_each_of_several_edits_even_to_a_model_that_the_metric_uses(cli):
    call = suite([("t", "t0", "ab", "ax", "ax")], metric="lenient")
    kit = Path("kit.py").read_text().replace("return float(", "return Second.weight * float(")
    for weight in (0.9, 0.8, 0.1, 0.8):
        Path("kit.py").write_text(kit.replace("at = 1", f"weight = {weight}"))
        if not cli.runs():
            cli.ok(*call, "--model", "first")
        cli.ok("score", cli.runs()[0].path, "--plugin", "kit.py")
        (table,) = cli.tables("leaderboard")
        assert [row["all"]["value"] for row in table["rows"]] == [weight]


def test_a_whole_run_metric_that_divides_by_zero_is_left_out_unless_it_ranks(cli):
    for metric, status in (("exact_match", 0), ("macro_f1", 1)):
        call = suite([("t", "t0", "a", "a")], metric=metric)
        Path("kit.py").write_text(Path("kit.py").read_text().replace(" if size)", ")"))
        assert cli(*call, "--model", "first").exit_code == status
    assert "macro_f1" not in cli.runs()[0].tallies[0].metrics
