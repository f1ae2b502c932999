"""Failures count against a model, and scores depend on nothing by accident."""

import json
from pathlib import Path

import pytest

import tabqa_bench
from conftest import logged, write_model

FLAKY = """
def revision(self): return "1"
def predict(self, queries):
    def one(query):
        log(query.question)
        if "friend" in query.question and Path("broken").exists():
            raise {failure}
        return query.question
    return {collect}(one(query) for query in queries)
"""


@pytest.mark.parametrize(
    ("failure", "collect"),
    [("ValueError('no friends')", "iter"), ("SystemExit('no friends')", "list")],
)
def test_a_query_that_raises_is_wrong_counted_and_not_cached(cli, failure, collect):
    call = (*write_model(FLAKY.format(failure=failure, collect=collect)), "--limit", 3)
    Path("broken").touch()
    result = cli(*call)
    assert result.exit_code == 1 and "3 of 66" in result.stderr
    records = cli.records()
    failed = [record for record in records if "error" in record]
    assert len(records) == 66 and [record["task"] for record in failed] == ["10"] * 3
    assert all("no friends" in r["error"] and r["prediction"] is None for r in failed)
    assert not any(record["correct"] for record in failed)
    assert all(r["prediction"] == r["question"] for r in records if "error" not in r)
    assert "3" in next(line for line in result.stdout.splitlines() if "mine" in line).split()
    Path("broken").unlink()
    logged()
    cli.ok(*call)
    assert len(logged()) == 3 and [run.info.errors for run in cli.runs()] == [3, 0]


def test_answers_before_a_failure_are_not_trusted_to_be_in_step(cli):
    call = write_model(
        """
        def predict(self, queries):
            yield from (query.question for query in queries if "friend" not in query.question)
            assert not any("friend" in query.question for query in queries)
        """
    )
    cli(*call, "--limit", 3)
    for record in cli.records():
        assert record["prediction"] == (None if record["task"] == "10" else record["question"])


def test_a_model_that_fails_on_everything_is_stopped_early(cli):
    call = write_model(
        "def predict(self, queries):\n    log('asked')\n    raise OSError('no server')"
    )
    line = cli.error(*call, "--profile", "paper", "--task", 1, status=1)
    assert "mine" in line and "no server" in line and len(logged()) < 120 and cli.runs() == []


def test_cached_answers_do_not_hide_a_dead_model_nor_do_steady_failures_stop_a_live_one(cli):
    call = write_model(
        """
        def revision(self): return "1"
        def predict(self, queries):
            assert not (Path("dead").exists() or any("friend" in q.question for q in queries))
            return [None] * len(queries)
        """
    )
    for _ in range(2):
        assert "60 of 120" in cli.error(*call, "--task", 10, "--task", 3, "--limit", 60)
    Path("dead").touch()
    assert "stopped" in cli.error(*call, "--task", 3, "--limit", 200)


def test_an_answer_that_perturbations_share_is_paid_for_once(cli):
    body = """
        reads = "question"
        def predict(self, queries): return [Answer("x", usage={"calls": 1})] * len(queries)
        """
    cli.ok(*write_model(body), "--task", 3, "--perturb", "repeat", "--perturb", "mismatched")
    assert cli.runs()[0].info.usage == {"calls": 20}


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ("['x'] * (len(queries) - 1)", "too few"),
        ("['x'] * (len(queries) + 1)", "too many"),
        ("iter(lambda: 'x', None)", "too many"),
        ("['x'] * (len(queries) - 1) + [float('nan')]", "not text"),
        ("[b'x'] * len(queries)", "not text"),
        ("[Answer(3)] * len(queries)", "not text"),
        ("'x' * len(queries)", "returned str"),
        ("None", "returned NoneType"),
    ],
)
def test_a_malformed_batch_is_an_error_and_is_not_stored(cli, answers, cause):
    call = write_model(
        f"""
        def revision(self): return "1"
        def predict(self, queries):
            return {answers} if Path("broken").exists() else [q.question for q in queries]
        """
    )
    Path("broken").touch()
    line = cli.error(*call, "--limit", 1, status=1)
    assert "Model mine" in line and cause in line and cli.runs() == []
    Path("broken").unlink()
    cli.ok(*call, "--limit", 1)
    assert all(record["prediction"] == record["question"] for record in cli.records())


def test_an_unfinished_run_is_not_ranked(cli):
    cli.ok("run", "--model", "overlap", "--model", "random", "--limit", 1)
    path = cli.runs()[0].path / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"finished": False}))
    result = cli("leaderboard")
    assert "overlap" not in result.stdout and "random" in result.stdout
    assert "unfinished" in result.stderr


def test_a_query_carries_no_answer_and_their_order_says_nothing(cli):
    call = write_model(
        """
        def predict(self, queries):
            for query in queries:
                assert " ".join(vars(query)) == "question table instruction passages table_format"
                log(query.question + query.table.digest)
                yield None
        """
    )
    cli.ok(*call, "--task", 3, "--profile", "paper")
    rows = {r["question"] + r["table_digest"]: r["answer_row"] for r in cli.records()}
    arrived = [rows[line] for line in logged()]
    for step in range(5):
        follows = sum((b - a) % 5 == step for a, b in zip(arrived, arrived[1:], strict=False))  # noqa: RUF007
        assert follows / len(arrived) < 0.3


def test_perturbed_text_does_not_depend_on_what_else_runs(cli):
    body = """
        def predict(self, queries):
            return [f"{q.question}|{q.instruction}|{q.table}" for q in queries]
        """
    names = "mismatched repeat random_string random_words shuffle_rows shuffle_findings"
    names += " swap_columns add_rows typos"
    perturb = [word for name in names.split() for word in ("--perturb", name)]

    def seen(out, *options, hash_seed):
        call = write_model(f"\n        min_batch = {hash_seed * 30}{body}")
        process = cli.start(
            *call, *perturb, *options, "--out", out, env={"PYTHONHASHSEED": str(hash_seed)}
        )
        assert process.communicate() and process.returncode == 0
        return {(r["id"], r["perturbation"]): r["prediction"] for r in cli.records(out)}

    few = seen("few", "--task", 5, "--split", 2, "--limit", 2, hash_seed=1)
    assert len(few) == 20 and few.items() <= seen("many", "--limit", 3, hash_seed=2).items()
    reseeded = seen("reseeded", "--task", 5, "--limit", 2, "--seed", 1, hash_seed=1)
    changed = {name for (_, name), _ in few.items() - reseeded.items()}
    assert "random_words" in changed and "none" not in changed


@pytest.mark.parametrize("step", ["__init__", "revision", "load", "predict"])
def test_one_model_that_fails_leaves_the_others_to_run_and_print(cli, step):
    body = f"def predict(self, queries): ...\ndef {step}(self, *_): raise TabqaError('no weights')"
    plugin = write_model(body)[1:3]
    models = ("--model", "first_row", "--model", "mine", "--model", "overlap")
    result = cli("run", *plugin, *models, "--limit", 1)
    assert result.exit_code == 1 and result.stderr.endswith("Error: Model mine: no weights\n")
    assert "first_row" in result.stdout and "overlap" in result.stdout
    with pytest.raises(tabqa_bench.TabqaError, match="no weights"):
        tabqa_bench.run(["mine", "random"], plugin="mine.py", limit=1)
    assert [run.info.model for run in cli.runs()] == ["first_row", "overlap", "random"]
