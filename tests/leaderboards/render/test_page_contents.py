"""What the page's file holds, and what it leaves out."""

import json
import re
from pathlib import Path

import pytest

from chat_stub import completion, serving
from conftest import write_plugin
from made_runs import make_run
from tabqa_leaderboards.analysis import misses
from tabqa_leaderboards.render import page_answers, page_misses

PAGE = ("leaderboard", "--no-reference", "--format", "html")
OWN_SUITE = """
class Ward(Suite):
    def load(self, sources):
        table = Table(["secret heading"], [["secret cell"], ["secret answer"]])
        asked = QuestionList([("t", Question("A secret question?", ["secret answer"]))])
        tasks = {"secret task": asked, "other": asked}
        return Corpus(test={"t": table}, written=tasks, groups=dict.fromkeys(tasks, "secret"))

@hookimpl
def tabqa_suites():
    return {"ward": Ward()}
"""


def embedded(text, name):
    return json.loads(re.search(f'id="{name}">(.*?)</script>', text)[1])


def held_and_wrong(text):
    """For each row, under the control."""
    controls = (row[0] for row in embedded(text, "answers-0")["rows"])
    return [(sum(map(len, each["answers"])), sum(each["wrong"])) for each in controls]


def own_questions():
    table = [{"secret heading": "secret cell"}, {"secret heading": "secret answer"}]
    line = {"question": "A secret question?", "table": table, "answer": "secret answer"}
    line["instruction"] = "A secret instruction."
    lines = [line | {"task": f"secret task {n}", "id": f"secret id {n}"} for n in (1, 2)]
    lines += [
        each | {"id": f"{each['id']}@secret change", "perturbation": "secret change"}
        for each in lines
    ]
    Path("secret.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return "--suite", "qa", "--data", "secret.jsonl"


def own_tables():
    Path("secret.csv").write_text("disease,symptoms\nSecret flu,secret fever\nSecret gout,pain\n")
    return "--tables", "secret.csv"


def own_suite():
    return *write_plugin(OWN_SUITE), "--suite", "ward"


@pytest.mark.parametrize("own", [own_questions, own_tables, own_suite])
def test_the_text_of_own_files_is_left_out_unless_it_is_asked_for(cli, own):
    ran = cli.ok("run", "--model", "constant:no", "--perturb", "typos", "--format", "html", *own())
    assert "secret" not in ran.stdout.lower()
    result = cli.ok(*PAGE)
    assert "secret" not in result.stdout.lower() and "--own-text" in result.stderr
    assert "secret" not in cli.ok(*PAGE, "--by", "task").stdout.lower()
    asked = cli.ok(*PAGE, "--own-text")
    assert "secret" in json.dumps(embedded(asked.stdout, "answers-0")).lower()
    assert asked.stderr == ""

    questions = sum(record["perturbation"] == "none" for record in cli.records())
    assert held_and_wrong(result.stdout) == [(0, questions)]
    assert held_and_wrong(asked.stdout) == [(questions, questions)]
    (masked,), (named,) = (embedded(each.stdout, "page")["suites"] for each in (result, asked))
    for key in ("cells", "tasks"):
        assert masked["rows"][0][key] == named["rows"][0][key]
    assert embedded(ran.stdout, "page")["suites"] == [masked]


def test_a_model_that_was_trained_on_own_files_is_not_quoted(cli):
    make_run(Path("results/a"), lambda t, n: n > 0, training_file="secret.csv", wrong="secret")
    make_run(Path("results/b"), lambda t, n: n > 1, training_suite="lay, split 1")
    make_run(Path("results/c"), lambda t, n: n > 2, training_suite="ward", wrong="secret")
    text = cli.ok(*PAGE).stdout
    assert "secret" not in text and held_and_wrong(text) == [(0, 22), (44, 44), (0, 66)]


def test_the_page_names_no_server_and_no_folder(cli, tmp_path):
    with serving() as stub:
        replies = iter([(400, {"error": {"message": f"No secret.corp at {stub.url}"}})])
        stub.reply = lambda _: next(replies, completion("Gout"))
        cli(*stub.run())
    text = cli.ok(*PAGE, tmp_path / "results").stdout
    asked = cli.ok(*PAGE, tmp_path / "results", "--own-text").stdout
    assert page_answers.ERROR_LEFT_OUT in text and "secret" not in text
    assert "No secret.corp at" in asked
    assert "127.0.0.1" not in text + asked and tmp_path.name not in text + asked


def test_a_models_name_holds_no_folder_file_or_prompt(cli):
    rows = {
        "hf:…/tuned": {"model": "hf:/home/secret/tuned/"},
        "hf:…/last 1": {"model": "hf:./secret/a/last"},
        "hf:…/last 2": {"model": r"hf:C:\secret\last"},
        "hf:org/model": {"model": "hf:org/model", "options": {"system": ""}},
        "m system=own text 1": {"options": {"system": "secret"}},
        'm extra={"stop": ["own text 2"], "effort": "low"}': {
            "options": {"extra": {"stop": ["secret words"], "effort": "low"}}
        },
        "m server=own text 3": {"options": {"server": "secret.corp:80"}},
        "m backbone=…/bert shots=2": {"options": {"backbone": "~/secret/bert", "shots": 2}},
        "m trained on own training file 1": {"training_file": "secret.csv"},
        "Ours model=hf:…/x": {"name": "Ours", "model": "hf:/secret/x"},
        "Ours model=hf:y": {"name": "Ours", "model": "hf:y"},
    }
    for number, fields in enumerate(rows.values()):
        fields = {"model": "m", "family_fingerprint": str(number), "tasks": [1]} | fields
        make_run(Path(f"results/{number}"), lambda t, n, right=20 - number: n < right, **fields)

    def names(result):
        return [row["name"] for row in embedded(result.stdout, "page")["overall"]["rows"]]

    result = cli.ok(*PAGE)
    assert names(result) == list(rows) and "run --name" in result.stderr
    assert "secret" not in result.stdout + cli.ok(*PAGE, "--by", "task").stdout
    printed = [row["model"] for row in cli.tables("leaderboard", "--no-reference")[0]["rows"]]
    assert names(cli.ok(*PAGE, "--own-text")) == printed
    assert names(cli.ok(*PAGE, "--model", printed[0], "--model", "*secret.csv")) == [
        "hf:…/tuned",
        "m trained on own training file 1",
    ]


def test_a_new_runs_page_holds_no_prompt(cli):
    with serving() as stub:
        command = [part.replace(":m", ":/secret/m") for part in map(str, stub.run("system=secret"))]
        assert "secret" not in cli.ok(*command, "--format", "html").stdout


def test_hiding_a_files_name_leaves_the_overall_score_as_it_is(cli):
    make_run(Path("results/a"), lambda t, n: n < 5, model="m")
    make_run(Path("results/b"), lambda t, n: n < 5, model="m", questions=10, test_file="biotabqa")
    (printed,) = cli.tables("leaderboard", "--no-reference", "--by", "suite")[0]["rows"]
    (row,) = embedded(cli.ok(*PAGE).stdout, "page")["overall"]["rows"]
    assert row["cells"]["score"]["value"] == printed["overall"]["value"] == 0.25


@pytest.mark.parametrize("option", [("--own-text",), ("--title", "Ours")])
def test_the_pages_options_are_refused_with_other_formats(cli, option):
    assert cli.error("leaderboard", *option) == f"Error: {option[0]} is only for --format html."


def test_the_size_is_bounded_and_every_model_gets_its_share(cli, monkeypatch):
    for name in "abc":
        make_run(Path("results", name), lambda t, n: False, wrong=name * 50)
    monkeypatch.setattr(page_misses, "MOST_BYTES", 30_000)
    text = cli.ok(*PAGE).stdout
    assert 30_000 < len(re.search('id="answers-0">(.*?)</script>', text)[1]) < 32_000
    held, wrong = zip(*held_and_wrong(text), strict=True)
    assert wrong == (440, 440, 440) and 22 < min(held) <= max(held) <= min(held) + 22 < 440

    monkeypatch.setattr(misses, "MOST_MISSES", 66)
    assert held_and_wrong(cli.ok(*PAGE).stdout) == [(22, 440)] * 3
    monkeypatch.setattr(misses, "MOST_PREDICTIONS", 440)
    assert held_and_wrong(cli.ok(*PAGE).stdout) == [(66, 440), (0, 440), (0, 440)]
    assert "tophi" in text
    monkeypatch.setattr(page_answers, "MOST_CELLS", 5)
    assert "tophi" not in cli.ok(*PAGE).stdout


@pytest.mark.parametrize("file", ["predictions.jsonl", "tables.jsonl"])
@pytest.mark.parametrize("content", ["", "{\n", "[]\n"])
def test_a_damaged_file_of_answers_costs_only_that_runs_sample(cli, file, content):
    make_run(Path("results/a"), lambda t, n: n > 0)
    make_run(Path("results/b"), lambda t, n: n > 1)
    Path("results/a", file).write_text(content)
    result = cli.ok(*PAGE)
    assert "results/a" in result.stderr and "is damaged" in result.stderr
    assert held_and_wrong(result.stdout) == [(0, 22), (44, 44)]
