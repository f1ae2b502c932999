"""The `wtq` suite and its scoring rules."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import SHARED_DATA, write_model
from tabqa_bench import Sources
from tabqa_tasks.datasets.wtq import WikiTableQuestions
from tabqa_tasks.datasets.wtq_accuracy import wtq_accuracy

WTQ = SHARED_DATA / "wtq"
needs_data = pytest.mark.skipif(not WTQ.exists(), reason="needs WikiTableQuestions")


@pytest.mark.parametrize(
    ("prediction", "answers", "score"),
    [
        ("100000", ("100,000", "100000.0"), 1),
        ("100,000", ("100,000", "100000.0"), 1),
        ("17.0000001", ("17 years", "17.0"), 1),
        ("17.00001", ("17 years", "17.0"), 0),
        ("17 months", ("17 years", "17.0"), 0),
        ("1_7", ("17 years", "17.0"), 0),
        ("1995-1-26", ("January 26, 1995", "1995-01-26"), 1),
        ("26 January 1995", ("January 26, 1995", "1995-01-26"), 0),
        ("xx-01-26", ("January 26", "xxxx-01-26"), 1),
        ("1995-01-26", ("January 26", "xxxx-01-26"), 0),
        ("1995.0", ("in 1995", "1995-xx-xx"), 1),
        ("“SAO  Paulo” (Brazil)[2]†", ("São Paulo",), 1),
        ("1990-91.", ("1990–91",), 1),
        ("Beatles", ("The Beatles",), 0),
        ("[a]", ("[b]",), 0),
        ("(a)", ("(b)",), 0),
        ("b | a", ("a|b",), 1),
        ("b\ta\tA", ("a|b",), 1),
        ("a, b", ("a|b",), 0),
        ("a", ("a|b",), 0),
        ("a|b|c", ("a|b",), 0),
        ("2|2.0", ("2", "2.0"), 1),
        ("118|d", ("D|118", "D|118.0"), 1),
        ("a|b", (r"a\pb",), 0),
        ("", ("0", "0.0"), 0),
    ],
)
def test_the_official_rules(prediction, answers, score):
    assert wtq_accuracy(prediction, answers) == score


@given(st.lists(st.text('aé1.-[]() "*x', min_size=1).filter(str.strip), min_size=1, max_size=3))
def test_an_answer_matches_itself(values):
    answer = "|".join(values)
    assert wtq_accuracy(answer, (answer,)) == 1


@pytest.fixture
def folder(cli):
    for name, text in {
        "csv/1-csv/0.csv": '"City","Size\nkm"\n"\\"Big\\" Apple","1,200"\n"Rome","9"\n',
        "tagged/data/pristine-unseen-tables.tagged": "id\tutterance\tcontext\ttargetValue\t"
        'targetCanon\nq-0\t"big" apple\'s size?\tcsv/1-csv/0.csv\t1,200\t1200.0\n'
        "q-1\twhich is small?\tcsv/1-csv/0.csv\tRome\tRome\n",
    }.items():
        Path("wtq", name).parent.mkdir(parents=True)
        Path("wtq", name).write_text(text)
    return "--suite", "wtq", "--data", "wtq"


def test_a_run_is_scored_by_the_official_rules(cli, folder):
    model = write_model("def predict(self, queries):\n    return ['1200' for _ in queries]")
    cli.ok(*model, *folder)
    assert {record["id"]: record["correct"] for record in cli.records()} == {
        "q-0": True,
        "q-1": False,
    }
    first = json.loads(cli.ok("data", "export", *folder).stdout.splitlines()[0])
    assert first["question"] == '"big" apple\'s size?'
    assert first["table"] == {
        "columns": ["City", "Size km"],
        "rows": [['"Big" Apple', "1,200"], ["Rome", "9"]],
    }


def test_a_model_of_diagnoses_refuses_in_one_line(cli, folder):
    model = write_model(
        "def predict(self, queries):\n    return [q.table.diagnoses[0].name for q in queries]"
    )
    assert "needs diagnosis tables" in cli.error(*model, *folder)


def test_a_missing_or_wrong_folder_is_explained(cli, folder):
    assert "must be a copy of" in cli.error("data", "export", *folder[:3], "wtq/csv", status=2)
    Path("wtq/csv/1-csv/0.csv").unlink()
    assert "0.csv: No such file" in cli.error("data", "export", *folder, status=2)


TAGGED = Path("wtq/tagged/data/pristine-unseen-tables.tagged")


def test_windows_line_ends_and_blank_lines_change_nothing(cli, folder):
    before = cli.ok("data", "export", *folder).stdout
    for path in (TAGGED, Path("wtq/csv/1-csv/0.csv")):
        path.write_text(path.read_text() + " \n\t\t\t\t\n", "utf-8-sig", newline="\r\n")
    assert cli.ok("data", "export", *folder).stdout == before


@pytest.mark.parametrize("text", ['City\n"""Big"" Apple"\n', '"City"\n"a ""b"" c"\n', '"City"\n'])
def test_a_table_that_another_program_saved_is_refused(cli, folder, text):
    Path("wtq/csv/1-csv/0.csv").write_text(text)
    assert "restore the published file" in cli.error("data", "export", *folder, status=2)


