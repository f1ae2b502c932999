"""`run --config`: reading a study, what it runs, and what it does when it is run again."""

import inspect
from pathlib import Path
from textwrap import dedent

import pytest

import tabqa_bench
from chat_stub import completion, serving
from conftest import logged, write_model
from tabqa_bench.cli import main
from tabqa_bench.cli.run_options import parameter_by_key

SMALL = "task = 3\nlimit = 2\n"
QUESTION = '{"question": "Which?", "table": {"columns": ["A"], "rows": [["x"]]}, "answer": "x"}\n'


def study(text, file="study.toml"):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(dedent(text), "utf-8")
    return "run", "--config", file


def described(runs, *fields):
    return [tuple(getattr(run.info, field) for field in fields) for run in runs]


def echo(parameters="word='', size=1"):
    """A plugin whose model answers with its options."""
    body = f"""
    def __init__(self, {parameters}):
        self.said = repr(list(locals().values())[1:])
    def revision(self):
        return "1"
    def predict(self, queries):
        log(self.said)
        return [self.said] * len(queries)
    """
    write_model(body)
    return 'plugin = "mine.py"\n'


def test_the_command_the_file_and_the_function_have_the_same_options():
    options = {parameter.name for parameter in main.commands["run"].params} - {"debug"}
    assert {parameter.name for parameter in parameter_by_key().values()} == options
    in_python = set(inspect.signature(tabqa_bench.run).parameters)
    assert in_python - {"cache"} == set(parameter_by_key()) - {"no_cache", "dry_run", "format"}


def test_a_study_makes_the_runs_that_its_command_does(cli):
    text = 'model = "random"\nsplit = [1, "2"]\nseed = 4\nperturb = "typos,repeat"\ndev = true\n'
    cli.ok(*study(SMALL + text), "--out", "study")
    call = "--model random --split 1 --split 2 --seed 4 --perturb typos,repeat --dev"
    cli.ok("run", *call.split(), "--task", 3, "--limit", 2)
    made = [[run.path.name for run in cli.runs(folder)] for folder in ("study", "results")]
    assert made[0] == made[1] and len(made[0]) == 2
    assert cli.runs()[0].info.perturbations == ["none", "repeat", "typos"]


def test_lists_are_grids_and_sweeps_and_a_row_outranks_the_top(cli):
    text = """
    task = 3
    limit = [1, 2]
    model = "first_row"
    options = { word = ["top", "other"], size = 5 }
    [models."Mine, swept"]
    model = "mine"
    limit = 3
    options = { word = ["a", "b"], size = [2, 3] }
    [models.Plain]
    model = "mine"
    limit = 4
    """
    cli.ok(*study(echo() + dedent(text)))
    assert described(cli.runs(), "name", "limit", "options") == [
        (None, 1, {}),
        (None, 2, {}),
        *(("Mine, swept", 3, {"word": word, "size": size}) for word in "ab" for size in (2, 3)),
        ("Plain", 4, {"word": "top", "size": 5}),
        ("Plain", 4, {"word": "other", "size": 5}),
    ]


def test_the_call_outranks_the_file_and_chooses_among_its_rows(cli):
    text = """
    options = { word = "top" }
    [models.Mine]
    model = "mine"
    limit = 3
    options = { size = [2, 3] }
    [models.Floor]
    model = "random"
    """
    call = study(SMALL + echo() + dedent(text))
    cli.ok(*call, "--model", "Mine", "--limit", 1, "-M", "size=7", "--out", "a")
    assert described(cli.runs("a"), "name", "limit", "options") == [
        ("Mine", 1, {"size": 7, "word": "top"})
    ]
    cli.ok(*call, "--model", "Floor", "--model", "first_row", "--out", "b")
    assert described(cli.runs("b"), "name", "model") == [("Floor", "random"), (None, "first_row")]
    assert "'size'" in cli.error(*call, "--model", "Mine", "-M", "sise=7", status=2)
    assert "one row" in cli.error(*call, "--name", "Both", status=2)


