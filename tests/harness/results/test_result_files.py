"""What is written, and what is passed over when it is read."""

import json
import tempfile
from importlib import metadata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import write_model
from tabqa_bench import read_jsonl
from tabqa_bench.contracts.jsonl import jsonl_writer


@given(
    st.lists(st.fixed_dictionaries({"text": st.text()})), st.sampled_from(["\n", "\r\n", "\n\n"])
)
def test_jsonl_survives_any_text_and_any_editor(records, newline):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "lines.jsonl")
        with jsonl_writer(path) as writer:
            writer.write_all(records)
        lines = path.read_text("utf-8").splitlines()
        assert list(map(json.loads, lines)) == records
        path.write_bytes(newline.join(lines).encode("utf-8-sig"))
        assert [record for _, record in read_jsonl(path)] == records


def test_output_is_strict_json_whatever_a_model_answers(cli):
    odd = r"'NaN \u2028 \x00 \x1b[2J \ud800 é\r\n'"
    cli.ok(*write_model(f"def predict(self, queries): return [{odd}] * len(queries)"), "--limit", 1)
    for path in cli.runs()[0].path.iterdir():
        text = path.read_text("utf-8")
        for line in text.splitlines() if path.suffix == ".jsonl" else [text]:
            json.loads(line, parse_constant=pytest.fail)
    assert cli.records()[0]["prediction"] == "NaN \u2028 \x00 \x1b[2J ? é\r\n"


def test_a_line_past_the_limit_is_refused_without_being_read(cli):
    with Path("endless.jsonl").open("wb") as file:
        file.truncate(10**11)
    for call in (
        "score endless.jsonl --name x",
        "run --model random --suite qa --data endless.jsonl",
    ):
        assert "line 1: a line may have 100,000,000" in cli.error(*call.split(), status=2)


MALFORMED = [
    lambda info: [],
    lambda info: None,
    lambda info: info | {"format": "2"},
    lambda info: info | {"format": 1, "limit": []},
    lambda info: info | {"created": "yesterday"},
    lambda info: info | {"perturbation_fingerprints": {"typos": [1]}},
    lambda info: info | {"metric_fingerprints": {}},
    lambda info: info | {"train_seconds": float("inf")},
    lambda info: info | {"questions_per_second": 10**400},
    lambda info: info | {"options": {"rate": float("nan")}},
]


@pytest.mark.parametrize("malform", MALFORMED)
def test_one_malformed_run_among_good_ones_is_named_and_passed_over(cli, malform):
    cli.ok("run", "--model", "overlap", "--model", "random", "--limit", 1)
    path = cli.runs()[0].path / "run.json"
    path.write_text(json.dumps(malform(json.loads(path.read_text()))))
    result = cli.ok("leaderboard", "--format", "json")
    assert f"{path.parent} is damaged" in result.stderr
    assert [row["model"] for row in json.loads(result.stdout)["tables"][0]["rows"]] == ["random"]


def test_what_is_shared_holds_neither_a_tables_label_nor_the_users_folders(cli, tmp_path):
    Path("ward.csv").write_text("Bed,Name\n1,Ada\n")
    Path("t.csv").write_text("table,disease,symptoms\nWard 7,Flu,fever\nWard 7,Gout,pain\n")
    lines = [
        {"question": "Who?", "table": str(tmp_path / "ward.csv"), "answer": "Ada"},
        {"question": "Who?", "table": [{"Name": "Bo"}], "table_id": "Ward 7", "answer": "Bo"},
    ]
    Path("q.jsonl").write_text("\n".join(map(json.dumps, lines)))
    cli.ok("run", "--model", "first_row", "--suite", "qa", f"--data={tmp_path}/q.jsonl")
    cli.ok("run", "--model", "first_row", "--tables", tmp_path / "t.csv")
    for run in cli.runs():
        shared = "".join((run.path / name).read_text() for name in ("run.json", "scores.jsonl"))
        assert "ward" not in shared.lower() and tmp_path.name not in shared


def test_a_run_records_its_command_and_the_versions_of_what_it_used(cli):
    body = """
        def load(self, context): import numpy
        def predict(self, queries): return [None] * len(queries)
        """
    call = (*write_model(body), "--limit", "1")
    cli.ok(*call)
    info = cli.runs()[0].info
    assert info.command == ["tabqa-bench", *call]
    assert {name: info.versions[name] for name in ("numpy", "tabqa-bench")} == {
        name: metadata.version(name) for name in ("numpy", "tabqa-bench")
    }
    assert info.versions["mine.py"].startswith("#") and "CC BY 4.0" in info.licence
