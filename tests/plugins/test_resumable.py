"""How often a training saves its state, on a clock of the test's own."""

from types import SimpleNamespace

import pytest
import torch

from tabqa_bench import Context
from tabqa_plugins import resumable


def saves_in(seconds, size, save_seconds, monkeypatch, folder):
    """When each save starts, in a training of one-second steps."""
    clock, starts = SimpleNamespace(now=0), []

    def save(*_):
        starts.append(clock.now)
        clock.now += save_seconds

    monkeypatch.setattr(resumable, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(resumable, "_save", save)
    monkeypatch.setattr(torch, "manual_seed", lambda seed: None)
    state = {"state": {0: torch.empty(size, dtype=torch.uint8, device="meta")}}
    parts = {"optimizer": SimpleNamespace(state_dict=lambda: state)}
    context = Context(0, "cpu", "fp32", "paper", folder, folder, print)
    for _ in resumable.resumable_steps(seconds, context, parts):
        clock.now += 1
    return starts


@pytest.mark.parametrize("save_seconds", [0.6, 1.9, 4.8])
def test_saving_the_papers_state_never_adds_up_to_two_percent(save_seconds, monkeypatch, tmp_path):
    starts = saves_in(3600, 796_000_000, save_seconds, monkeypatch, tmp_path)
    shares = [n * save_seconds / (start + save_seconds) for n, start in enumerate(starts, 1)]
    assert max(shares) < 0.02 and shares[-1] > 0.015


def test_a_slow_disk_is_written_less_often(monkeypatch, tmp_path):
    first, second = saves_in(3600, 796_000_000, 30, monkeypatch, tmp_path)
    assert 30 / (second - first) < 0.02


def test_a_small_state_is_saved_twice_a_minute(monkeypatch, tmp_path):
    assert saves_in(100, 1000, 0, monkeypatch, tmp_path) == [31, 62, 93]
