"""The main command, wrong calls, and start-up."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import tabqa_bench
from conftest import ROOT, write_model
from tabqa_bench.running.hardware import gpu_count


def test_the_example_plugin_runs_and_is_ranked(cli):
    cli.ok("run", "--plugin", ROOT / "plugins/examples/overlap.py", "--model", "my_overlap")
    records = cli.records()
    assert len(records) == len({record["id"] for record in records}) == 22 * 20
    assert {r["task"] for r in records if r["group"] == "cross"} == {"1", "4", "7", "15", "21"}
    assert sum(record["correct"] for record in records) > 400
    assert "my_overlap" in cli.ok("leaderboard").stdout


def test_a_perturbed_run_shows_its_control_and_its_profile(cli):
    result = cli.ok("run", "--model", "overlap", "--perturb", "typos", "--limit", 3)
    assert all(text in result.stdout for text in ("control", "typos", "--profile paper"))
    ids = {
        name: [r["id"] for r in cli.records() if r["perturbation"] == name]
        for name in ("none", "typos")
    }
    assert ids["none"] == ids["typos"] and len(ids["none"]) == 66


def test_repeated_options_make_a_grid(cli):
    grid = "--model random --model first_row --split 1 --split 2 --seed 0 --seed 1 --limit 2"
    cli.ok("run", *grid.split())
    infos = [run.info for run in cli.runs()]
    assert len({(info.model, info.split, info.seed) for info in infos}) == len(infos) == 8
    assert len({info.questions_fingerprint for info in infos}) == 2
    assert len({info.family_fingerprint for info in infos}) == 2


def test_the_python_function_does_what_the_command_does(cli):
    (run,) = tabqa_bench.run("overlap", split=2, perturb="typos", task=[1, 8], limit=4, out="api")
    cli.ok(
        *[
            "run",
            "--model",
            "overlap",
            "--split",
            "2",
            "--perturb",
            "typos",
            "--task",
            "8",
            "--task",
            "1",
            "--limit",
            "4",
        ]
    )
    assert run.path.name == cli.runs()[0].path.name
    assert list(run.predictions()) == cli.records()
    with pytest.raises(tabqa_bench.UsageError, match="'overlap'"):
        tabqa_bench.run("overlp")


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        ("--model inmtn", "'inmtm'"),
        ("--model inmtm --split 4", "1, 2, 3"),
        ("--model inmtm --perturb random_word", "'random_words'"),
        ("--model inmtm --train-perturb repaet", "'repeat'"),
        ("--model overlap --train-perturb repeat", "a model that trains"),
        ("--model inmtm -M epoch=2", "'epochs'"),
        ("--model inmtm -M epochs=two", "whole number"),
        ("--model inmtm -M epochs=0", "above 0"),
        ("--model inmtm -M learning_rate=nan", "a number"),
        ("--model inmtm -M epochs", "KEY=VALUE"),
        ("--model inmtm --profile papr", "'paper'"),
        ("--model inmtm --suite biotab", "'biotabqa'"),
        ("--model inmtm --task 23", "task '23'"),
        ("--model inmtm --limit 0", "at least 1"),
        ("--model inmtm --limit 99999999999999999999", "at most 1,000,000,000"),
        ("--model inmtm --limit 1 --limit 2", "--limit is given 2 times"),
        ("--model inmtm --train-perturb typos --train-perturb repeat", "given 2 times"),
        ("--model overlap --train-suite lay", "a model that trains"),
        ("--model stm --train-suite lay", "each tested task"),
        ("--model inmtm --device gpu", "cuda"),
        ("--model inmtm --device cpu --precision fp16", "needs a CUDA GPU"),
        ("--model inmtm --data questions.jsonl", "does not take --data"),
        ("--model inmtm --pertrub repeat", "--perturb"),
        ("--model inmtm --out taken/results", "--out"),
        ("--model inmtm --suite negation --split 2", "one split"),
        ("--model hf-qa", "needs its name"),
        ("--model overlap:big", "nothing after a colon"),
    ],
)
def test_a_wrong_call_is_one_line_before_any_download(cli, monkeypatch, call, advice):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: pytest.fail("downloaded"))
    Path("taken").touch()
    result = cli("run", *call.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert advice in result.stderr and result.stderr.count("\n") == 1


@pytest.mark.skipif(gpu_count() > 0, reason="there is a GPU")
def test_cuda_without_a_gpu_says_what_to_do(cli):
    assert "--device cpu" in cli.error("run", "--model", "inmtm", "--device", "cuda", status=2)


def test_a_failed_download_says_what_to_do(cli, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    process = cli.start("run", "--model", "inmtm", env=offline)
    _, stderr = process.communicate()
    assert process.returncode == 1 and stderr.count("\n") == 1
    assert "distilbert-base-cased-distilled-squad" in stderr and "connection" in stderr


@pytest.mark.parametrize("call", ["--help", "list", "run --model overlap --limit 1"])
def test_light_commands_import_no_heavy_library(cli, call):
    command = [sys.executable, "-X", "importtime", "-m", "tabqa_bench", *call.split()]
    if "run" in call:
        command += ["--device", "cpu"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    packages = {line.split("|")[-1].strip().split(".")[0] for line in imports.splitlines()}
    assert "click" in packages and not packages & {"torch", "transformers", "sklearn"}


def test_list_names_everything_and_its_provider(cli):
    plugin = write_model('"""Does [b]little."""\ndef predict(self, queries): ...')[1:3]
    everything = cli.ok("list", *plugin).stdout
    for text in ("inmtm", "random_words", "negation", "row_accuracy", "Does [b]little.", "mine.py"):
        assert text in everything
    assert "inmtm" not in cli.ok("list", "suites").stdout
    assert "'models'" in cli.error("list", "modles", status=2)


def test_options_are_converted_by_annotation_and_stored(cli):
    call = write_model(
        """
        def __init__(self, name, count: "int | None" = None, rate=0.5, loud: bool = False,
                     mode: Literal["a", "b"] = "a", api_key=""):
            self.seen = repr((name, count, rate, loud, mode))
        def predict(self, queries):
            return [self.seen] * len(queries)
        """,
        head="from typing import Literal",
    )[:-1]
    options = [
        "mine:org/x:1",
        "-M",
        "count=3",
        "-M",
        "rate=1",
        "-M",
        "loud=false",
        "-M",
        "mode=b",
        "--limit",
        "1",
    ]
    cli.ok(*call, *options)
    assert cli.records()[0]["prediction"] == "('org/x:1', 3, 1.0, False, 'b')"
    assert cli.runs()[0].info.options == {"count": 3, "rate": 1.0, "mode": "b"}
    assert "a, b" in cli.error(*call, "mine:x", "-M", "mode=c")
    refusal = cli.error(*call, "mine:x", "-M", "api_key=sk-123")
    assert "environment" in refusal and "sk-123" not in refusal


def test_a_smaller_test_set_is_a_prefix_spread_over_tables(cli):
    def exported(*options):
        lines = cli.ok("data", "export", "--task", 5, *options).stdout.splitlines()
        return [json.loads(line) for line in lines]

    few, many = exported(), exported("--profile", "paper", "--seed", 7)
    assert (len(few), len(many)) == (20, 1000) and few == many[:20]
    assert len({question["table_id"] for question in many[:100]}) == 100
    assert not {q["table_id"] for q in exported("--dev")} & {q["table_id"] for q in many}


def test_stats_describes_a_suite(cli):
    assert "440 test questions" in cli.ok("data", "stats").stdout


def test_repeated_suites_all_run_and_each_takes_the_splits_that_it_has(cli):
    call = "--model first_row --suite lay --suite negation --split 2 --split 3 --limit 1"
    titles = [table["title"] for table in cli.tables("run", *call.split())]
    assert [(run.info.suite, run.info.split) for run in cli.runs()] == [
        ("lay", "2"),
        ("lay", "3"),
        ("negation", None),
    ]
    assert titles[-1].startswith("Exact match: negation, revision 2, quick, 58 questions")


@pytest.mark.parametrize(
    "call",
    [
        "data export --suite lay --suite long",
        "data stats --split 1 --split 2",
        "data export --seed 1 --seed 2",
        "reproduce --suite lay --suite long",
        "compare overlap random --perturb typos --perturb repeat",
        "leaderboard --by task --by model",
    ],
)
def test_a_repeat_that_a_command_has_no_use_for_is_refused(cli, call):
    assert call.split()[-2] in cli.error(*call.split(), status=2)


def test_only_a_name_that_is_close_is_suggested(cli):
    line = cli.error("run", "--model", "openai:x", "-M", "beams=3")
    assert "Did you mean" not in line and "retries" in line


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full to write to")
@pytest.mark.parametrize(
    "call", ["--help", "list", "run --model random --limit 1", "leaderboard", "data export"]
)
def test_a_full_stdout_is_one_line(cli, call):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "tabqa_bench", *call.split()]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert result.stderr.endswith("No space left on device.\n")
