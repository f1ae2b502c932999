"""Whatever changes a model's answers gives fresh ones, and nothing else does."""

import json
import os
import py_compile
import shutil
import sys
import textwrap
import time
from pathlib import Path

import pytest

from conftest import ROOT, logged, write_model, write_plugin
from tabqa_bench.loading.model_spec import resolve_model
from tabqa_bench.loading.registry import open_registry
from tabqa_bench.running.hardware import Hardware

SMALL = ("--task", 1, "--limit", 3)
ECHO = """
def __init__(self, size: int = 1): pass
def revision(self): return "1"
def load(self, context): log("load")
def predict(self, queries):
    for query in queries:
        log("asked")
        yield "old"
"""
LEARNER = """
reads = ("question", "table")
def revision(self): return "1"
def training_size(self, available, profile): return 20
def fit(self, examples, context):
    log("fit")
    (context.checkpoint / "answer").write_text(examples[0].answers[0])
def load(self, context):
    self.answer = (context.checkpoint / "answer").read_text()
def predict(self, queries):
    for query in queries:
        log("asked")
        yield self.answer
"""


def edit_invisibly(path):
    """Change the text, but neither the size nor the modification time."""
    path, before = Path(path), Path(path).stat()
    py_compile.compile(str(path), invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    path.write_text(path.read_text().replace('"old"', '"new"'))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def predictions(cli):
    return {record["prediction"] for record in cli.records()}


def test_the_same_command_again_loads_nothing(cli):
    call = write_model(ECHO)
    cli.ok(*call, *SMALL)
    assert logged() == ["load", "asked", "asked", "asked"]
    first = cli.records()
    cli.ok(*call, *SMALL)
    assert logged() == [] and cli.records() == first and len(list(Path("results").iterdir())) == 1
    cli.ok(*call, *SMALL, "--no-cache")
    assert logged().count("asked") == 3


def test_an_edited_plugin_is_fresh(cli):
    call = write_model(ECHO)
    cli.ok(*call, *SMALL)
    edit_invisibly("mine.py")
    cli.ok(*call, *SMALL)
    assert predictions(cli) == {"new"} and len(cli.runs()) == 2


@pytest.mark.parametrize(
    ("head", "inside", "edited"),
    [
        ("import helper", "", "helper.py"),
        ("", "import helper", "helper.py"),
        ("", "import kit.outer as helper", "kit/inner.py"),
        ("import importlib; helper = importlib.import_module('hel' + 'per')", "", "helper.py"),
        ("", "import far_away as helper", "elsewhere/far_away.py"),
    ],
)
def test_an_edited_module_that_it_imports_is_fresh(cli, monkeypatch, head, inside, edited):
    for folder in ("kit", "elsewhere"):
        Path(folder).mkdir()
    Path("kit/__init__.py").touch()
    Path("kit/outer.py").write_text("from .inner import ANSWER")
    Path(edited).write_text('ANSWER = "old"')
    monkeypatch.syspath_prepend(Path("elsewhere").absolute())
    call = write_model(
        ECHO.replace('yield "old"', f"{inside}\n        yield helper.ANSWER"), head=head
    )
    cli.ok(*call, *SMALL)
    assert predictions(cli) == {"old"}
    edit_invisibly(edited)
    cli.ok(*call, *SMALL)
    assert predictions(cli) == {"new"}


def test_a_module_found_only_while_loading_is_fresh(cli, monkeypatch):
    Path("repo").mkdir()
    Path("repo/network.py").write_text('ANSWER = "old"')
    late = "import sys; sys.path.insert(0, 'repo'); import network; yield network.ANSWER"
    call = (*write_model(ECHO.replace('yield "old"', late)), *SMALL)
    for asked, answer in ((3, "old"), (0, "old"), (3, "new")):
        monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry != "repo"])
        if answer == "new":
            edit_invisibly("repo/network.py")
        cli.ok(*call)
        assert (logged().count("asked"), predictions(cli)) == (asked, {answer})


def test_two_modules_that_swap_names_are_fresh(cli):
    call = write_model(ECHO.replace('"old"', "best.ANSWER"), head="import backup, best")
    for best, backup in (("old", "new"), ("new", "old")):
        Path("best.py").write_text(f"ANSWER = {best!r}")
        Path("backup.py").write_text(f"ANSWER = {backup!r}")
        cli.ok(*call, *SMALL)
        assert predictions(cli) == {best}


