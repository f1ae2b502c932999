"""`tabqa_bench.run` with a study file, and with models that are Python objects."""

from functools import partial
from pathlib import Path

import pytest

import tabqa_bench
from tabqa_bench import LanguageModel, Model, Trainable, UsageError

run = partial(tabqa_bench.run, task=3, limit=2)
pytestmark = pytest.mark.usefixtures("cli")


def said(runs):
    return [{record["prediction"] for record in each.predictions()} for each in runs]


def saying(word):
    return lambda query: word


class Parrot(Model):
    def __init__(self, word="default"):
        self.word = word

    def revision(self):
        return "never changes"

    def predict(self, queries):
        return [self.word] * len(queries)


def test_a_function_a_class_an_instance_and_a_name_run_in_their_order():
    def overlap(query):
        return query.table.rows[0][0]

    runs = run([overlap, "first_row", Parrot], options={"word": ["a", "b"]})
    assert [each.info.model for each in runs] == ["overlap", "first_row", "Parrot", "Parrot"]
    assert said(runs)[0] == said(runs)[1] and said(runs)[2:] == [{"a"}, {"b"}]
    (named,) = run(Parrot("c"), name="Polly")
    assert (named.info.name, named.info.revision, said([named])) == ("Polly", None, [{"c"}])


@pytest.mark.parametrize("resume", [False, True])
def test_nothing_stale_comes_back_for_an_object(resume):
    parrot = Parrot()
    for word in ("old", "new"):
        parrot.word = word
        edited = type("Edited", (Parrot,), {"predict": lambda _, qs, w=word: [w] * len(qs)})
        assert said(run([saying(word), parrot, edited], resume=resume)) == [{word}] * 3
    assert not Path("cache/models").exists()


def test_a_back_end_instance_takes_strategies_and_keeps_no_reply():
    class Server(LanguageModel):
        runs_elsewhere = True

        def __init__(self, word):
            self.word = word

        def reply(self, messages, **settings):
            return f"Answer: {self.word}"

    options = {"strategy": ["direct", "cot"], "revision": "1"}
    for word in ("old", "new"):
        assert said(run(Server(word), options=options)) == [{word}] * 2


def test_each_seed_trains_its_own_copy_of_an_instance():
    class Learner(Trainable):
        def __init__(self):
            self.fits = []

        def training_size(self, available, profile):
            return 1

        def fit(self, examples, context):
            self.fits.append(context.seed)
            (context.checkpoint / "fits").write_text(str(self.fits))

        def load(self, context):
            self.word = (context.checkpoint / "fits").read_text()

        def predict(self, queries):
            return [self.word] * len(queries)

    assert said(run(Learner(), seed=[0, 1])) == [{"[0]"}, {"[1]"}]


def test_closures_of_one_function_are_told_apart_by_their_names(cli):
    with pytest.raises(UsageError, match="2 of the models are called lambda"):
        run([saying("a"), saying("b")])
    assert said(run({"Says a": saying("a"), "Says b": saying("b")})) == [{"a"}, {"b"}]
    board = cli.ok("leaderboard")
    assert "Says a" in board.stdout and "Says b" in board.stdout and not board.stderr


def test_a_function_that_raises_fails_that_query_alone():
    (whole,) = run("first_row")
    first = next(whole.predictions())["question"]
    (result,) = run(lambda query: "x" if query.question != first else 1 / 0)
    assert [record.get("error") for record in result.predictions()] == [
        "ZeroDivisionError: division by zero",
        None,
    ]


async def strategy(query, llm): ...


@pytest.mark.parametrize(
    ("model", "settings", "advice"),
    [
        (None, {}, "Name a model"),
        ([], {}, "empty"),
        ("study.toml", {}, "config="),
        (7, {}, "and not 7"),
        (dict, {}, "subclass of tabqa_bench.Model"),
        (strategy, {}, "plugin file"),
        (lambda question, table: "", {}, "one query"),
        (Parrot(), {"options": {"word": "a"}}, "Unknown option of Parrot"),
        (["random", "overlap"], {"name": "Both"}, "for one model"),
        ("random", {"seed": 1.5}, "seed must be a whole number"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(model, settings, advice):
    with pytest.raises(UsageError, match=advice):
        run(model, **settings)


def test_a_number_serves_as_a_name_and_as_a_flag():
    runs = run({size: saying("a" * size) for size in (1, 2)}, dev=1, resume=0)
    assert [(each.info.name, each.info.part) for each in runs] == [("1", "dev"), ("2", "dev")]


def test_an_empty_list_outranks_a_studys_perturbations():
    Path("study.toml").write_text('model = "random"\nperturb = "typos"')
    assert run(config="study.toml", perturb=[])[0].info.perturbations == ["none"]


def test_a_study_runs_from_python_with_its_own_models_or_with_others():
    Path("study.toml").write_text('split = 2\nlimit = 9\n[models.Floor]\nmodel = "random"')
    runs = [*run(config="study.toml"), *run(saying("a"), config=Path("study.toml"), name="Mine")]
    assert [(each.info.name, each.info.split, each.info.limit) for each in runs] == [
        ("Floor", "2", 2),
        ("Mine", "2", 2),
    ]
    assert runs[0].info.command is None
    Path("study.toml").write_text('model = "random"\ndry_run = true')
    with pytest.raises(UsageError, match="dry_run"):
        run(config="study.toml")
