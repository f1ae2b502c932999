"""Plugins of every kind, installed and named, well-behaved and not."""

import json
import os
from pathlib import Path

import pytest

from conftest import ROOT, logged, write_model
from tabqa_bench import Model, TabqaError, Trainable
from tabqa_bench.testing import check_model

QUIET = "def predict(self, queries): return [None] * len(queries)"
HEAD = "from tabqa_bench import *\n"
SMALL = ("--task", 1, "--limit", 2)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Give a module in the working directory an entry point, as an editable install does."""

    def install(module):
        info = tmp_path / f"{module}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}-kit\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[tabqa_bench]\n{module} = {module}\n")
        monkeypatch.syspath_prepend(tmp_path)

    return install


BROKEN = [
    ("def broken(:", "SyntaxError"),
    ("import no_such_module", "no_such_module"),
    ("raise SystemExit(0)", "SystemExit"),
    (f"{HEAD}@hookimpl\ndef tabqa_model(): return {{}}", "'tabqa_models'"),
    (f"{HEAD}def tabqa_models(): return {{}}", "needs @hookimpl"),
    (f"{HEAD}@hookimpl\ndef tabqa_models(name): return {{}}", "no arguments"),
    (f"{HEAD}@hookimpl\ndef tabqa_models(): return [Model]", "not list"),
    (f"{HEAD}@hookimpl\ndef tabqa_models(): pass", "not NoneType"),
    (f"{HEAD}@hookimpl\ndef tabqa_models(): return {{'x': len}}", "subclass of Model"),
    (f"{HEAD}@hookimpl\ndef tabqa_tasks(): raise SystemExit(3)", "SystemExit"),
    ("x = 1", "no hook"),
]


@pytest.mark.parametrize(("source", "cause"), BROKEN)
def test_a_broken_plugin_file_fails_the_run_in_one_line(cli, source, cause):
    Path("bad.py").write_text(source)
    result = cli("run", "--plugin", "bad.py", "--model", "overlap")
    assert result.exit_code != 0 and result.stderr.count("\n") == 1
    assert "bad.py" in result.stderr and cause in result.stderr


@pytest.mark.parametrize(("source", "cause"), BROKEN)
def test_a_broken_installed_plugin_is_one_line_and_the_rest_work(cli, install, source, cause):
    Path("bad.py").write_text(source)
    install("bad")
    result = cli.ok("list", "models")
    assert "bad-kit" in result.stderr and cause in result.stderr and result.stderr.count("\n") == 1
    assert "overlap" in result.stdout


def test_debug_gives_the_traceback(cli):
    Path("bad.py").write_text("1 / 0")
    for call in (("--debug", "list"), ("list", "--debug")):
        with pytest.raises(TabqaError) as raised:
            cli(*call, "--plugin", "bad.py")
        assert isinstance(raised.value.__cause__, ZeroDivisionError)


def test_a_plugin_loads_whole_or_not_at_all(cli, install):
    write_model(QUIET, head="@hookimpl\ndef tabqa_metrics(): return 3")
    install("mine")
    assert "Unknown model" in cli.error("run", "--model", "mine")


def test_a_plugin_both_installed_and_named_loads_once(cli, install):
    call = write_model(f"log('imported')\n{QUIET}")
    install("mine")
    cli.ok(*call, "--plugin", "./mine.py", *SMALL)
    assert logged() == ["imported"]


def test_an_edited_installed_plugin_is_fresh(cli, install):
    install("mine")
    for answer in ("old", "new"):
        write_model(f"def revision(self): return '1'\n{QUIET.replace('None', repr(answer))}")
        os.utime("mine.py", (0, 0))
        cli.ok("run", "--model", "mine", *SMALL)
        assert cli.records()[0]["prediction"] == answer


def test_a_name_claimed_twice_is_an_error_only_when_used(cli):
    call = write_model(QUIET, name="overlap")
    line = cli.error(*call, status=2)
    assert "mine.py" in line and "tabqa-bench (baselines)" in line
    cli.ok(*call[:-1], "random", *SMALL)


def test_nothing_in_the_working_directory_is_loaded_unless_named(cli):
    for name in ("scipy", "tabqa_plugin", "conftest"):
        Path(f"{name}.py").write_text("raise SystemExit('loaded')")
    process = cli.start(*write_model(QUIET), *SMALL)
    assert "loaded" not in process.communicate()[1] and process.returncode == 0


def test_two_plugins_cannot_get_each_others_modules(cli):
    for folder in ("a", "b"):
        Path(folder).mkdir()
        Path(folder, "helper.py").touch()
        write_model(QUIET, head="import helper", name=folder, file=f"{folder}/mine.py")
    assert "'helper'" in cli.error("list", "--plugin", "a/mine.py", "--plugin", "b/mine.py")


def test_what_a_plugin_prints_stays_out_of_json(cli):
    noisy = "print('noise'); os.write(1, b'noise'); os.system('echo noise')"
    noisy += "; __import__('ctypes').CDLL(None).printf(b'noise')"
    call = write_model(f"{noisy}\ndef load(self, context): {noisy}\n{QUIET}")
    stdout, stderr = cli.start(*call, *SMALL, "--format", "json").communicate()
    assert json.loads(stdout) and stderr.count("noise") == 8


def test_a_plugin_adds_a_task_a_split_a_suite_a_perturbation_and_a_metric(cli):
    Path("extras.py").write_text(
        HEAD
        + """