def test_a_library_on_pythonpath_is_not_taken_for_the_users(cli, monkeypatch):
    Path("modules/vast-1.0.dist-info").mkdir(parents=True)
    Path("modules/vast-1.0.dist-info/RECORD").write_text("vast.py,,")
    Path("modules/vast.py").touch()
    monkeypatch.syspath_prepend(Path("modules").absolute())
    cli.ok(*write_model(ECHO, head="import vast"), *SMALL)
    assert sys.modules.pop("vast")


def test_cached_work_keeps_the_name_of_the_machine_that_did_it(cli, monkeypatch):
    call = (*write_model(ECHO), "--task", 1, "--precision", "fp32")
    for processor, limit, expected in (("A", 2, "A"), ("B", 2, "A"), ("B", 3, "A and B")):
        hardware = Hardware("cpu", "fp32", processor)
        monkeypatch.setattr(
            "tabqa_bench.running.runner.choose_hardware", lambda *_, it=hardware: it
        )
        cli.ok(*call, "--limit", limit)
        assert cli.runs()[-1].info.processor == expected


def test_an_edited_perturbation_is_not_averaged_with_its_old_self(cli):
    def run(question, *seeds):
        Path("noise.py").write_text(
            "from dataclasses import replace\nfrom tabqa_bench import hookimpl\n@hookimpl\n"
            "def tabqa_perturbations():\n"
            f"    return {{'noise': lambda q, context: replace(q, question={question})}}"
        )
        call = ("--plugin", "noise.py", "--model", "overlap", "--perturb", "noise", "--limit", 2)
        cli.ok("run", *call, *(f"--seed={seed}" for seed in seeds))

    run("q.question", 0, 1)
    run("''", 0)
    control, noisy = (
        sum(r["correct"] for r in cli.records() if r["perturbation"] == name)
        for name in ("none", "noise")
    )
    shown = cli.ok("leaderboard").stdout
    assert f"{(noisy - control) / 44:.3f}" in shown and shown.count("#") >= 2


def test_an_edited_training_perturbation_makes_another_model(cli):
    call = write_model(LEARNER, base="Trainable")
    for suffix in "ab":
        Path("noise.py").write_text(
            "from dataclasses import replace\nfrom tabqa_bench import hookimpl\n@hookimpl\n"
            "def tabqa_perturbations():\n"
            f"    return {{'noise': lambda q, _: replace(q, question=q.question + {suffix!r})}}"
        )
        cli.ok(*call, *SMALL, "--plugin=noise.py", "--train-perturb=noise", "--seed=0", "--seed=1")
    families = [run.info.family_fingerprint for run in cli.runs()]
    assert families[0] == families[1] != families[2] == families[3]


def test_a_module_that_the_caller_imported_before_an_edit_is_fresh(cli, monkeypatch):
    Path("early.py").write_text('ANSWER = "old"')
    monkeypatch.syspath_prepend(Path.cwd())
    early = __import__("early")
    edit_invisibly("early.py")
    cli.ok(*write_model(ECHO.replace('"old"', "early.ANSWER"), head="import early"), *SMALL)
    assert predictions(cli) == {"new"} and sys.modules.pop("early") is early


@pytest.mark.parametrize("change", ["--profile paper", "-M size=2", "--seed 1", "--precision bf16"])
def test_another_setting_is_fresh(cli, change):
    call = (*write_model(ECHO), *SMALL)
    cli.ok(*call, "--precision", "fp32")
    logged()
    cli.ok(*call, *change.split(), *(() if "precision" in change else ("--precision", "fp32")))
    assert logged().count("asked") == 3 and len(cli.runs()) == 2


def test_another_revision_is_fresh(cli):
    call = write_model(ECHO.replace('return "1"', 'return Path("weights").read_text()'))
    for weights, asked in (("a", 3), ("b", 3), ("a", 0)):
        Path("weights").write_text(weights)
        cli.ok(*call, *SMALL)
        assert logged().count("asked") == asked