def test_paths_start_at_the_study_and_those_of_the_call_at_the_working_directory(cli):
    echo("notes: Path")
    Path("kit").mkdir()
    Path("mine.py").rename("kit/mine.py")
    Path("kit/q.jsonl").write_text(QUESTION)
    text = """
    plugin = "mine.py"
    model = "mine"
    suite = "qa"
    data = "q.jsonl"
    out = "runs"
    options = { notes = "notes.txt" }
    """
    call = study(text, "kit/study.toml")
    cli.ok(*call)
    cli.ok(*call, "-M", "notes=notes.txt", "--out", "runs")
    notes = [cli.runs(folder)[0].info.options["notes"] for folder in ("kit/runs", "runs")]
    assert notes == [str(Path("kit/notes.txt")), "notes.txt"]


def test_a_checkpoint_that_starts_with_a_dot_starts_at_the_study_too(cli):
    echo("name, backbone=''")
    text = 'plugin = "../mine.py"\nmodel = ["mine:./a", "mine:org/a"]\noptions.backbone = "../b"'
    call = study(SMALL + text, "kit/study.toml")
    cli.ok(*call)
    cli.ok("run", "--config", Path("kit/study.toml").absolute())  # which is all cached
    cli.ok(*call, "--model", "mine:./a", "-M", "backbone=../b")
    assert logged() == [
        "['./kit/a', './b']",
        "['org/a', './b']",
        "['./a', '../b']",
    ]


def test_the_home_of_an_unknown_user_is_an_error(cli):
    text = 'model = "openai:m"\noptions = { base_url = "http://127.0.0.1:1", prompt = "~no-one/p" }'
    assert "home directory" in cli.error(*study(text, "kit/study.toml"), "--dry-run")


def test_the_name_of_a_served_model_is_no_path(cli, served):
    text = f'{SMALL}model = "openai:./m"\noptions.base_url = "{served.stub.url}"'
    cli.ok(*study(text, "kit/study.toml"))
    assert {request["model"] for request in served.stub.requests} == {"./m"}


def test_values_reach_a_model_as_they_were_written(cli):
    plugin = echo("tag='', rate=0.5, loud=False, extra: dict | None = None")
    options = "options = { tag = 1.10, rate = 5e-5, loud = true, extra = { p = [0.9, 1] } }"
    cli.ok(*study(f'{SMALL}{plugin}model = "mine"\n{options}'))
    assert logged() == ["['1.10', 5e-05, True, {'p': [0.9, 1]}]"]


def test_a_file_from_windows_is_read(cli):
    text = f'{SMALL}train-perturb = "none"\n[models."Señor ☃"]\nmodel = "random"\n'
    Path("study.toml").write_text(text, "utf-8-sig", newline="\r\n")
    cli.ok("run", "--config", "study.toml")
    assert cli.runs()[0].info.name == "Señor ☃"
    Path("study.toml").write_text(text, "utf-16")
    assert "Save it as UTF-8" in cli.error("run", "--config", "study.toml", status=2)
    assert "No such file" in cli.error("run", "--config", "absent.toml", status=2)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("", "names no model"),
        (
            "model = random",
            "not valid TOML: Invalid value (at line 1, column 9). Text needs quotes",
        ),
        ("limit =\xa01", "no-break space"),
        ("model = “random”", "left double quotation mark"),
        ('data = "C:\\Users"', "single quotes"),
        ('suites = ["lay"]', "Did you mean 'suite'?"),
        ('[modles.A]\nmodel = "random"', "Did you mean 'models'?"),
        ('[model.A]\nmodel = "random"', "model must be text, in quotes, and not a table"),
        ('models = ["random"]', "a table of its own"),
        ('[[models]]\nmodel = "random"', "a table of its own"),
        ("limit = 2.5", "limit must be a whole number, and not 2.5"),
        ("limit = true", "limit must be a whole number"),
        ('limit = "few"', "limit: 'few' is not a valid integer"),
        ("seed = [0, -1]", "seed: -1 is not in the range"),
        ('dev = "false"', "dev must be true or false, and not the text 'false'"),
        ("data = 3", "data must be a path"),
        ("suite = []", "suite is an empty list"),
        ('suite = [["lay"]]', "suite must be text"),
        ('out = ["a", "b"]', "out takes one value"),
        ('format = "tex"', "'latex'"),
        ('options = "shots=2"', "options must be a table"),
        ("options = { shots = [] }", "shots in options needs one value"),
        ("options = { shots = [[1]] }", "a list inside a list"),
        ("options = { extra = { day = 2020-01-01 } }", "such as a date"),
        ('train_suite = "lay"\ntrain-suite = "long"', "given twice"),
        ('config = "other.toml"', "cannot name another"),
        ('name = "A"\n[models.B]\nmodel = "random"', "no model beside it"),
        ('name = "A"\nmodel = ["random", "overlap"]', "for one model"),
        ("[models.A]\nlimit = 1", "row 'A': a row needs one model"),
        ('[models.A]\nmodel = ["random", "overlap"]', "a row needs one model"),
        ('[models.llama3.2]\nmodel = "random"', '[models."llama3.2"]'),
        ('[models.""]\nmodel = "random"', "cannot name a row"),
        ('[models.A]\nmodel = "random"\nout = "x"', "Move it above the first row"),
        ('[models.A]\nmodel = "random"\nstrategy = "cot"', "options = { strategy = ... }"),
        ('[models.A]\nmodel = "random"\n[models.B]\nmodel = "random"', "'A' and 'B' are the same"),
        ('models.A.model = "random"\nmodels.B = { model = "random", seed = 1 }', "as one row"),
        ('model = "inmtm"\noptions = { epoch = 2 }', "Did you mean 'epochs'?"),
        ('model = "inmtm"\n[models.A]\nmodel = "random"\noptions.epochs = 2', "option of random"),
        ('model = "random"\ndata = "q.jsonl"', "does not take --data"),
        ('model = "random"\ntrain_suite = "lay"', "a model that trains"),
        ('model = "openai:m"\noptions.base_url = "http://me:sesame@127.0.0.1"', "secret"),
    ],
)
def test_a_wrong_study_is_one_line_before_any_work(cli, text, advice):
    result = cli(*study(text))
    assert (result.exit_code, result.stdout) == (2, "")
    assert advice in result.stderr and result.stderr.count("\n") == 1
    assert "sesame" not in result.stderr and not Path("results").exists()


