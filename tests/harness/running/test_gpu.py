"""`make test-gpu`: the main command and every local model on CUDA. Without a GPU these fail."""

import os

import pytest
import torch

from conftest import TINY_BERT

pytestmark = pytest.mark.gpu
# TABQA_TEST_DEVICE=cpu rehearses the tests themselves.
DEVICE = os.environ.get("TABQA_TEST_DEVICE", "cuda")
SQUAD = "hf-qa:distilbert/distilbert-base-cased-distilled-squad"
needs_real_card = pytest.mark.skipif(DEVICE == "cpu", reason="cannot be rehearsed on a CPU")


def answers(cli, *options):
    cli.ok("run", *options)
    return [record["prediction"] for record in cli.records()]


def score(run, group):
    tallies = [t for t in run.tallies if (t.perturbation, t.group) == ("none", group)]
    return sum(sum(t.correct) / sum(t.asked) for t in tallies) / len(tallies)


@pytest.mark.parametrize("precision", ["auto", pytest.param("fp16", marks=needs_real_card)])
def test_the_main_command_learns(cli, precision):
    call = ("run", "--model", "inmtm", "--split", 1, "--perturb", "random_words")
    cli.ok(*call, "--device", DEVICE, "--precision", precision)
    (run,) = cli.runs()
    assert run.info.device == DEVICE and score(run, "iid") >= 0.85 and score(run, "cross") >= 0.75


@pytest.mark.parametrize(
    "model",
    [
        f"stm -M backbone={TINY_BERT} --task 1",
        f"mtm -M backbone={TINY_BERT} -M examples=32",
        "rowreader -M backbone=sentence-transformers/all-MiniLM-L6-v2 -M examples=200",
        "tfidf",
    ],
)
def test_fp32_answers_equal_the_cpus_from_the_same_checkpoint(cli, model):
    call = ("--model", *model.split(), "--limit", 2, "--precision", "fp32")
    on_gpu = answers(cli, *call, "--device", DEVICE)
    # The device is not in the key, so the CPU loads the checkpoint that the GPU trained.
    for path in cli.runs()[0].path.parents[1].glob("cache/models/*/*/answers.sqlite"):
        path.unlink()
    result = cli.ok("run", *call, "--device", "cpu")
    assert "Training" not in result.stderr
    assert [record["prediction"] for record in cli.records()] == on_gpu


@pytest.mark.parametrize(
    "model", [SQUAD, "hf:google/flan-t5-small", "hf:HuggingFaceTB/SmolLM2-135M-Instruct"]
)
def test_untrained_models_answer_as_on_the_cpu(cli, model):
    call = ("--model", model, "--limit", 1, "--precision", "fp32", "--no-cache")
    assert answers(cli, *call, "--device", DEVICE) == answers(cli, *call, "--device", "cpu")


@needs_real_card
def test_half_precision_scores_as_fp32_does(cli):
    cli.ok("run", "--model", "mtm", "--limit", 1, "--device", DEVICE)
    (checkpoint,) = cli.runs()[0].path.parents[1].glob("cache/models/*/*/checkpoint")
    for precision in ("fp32", "auto"):
        options = ("--limit", 200, "--device", DEVICE, "--precision", precision)
        cli.ok("run", "--model", f"hf-qa:{checkpoint}", *options)
    full, half = (run.info for run in cli.runs()[1:])
    assert half.precision != "fp32"
    assert abs(full.correct - half.correct) / full.predictions <= 0.005


@needs_real_card
def test_a_small_card_gets_smaller_micro_batches(cli):
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(2.2e9 / total)
    try:
        options = ("--profile", "paper", "-M", "examples=64", "-M", "batch_size=64", "--limit", 20)
        cli.ok("run", "--model", "inmtm", *options, "--device", DEVICE)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert cli.runs()[0].info.errors == 0