def test_a_sample_without_its_header_or_with_a_repeat_is_refused(cli, folder):
    header, first, second = TAGGED.read_text().splitlines(keepends=True)
    TAGGED.write_text(first + second)
    assert "with its header line" in cli.error("data", "export", *folder, status=2)
    TAGGED.write_text(header + first + first)
    assert "line 3: 'q-0' is repeated" in cli.error("data", "export", *folder, status=2)


def test_a_tagged_file_can_be_named(cli, folder):
    other = TAGGED.rename(TAGGED.with_name("sample.tagged"))
    result = cli.ok("data", "export", *folder[:3], other)
    assert len(result.stdout.splitlines()) == 2
    assert "not the official wtq" in result.stderr and "sample.tagged" in result.stderr


def test_development_answers_take_their_canonical_values_from_the_tagged_file(cli, folder):
    Path("wtq/data").mkdir()
    Path("wtq/data/random-split-1-dev.tsv").write_text(
        "id\tutterance\tcontext\ttargetValue\nq-0\tsize?\tcsv/1-csv/0.csv\t1,200\n"
    )
    command = ("run", "--model", "constant:1200", *folder, "--dev")
    assert "may be below the official" in cli.ok(*command).stderr
    assert not cli.records()[0]["correct"]
    TAGGED.rename(TAGGED.with_name("training.tagged"))
    assert "may be below the official" not in cli.ok(*command).stderr
    assert cli.records()[0]["correct"]


@needs_data
def test_an_oracle_gets_every_question_right(cli):
    lines = (WTQ / "data/pristine-unseen-tables.tsv").read_text("utf-8").split("\n")[1:-1]
    answers = (line.split("\t") for line in lines)
    Path("oracle.jsonl").write_text(
        "".join(json.dumps({"id": row[0], "prediction": row[3]}) + "\n" for row in answers)
    )
    cli.ok("score", "oracle.jsonl", "--name", "oracle", "--suite", "wtq", "--data", WTQ)
    assert [record["correct"] for record in cli.records()] == [True] * 4344


@needs_data
def test_every_table_has_the_cells_of_its_tsv_twin(cli):
    escapes = {r"\n": " ", r"\p": "|", "\\\\": "\\"}
    tables = WikiTableQuestions().load(Sources(WTQ, parts=("test",))).test
    assert len(tables) == 421
    for name, table in tables.items():
        twin = (WTQ / name).with_suffix(".tsv").read_text("utf-8").removesuffix("\n")
        assert [table.columns, *table.rows] == [
            tuple(
                " ".join(re.sub(r"\\[np\\]", lambda found: escapes[found[0]], cell).split())
                for cell in line.split("\t")
            )
            for line in twin.split("\n")
        ], name