def test_weights_that_change_during_a_run_are_not_stored_under_the_old_key(cli):
    changing = 'log("r"); return Path("log").read_text()'
    assert "has changed" in cli.error(*write_model(ECHO.replace('return "1"', changing)), *SMALL)


@pytest.mark.parametrize(("cell", "instruction"), [("Nice", "Be brief."), ("Lyon", "Be kind.")])
def test_one_changed_cell_or_instruction_is_fresh(cli, cell, instruction):
    def run(cell, instruction):
        lines = (
            {"question": "Where?", "table": [{"city": city}], "answer": "Rome", "instruction": text}
            for city, text in ((cell, instruction), ("Rome", ""))
        )
        Path("qa.jsonl").write_text("\n".join(map(json.dumps, lines)))
        cli.ok(*write_model(ECHO), "--suite", "qa", "--data", "qa.jsonl")
        return logged().count("asked")

    assert (run("Lyon", "Be brief."), run(cell, instruction)) == (2, 1)
    assert len({run.info.questions_fingerprint for run in cli.runs()}) == 2


def test_without_a_revision_nothing_is_reused_unless_asked(cli):
    body = LEARNER.replace('def revision(self): return "1"', "")
    call = (*write_model(body, base="Trainable"), *SMALL, "--perturb", "repeat")
    cli.ok(*call)
    assert logged() == ["fit", "asked", "asked", "asked"]
    assert "--resume" in cli.ok(*call).stderr
    assert logged() == ["fit", "asked", "asked", "asked"]
    cli.ok(*call, "--resume")
    assert logged() == []


def test_new_weights_without_a_revision_do_not_overwrite_the_earlier_run(cli):
    call = write_model("def predict(self, queries): return [Path('w').read_text()] * len(queries)")
    for weights in ("old", "new"):
        Path("w").write_text(weights)
        cli.ok(*call, *SMALL)
    assert [next(run.predictions())["prediction"] for run in cli.runs()] == ["old", "new"]


def test_a_model_blind_to_instructions_trains_and_predicts_once_for_all_their_perturbations(cli):
    call = (*write_model(LEARNER, base="Trainable"), *SMALL)
    cli.ok(*call, "--perturb", "repeat", "--perturb", "mismatched")
    cli.ok(*call, "--perturb", "random_words")
    assert logged() == ["fit", "asked", "asked", "asked"]
    cli.ok(*call, "--train-perturb", "typos")
    assert logged().count("fit") == 1 and cli.runs()[-1].info.train_perturbation == "typos"


def test_a_per_task_model_trains_each_task_once_for_all_splits(cli):
    call = (*write_model(f"per_task = True{LEARNER}", base="Trainable"), "--limit", 1)
    cli.ok(*call, "--split", 1, "--split", 2)
    cli.ok(*call, "--split", 3)
    assert sorted(logged()) == ["asked"] * 22 + ["fit"] * 22
    assert all(tally.seen for run in cli.runs() for tally in run.tallies)


def test_using_an_undeclared_field_is_an_error(cli):
    call = write_model(
        """
        reads = ("question",)
        def predict(self, queries): return [getattr(q, "instruction", "") for q in queries]
        """
    )
    assert "add 'instruction' to its `reads`" in cli.error(*call, *SMALL)
    assert cli.runs() == []


def test_the_cache_command_shows_and_clears_only_what_we_wrote(cli):
    call = (*write_model(LEARNER, base="Trainable"), *SMALL)
    cli.ok(*call, "--model", "overlap")
    foreign = [Path("cache/notes.txt"), *(p / "notes.txt" for p in Path("cache/models").glob("*/"))]
    for path in foreign:
        path.write_text("mine")
    assert ["mine", "1", "3"] in [line.split()[:3] for line in cli.ok("cache").stdout.splitlines()]
    assert "'mine'" in cli.error("cache", "clear", "--model", "mien")
    cli.ok("cache", "clear", "--model", "overlap")
    assert "overlap" not in (shown := cli.ok("cache").stdout) and "mine " in shown
    cli.ok("cache", "clear")
    assert cli.ok("cache").stdout.startswith("0 bytes")
    assert all(path.read_text() == "mine" for path in foreign) and len(cli.runs()) == 2
    logged()
    cli.ok(*call)
    assert logged() == ["fit", "asked", "asked", "asked"]