def test_what_does_not_suit_one_suite_is_left_out_there_alone(cli):
    Path("q.jsonl").write_text(QUESTION)
    text = """
    suite = ["biotabqa", "qa"]
    data = "q.jsonl"
    split = 2
    limit = 1
    perturb = ["pad_rows", "transpose"]
    [models.Words]
    model = "overlap"
    [models.Floor]
    model = "first_row"
    """
    call = study(text)
    said = cli.ok(*call).stderr
    assert described(cli.runs(), "name", "suite", "perturbations") == [
        ("Words", "biotabqa", ["none", "pad_rows"]),
        ("Floor", "biotabqa", ["none", "pad_rows", "transpose"]),
        ("Floor", "qa", ["none", "transpose"]),
    ]
    for left_out in ("Words out on qa", "transpose for Words out on", "pad_rows out on qa"):
        assert said.count(f"Leaving {left_out}") == 1
    for suite, count in {"qa": 1, "biotabqa": 2}.items():
        cli.ok(*call, "--suite", suite, "--out", suite)
        assert len(cli.runs(suite)) == count
    assert "nothing to run" in cli.error(*call, "--suite", "qa", "--model", "Words", status=2)


def test_a_name_belongs_to_the_run_and_not_to_its_work(cli):
    echo()
    call = "run", "--plugin", "mine.py", "--model", "mine", "--task", 3, "--limit", 1
    for name, stored in [(("--name", "A"), "A"), (("--name", "B"), "B"), ((), "B")]:
        cli.ok(*call, *name)
        assert described(cli.runs(), "name") == [(stored,)]
    assert len(logged()) == 1
    assert "for one model" in cli.error(*call, "--model", "random", "--name", "A", status=2)
    assert "cannot name a row" in cli.error(*call, "--name", "A\nB", status=2)


@pytest.fixture
def served(cli, monkeypatch):
    """Runs a study of a served model with no revision, and gives the number of calls it made."""
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with serving() as stub:

        def run(*call, top="", name="Served", options="", status=0):
            row = f'[models.{name}]\nmodel = "openai:m"\noptions.base_url = "{stub.url}"\n{options}'
            before = len(stub.prompts)
            run.result = cli(*study(f"{SMALL}{top}\n{row}"), *call)
            assert run.result.exit_code == status, run.result.stderr
            return len(stub.prompts) - before

        run.stub = stub
        yield run


