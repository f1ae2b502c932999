"""A GPU that torch cannot use, and one that fails in the middle of a run."""

import os
from pathlib import Path

import pytest
import torch

from conftest import logged, write_model
from pretend_gpu import pretend_gpu

LEARNER = """
def training_size(self, available, profile): return 1
def fit(self, examples, context): log(context.device)
def predict(self, queries): return ["x"] * len(queries)
"""
ONE = ("--task", 1, "--limit", 1)
V100 = "Tesla V100-SXM2-16GB, 7.0, 580.65.06"


def install(tag):
    index = f"https://download.pytorch.org/whl/{tag}"
    return f"run: pip install torch==2.13.0+{tag} --index-url {index}"


@pytest.fixture
def machine(cli, monkeypatch):
    """Sets what nvidia-smi prints, and which CUDA build torch is. That torch finds no GPU."""

    def set_up(listing, cuda):
        Path("bin").mkdir()
        Path("bin/nvidia-smi").write_text(f"#!/bin/sh\necho '{listing}'\n")
        Path("bin/nvidia-smi").chmod(0o755)
        monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=os.pathsep)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(torch, "__version__", "2.13.0")
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        monkeypatch.setattr("tabqa_bench.running.hardware._has_mps", lambda: False)

    return set_up


@pytest.mark.parametrize(
    ("listing", "cuda", "advice"),
    [
        ("NVIDIA A100-SXM4-40GB, 8.0, 580.65.06", None, install("cu130")),
        ("NVIDIA A100-SXM4-40GB, 8.0, 535.104.05", "13.0", install("cu126")),
        (V100, "13.0", install("cu126")),
        ("Tesla T4, 7.5, 515.43", "13.0", f"from 515 to 525 or later, and {install('cu126')}"),
        ("NVIDIA B200, 10.0, 570.86", "13.0", "update the NVIDIA driver from 570 to 580 or later"),
        ("Tesla K80, 3.7, 470.82", "13.0", "for a build that can."),
        (V100, "12.6", "check the driver and CUDA_VISIBLE_DEVICES."),
    ],
)
def test_a_card_that_torch_cannot_use_is_named_before_training(cli, machine, listing, cuda, advice):
    machine(listing, cuda)
    call = (*write_model(LEARNER, base="Trainable"), "--profile", "paper", *ONE)
    first, *rest = cli.ok(*call).stderr.splitlines()
    assert "on the CPU" in first and listing.split(",")[0] in first and first.endswith(advice)
    assert any(line.startswith("Training") for line in rest) and logged() == ["cpu"]
    assert cli.error(*call, "--device", "cuda", status=2).endswith(advice)


def test_a_card_that_torch_finds_but_has_no_kernels_for_is_not_used(cli, machine):
    machine(V100, "13.0")
    call = (*write_model(LEARNER, base="Trainable"), *ONE)
    with pretend_gpu(capability=(7, 0)):
        assert install("cu126") in cli.ok(*call).stderr and logged() == ["cpu"]
        assert install("cu126") in cli.error(*call, "--device", "cuda", status=2)
        assert "cuda:0" in cli.error(*call, "--device", "cuda:1", status=2)


def test_a_card_newer_than_torchs_kernels_is_used_through_ptx(cli):
    with pretend_gpu(capability=(13, 0)):
        cli.ok(*write_model(LEARNER, base="Trainable"), *ONE)
    assert logged() == ["cuda"]


def test_a_user_who_chose_the_cpu_is_told_nothing(cli, machine, monkeypatch):
    machine(V100, "13.0")
    assert "V100" not in cli.ok("run", "--model", "overlap", *ONE, "--device", "cpu").stderr
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "V100" not in cli.ok("run", "--model", "overlap", *ONE).stderr


ANSWER_ON_CARD = """
import torch
def answer():
    log("asked")
    if len(Path("log").read_text().split()) == 5:
        torch.while_answering()
    return str(torch.ones(1, device="cuda").item())
"""
MODELS = {
    "Model": "def predict(self, queries): return [answer() for _ in queries]",
    "LanguageModel": "def reply(self, messages, **settings): return answer()",
}


def run_on_card(cli, monkeypatch, base, while_answering):
    """The model calls `while_answering(card)` in its fifth answer."""
    body = f"def revision(self): return '1'\n{MODELS[base]}"
    call = (*write_model(body, base=base, head=ANSWER_ON_CARD), "--task", 1, "--limit", 20)
    with pretend_gpu() as card:
        monkeypatch.setattr(torch, "while_answering", lambda: while_answering(card), raising=False)
        return cli(*call)


@pytest.mark.parametrize("base", MODELS)
def test_a_dead_cuda_context_stops_the_run_and_a_new_process_carries_on(cli, monkeypatch, base):
    result = run_on_card(cli, monkeypatch, base, lambda card: setattr(card, "has_failed", True))
    assert result.exit_code == 1 and cli.runs() == []
    assert "the GPU has failed (CUDA error: device-side assert triggered)" in result.stderr
    logged()
    assert run_on_card(cli, monkeypatch, base, lambda card: None).exit_code == 0
    assert len(logged()) == 16 and cli.runs()[0].info.errors == 0


def test_an_error_that_leaves_the_card_working_costs_one_answer(cli, monkeypatch):
    def too_large(card):
        raise torch.AcceleratorError("CUDA error: invalid configuration argument")

    run_on_card(cli, monkeypatch, "LanguageModel", too_large)
    assert (cli.runs()[0].info.errors, cli.runs()[0].info.predictions) == (1, 20)