@pytest.mark.parametrize(
    "imports",
    [
        "import sys; sys.path.insert(0, str(Path(__file__).parent / 'lib')); import helper",
        "import sys; sys.path.insert(0, 'lib'); import helper",
        "from importlib import util; spec = util.spec_from_file_location('helper', 'lib/helper.py')"
        "; helper = util.module_from_spec(spec); spec.loader.exec_module(helper)",
    ],
)
@pytest.mark.parametrize("when", ["on import", "while running"])
def test_a_copied_project_gets_its_own_helpers_answers(cli, monkeypatch, imports, when):
    Path("original/lib").mkdir(parents=True)
    monkeypatch.chdir("original")
    Path("lib/helper.py").write_text('ANSWER = "old"')
    head, inside = (imports, "pass") if when == "on import" else ("", imports)
    body = ECHO.replace('yield "old"', f"{inside}; yield helper.ANSWER")
    call = (*write_model(body, head=head), *SMALL)
    cli.ok(*call)
    shutil.copytree(".", "../copy")
    monkeypatch.chdir("../copy")
    edit_invisibly("lib/helper.py")
    assert "another version of helper" in cli.ok(*call).stderr
    assert predictions(cli) == {"new"}
    monkeypatch.chdir("../original")
    logged()
    cli.ok(*call)
    assert (logged(), predictions(cli)) == ([], {"old"})


def finished(process):
    stderr = process.communicate()[1]
    assert process.returncode == 0, stderr
    return stderr


def test_a_built_in_models_work_is_reused_from_another_folder(cli):
    Path("elsewhere").mkdir()
    call = "run", "--model", "tfidf", "-M", "examples=20", *SMALL
    assert "Training" in finished(cli.start(*call))
    assert "Training" not in finished(cli.start(*call, cwd="elsewhere"))