def test_a_study_that_is_run_again_does_only_what_is_missing(cli, served):
    sweep = 'options.strategy = ["direct", "cot"]'
    assert served() == 2
    assert served("--dry-run", options=sweep) == 0
    plan = [" ".join(line.split()) for line in served.result.stdout.splitlines()]
    assert "Served biotabqa 1 0 cached 0 0" in plan
    assert "Served strategy=cot biotabqa 1 0 to run 0 2" in plan
    assert served(options=sweep) == 2 and "different times" in served.result.stderr
    stored = [run.info for run in cli.runs()]
    assert served(options=sweep) == 0
    assert "Served keeps 2 finished runs" in served.result.stderr
    assert [run.info for run in cli.runs()] == stored and len(stored) == 2


def test_a_new_name_or_price_costs_no_call(cli, served):
    served()
    assert served(name="Renamed", options="options.price = [1e6, 2e6]") == 0
    (run,) = cli.runs()
    assert (run.info.name, run.info.cost.dollars) == ("Renamed", 2 * (10 + 2 * 3))


@pytest.mark.parametrize(
    ("call", "calls"),
    [
        (["--limit", 3], 3),
        (["--perturb", "as_csv"], 4),
        (["--seed", 0, "--seed", 1], 4),
        (["-M", "system=Be brief."], 2),
        (["-M", "revision=new"], 2),
        (["--metric", "f1"], 2),
        (["--no-cache"], 2),
    ],
)
def test_no_run_mixes_the_replies_of_a_model_that_may_have_changed(cli, served, call, calls):
    served()
    served.stub.reply = lambda _: completion("Changed")
    assert served(*call) == calls
    assert {r["prediction"] for run in cli.runs()[1:] for r in run.predictions()} == {"Changed"}


@pytest.mark.parametrize(
    ("reply", "seed", "calls"), [("OK", 0, 0), ("Changed", 0, 4), ("OK", 1, 4)]
)
def test_a_run_is_kept_only_while_the_leaderboard_counts_it(cli, served, reply, seed, calls):
    perturbed = {"top": 'perturb = "as_csv"'}
    served(**perturbed)
    served.stub.reply = lambda _: completion(reply)
    cli.ok(*served.stub.run(limit=2), "--seed", seed)
    assert [served(**perturbed), served(**perturbed)] == [calls, 0]
    assert "as_csv" in cli.ok("leaderboard", "--format", "json").stdout


def test_a_sweep_says_which_of_its_rows_is_left_out(cli, served):
    Path("q.jsonl").write_text(QUESTION)
    text = f"""
    suite = ["biotabqa", "qa"]
    data = "q.jsonl"
    limit = 1
    [models.Served]
    model = "openai:m"
    options = {{ base_url = "{served.stub.url}", shots = [0, 1] }}
    """
    assert "Leaving Served shots=1 out on qa" in cli.ok(*study(text), "--dry-run").stderr


def test_a_run_is_not_kept_once_its_strategys_helper_is_edited(cli, served):
    Path("words.py").write_text("REQUEST = 'Answer.'")
    Path("own.py").write_text(
        "import words\n"
        "from tabqa_bench import hookimpl\n"
        "async def own(query, llm):\n"
        "    return await llm(llm.prompt(query, words.REQUEST))\n"
        "@hookimpl\ndef tabqa_strategies():\n    return {'own': own}\n"
    )
    own = {"top": 'plugin = "own.py"', "options": 'options.strategy = "own"'}
    assert [served(**own), served(**own)] == [2, 0]
    Path("words.py").write_text("REQUEST = 'Reply.'")
    assert served(**own) == 2


def test_failed_queries_still_fail_the_study_until_resume_asks_them_again(cli, served):
    failures = iter([(400, {"error": {"message": "Too long"}})])
    served.stub.reply = lambda _: next(failures, completion("OK"))
    assert served(status=1) == 2
    assert served(status=1) == 0 and "--resume" in served.result.stderr
    assert served("--resume") == 1
    assert cli.runs()[-1].info.errors == 0 and served() == 0


def test_a_local_model_without_a_revision_starts_afresh_in_a_study_too(cli):
    write_model("def predict(self, queries):\n    return [Path('weights').read_text()] * 2")
    call = study(f'{SMALL}plugin = "mine.py"\nmodel = "mine"')
    for weights in ("old", "new"):
        Path("weights").write_text(weights)
        cli.ok(*call)
        assert cli.records()[0]["prediction"] == weights