from dataclasses import replace
class First(Task):
    prompt = "Name the first city."
    def questions(self, table, rng):
        while True:
            yield Question(f"Which is first, {rng.choice('ab')}?", table.rows[0][0])
def cities(*names):
    return {name: Table(["city"], [[name], ["Oslo"]]) for name in names}
class Cities(Suite):
    def load(self, sources):
        return Corpus(cities("Rome"), cities("Bern"), cities("Lyon", "Nice"), {})
class Leaky(Suite):
    def load(self, sources):
        return Corpus(cities("Rome"), {}, cities("Rome"), {})
@hookimpl
def tabqa_tasks(): return {"first": First}
@hookimpl
def tabqa_splits(): return {"solo": Split("first", [1])}
@hookimpl
def tabqa_suites(): return {"cities": Cities(), "leaky": Leaky()}
@hookimpl
def tabqa_perturbations():
    return {"loud": lambda q, c: replace(q, question=q.question.upper()), "void": lambda q, c: None}
@hookimpl
def tabqa_metrics(): return {"has_l": lambda prediction, answers: "L" in prediction}
"""
    )
    call = ["run", "--plugin", "extras.py", "--model", "first_row", "--split", "solo", "--suite"]
    cli.ok(*call, "cities", "--perturb", "loud")
    control, loud = cli.runs()[0].tallies
    assert (control.asked, control.correct, control.group) == ([2, 2], [2, 2], "iid")
    assert loud.metrics == {"exact_match": 1, "f1": 1, "has_l": 0.5}
    assert "also a training table" in cli.error(*call, "leaky")
    assert "Perturbation void" in cli.error(*call, "cities", "--perturb", "void")
    assert "diagnosis tables" in cli.error(*call, "cities", "--model", "overlap", status=2)
    example = ("--plugin", ROOT / "plugins/examples/overlap.py", "--model", "my_overlap")
    assert "diagnosis tables" in cli.error(*call, "cities", *example, status=1)


class Echo(Model):
    def predict(self, queries):
        return [query.question for query in queries]


class Sorts(Echo):
    def predict(self, queries):
        return sorted(super().predict(queries))


class Peeks(Echo):
    def predict(self, queries):
        return [f"{query.question} {len(queries)}" for query in queries]


class Fibs(Echo):
    reads = ("table",)


class Forgets(Trainable):
    answer = "untrained"

    def fit(self, examples, context):
        self.answer = examples[0].answers[0]

    def predict(self, queries):
        return [self.answer] * len(queries)


class Intersects(Model):
    """Takes a question to be about the finding that all the tables it is asked of share."""

    def predict(self, queries):
        for query in queries:
            yield self.shared(query, queries)

    def shared(self, query, others):
        tables = [other.table for other in others if other.question == query.question]
        symptoms = ({each for row in table.diagnoses for each in row.symptoms} for table in tables)
        return min(set.intersection(*symptoms))


class Remembers(Intersects):
    seen = ()

    def predict(self, queries):
        for query in queries:
            self.seen += (query,)
            yield self.shared(query, self.seen)


@pytest.mark.parametrize(
    ("model", "fault"),
    [
        (Sorts, "order"),
        (Peeks, "other queries"),
        (Intersects, "other queries"),
        (Remembers, "other queries"),
        (Fibs, "reads"),
        (Forgets, "fitted"),
    ],
)
def test_the_authors_check_finds_each_fault(model, fault):
    check_model(Echo)
    with pytest.raises(AssertionError, match=fault):
        check_model(model)