@pytest.mark.parametrize(("version", "file_hash"), [("2.0", "a"), ("1.0", "b")])
def test_a_library_that_is_upgraded_or_installed_again_is_fresh(cli, version, file_hash):
    def install(name, version, file_hash, answer):
        Path(f"site/{name}.dist-info").mkdir(parents=True, exist_ok=True)
        Path(f"site/{name}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        Path(f"site/{name}.dist-info/RECORD").write_text(f"{name}.py,sha256={file_hash},1")
        Path(f"site/{name}.py").write_text(f"ANSWER = {answer!r}")

    def run():
        finished(cli.start(*call, env={"PYTHONPATH": str(Path("site").absolute())}))
        return logged().count("asked"), predictions(cli)

    call = (*write_model(ECHO.replace('yield "old"', "import net; yield net.ANSWER")), *SMALL)
    install("net", "1.0", "a", "old")
    assert run() == (3, {"old"})
    install("unused", "1.0", "a", "")
    assert run() == (0, {"old"})
    install("net", version, file_hash, "newer")
    assert run() == (3, {"newer"}) and cli.runs()[-1].info.versions["net"] == version
    assert len(cli.tables("leaderboard")[0]["rows"]) == 2


def test_an_edit_to_our_own_linearisation_is_fresh(cli):
    shutil.copytree(ROOT / "harness/tabqa_bench", "ours/tabqa_bench")
    call = (*write_model(ECHO.replace('"old"', "str(query.table).split()[0]")), *SMALL)
    tables = Path("ours/tabqa_bench/contracts/tables.py")
    for word in ("Row", "Line"):
        tables.write_text(
            tables.read_text().replace('f"Row {number} is', f'f"{word} {{number}} is')
        )
        finished(cli.start(*call, env={"PYTHONPATH": str(Path("ours").absolute())}))
        assert predictions(cli) == {word}


@pytest.mark.parametrize(
    "change", ["table=Loud(q.table.columns, q.table.rows)", "table_format='csv'"]
)
def test_a_table_that_is_only_written_differently_gets_an_answer_of_its_own(cli, change):
    plugin = write_plugin(
        f"""
        class Loud(Table):
            def __str__(self): return super().__str__().upper()
        @hookimpl
        def tabqa_perturbations(): return {{"rewrite": lambda q, _: replace(q, {change})}}
        """
    )
    call = write_model(ECHO.replace('"old"', "query.table_text"))
    cli.ok(*call, *plugin, "--perturb", "rewrite", "--task", 1, "--limit", 1)
    control, rewritten = cli.records()
    assert control["prediction"].startswith("Row 1 is") and "table_text" not in control
    assert rewritten["prediction"] == rewritten["table_text"] != control["prediction"]


def test_a_run_without_resume_deletes_nothing_and_resume_takes_the_newest_answers(cli):
    call = write_model(
        """
        def predict(self, queries):
            for query in queries:
                log("asked")
                yield Path("weights").read_text()
        """
    )
    Path("weights").write_text("first")
    cli.ok(*call, *SMALL, "--suite", "biotabqa", "--suite", "lay")
    Path("weights").write_text("second")
    cli.ok(*call, "--task", 1, "--limit", 1)
    logged()
    cli.ok(*call, *SMALL, "--suite", "lay", "--suite", "biotabqa", "--resume")
    assert logged() == []
    assert [record["prediction"] for record in cli.records()] == ["second", "first", "first"]


def test_a_default_that_is_spelt_out_and_an_option_of_transport_make_no_other_model(cli):
    body = """
        transport_options = ("timeout",)
        def __init__(self, size: int = 1, rate: float = 2, depth: int | None = None, timeout=5): ...
        def defaults(self): return {"depth": 7}
        """
    call = (*write_model(textwrap.dedent(body) + ECHO.partition("pass")[2]), *SMALL)
    cli.ok(*call)
    logged()
    cli.ok(*call, "-Msize=01", "-Mrate=2.0", "-Mdepth=7", "-Mtimeout=60")
    (run,) = cli.runs()
    assert (logged(), run.info.options) == ([], {})


@pytest.mark.parametrize(
    ("model", "default", "other"),
    [("inmtm", "epochs=1", "epochs=2"), ("stm", "epochs=1", "examples=400")],
)
def test_the_recipes_defaults_may_be_spelt_out(model, default, other):
    with open_registry() as registry:
        for option, is_default in ((default, True), (other, False)):
            spec = resolve_model(registry, model, dict([option.split("=")]), "quick")
            assert (spec.choices == {}) == is_default


def test_clearing_the_cache_keeps_a_model_that_is_predicting(cli):
    waits = "while Path('hold').exists(): time.sleep(0.02)\n        yield self.answer"
    call = (*write_model(LEARNER.replace("yield self.answer", waits), base="Trainable"), *SMALL)
    cli.ok("run", "--model", "overlap", *SMALL)
    Path("hold").touch()
    process = cli.start(*call)
    while process.poll() is None and "asked" not in logged():
        time.sleep(0.02)
    try:
        assert "A run is using mine" in cli.error("cache", "clear")
    finally:
        Path("hold").unlink()
    finished(process)
    assert "overlap" not in cli.ok("cache").stdout
    logged()
    cli.ok(*call)
    assert logged() == []


def test_an_optional_import_that_is_found_at_last_is_fresh(cli):
    optional = "try: from rules import ANSWER\n        except ImportError: ANSWER = 'old'"
    call = (*write_model(ECHO.replace('yield "old"', f"{optional}\n        yield ANSWER")), *SMALL)
    for asked, answer in ((3, "old"), (0, "old"), (3, "new")):
        if answer == "new":
            Path("rules.py").write_text("ANSWER = 'new'")
        cli.ok(*call)
        assert (logged().count("asked"), predictions(cli)) == (asked, {answer})


def test_a_file_that_is_first_loaded_by_path_late_in_a_run_is_fresh(cli):
    body = """
        batches = 0
        def revision(self): return "1"
        def predict(self, queries):
            self.batches += 1
            spec = util.spec_from_file_location("late", "late.py")
            late = util.module_from_spec(spec)
            if self.batches > 1:
                spec.loader.exec_module(late)
            return [getattr(late, "ANSWER", None)] * len(queries)
        """
    call = (*write_model(body, head="from importlib import util"), "--task", 1)
    for answer in ("old", "new"):
        Path("late.py").write_text(f"ANSWER = {answer!r}")
        cli.ok(*call)
        assert predictions(cli) == {None, answer}
