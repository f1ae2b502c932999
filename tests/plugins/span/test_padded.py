"""The span models' network for GPUs, on a pretend card: its numbers, waits, shapes and memory."""

from dataclasses import replace
from itertools import count, pairwise
from types import SimpleNamespace

import pytest
import torch
from test_span import (
    context_in,
    labelled,
    plain_loss,
    small_model,
    training_examples,
    wide_distilbert,
    windower_of,
)

from conftest import TINY_BERT
from pretend_gpu import pretend_gpu
from tabqa_bench import TabqaError
from tabqa_plugins.span import InMtm
from tabqa_plugins.span.network import make_network
from tabqa_plugins.span.padded import TAKE_FULL_MASKS
from tabqa_plugins.span.recipe import RECIPES
from tabqa_plugins.span.training import Learner
from tabqa_plugins.weights import Weights

# Dropout draws for the padding too, so only a pass without it can be compared number by number.
NO_DROPOUT = replace(RECIPES["paper"], dropout=False)


def shapes_seen_by(model):
    shapes = []
    model.register_forward_pre_hook(
        lambda _, args, inputs: shapes.append(tuple(inputs["input_ids"].shape)), with_kwargs=True
    )
    return shapes


def on_card(folder, precision="fp32"):
    return context_in(folder, precision, "cuda")


@pytest.mark.parametrize("kind", [*TAKE_FULL_MASKS, "albert"])
def test_padding_to_fixed_shapes_changes_neither_loss_nor_gradients(kind, tmp_path):
    batch = labelled(windower_of(TINY_BERT, 340), training_examples(5))
    assert {len(example.windows) > 1 for example in batch} == {True, False}
    reference, model = small_model(kind).eval(), small_model(kind)
    expected = torch.stack([plain_loss(reference, example) for example in batch]).mean()
    expected.backward()
    shapes = shapes_seen_by(model)
    with pretend_gpu():
        learner = Learner(model, 1, NO_DROPOUT, 1, on_card(tmp_path))
        assert learner.accumulate_gradients(batch).item() == pytest.approx(expected.item(), 1e-5)
    assert shapes == [(16, 384)]
    for (name, ours), plain in zip(model.named_parameters(), reference.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, plain.grad, atol=2e-5, rtol=1e-3, msg=name)


@pytest.mark.parametrize(
    ("kind", "precision"),
    [("distilbert", "bf16"), ("distilbert", "fp16"), *((kind, "fp32") for kind in TAKE_FULL_MASKS)],
)
def test_a_training_step_never_waits_for_the_card(kind, precision, tmp_path):
    batch = labelled(windower_of(TINY_BERT, 192), training_examples(1))
    with pretend_gpu() as card:
        recipe = replace(RECIPES["paper"], batch_size=2)
        learner = Learner(small_model(kind), 1, recipe, 2, on_card(tmp_path, precision))
        card.waits.clear()  # moving the weights
        losses = [learner.step(batch) for _ in range(2)]
        assert not card.waits
        assert losses[1].item() > 0 and card.waits.total() == 1


@pytest.mark.parametrize(("precision", "slim"), [("bf16", False), ("fp16", False), ("bf16", True)])
def test_a_fit_learns_and_waits_only_to_report_its_loss(precision, slim, tmp_path, monkeypatch):
    clock = SimpleNamespace(perf_counter=count(step=0.1).__next__)  # a report every third step
    monkeypatch.setattr("tabqa_plugins.span.training.time", clock)
    backbone = tmp_path / "backbone"
    (wide_distilbert() if slim else small_model("distilbert")).save_pretrained(backbone)
    Weights(TINY_BERT).tokenizer().save_pretrained(backbone)
    model = InMtm(str(backbone), learning_rate=0.01, epochs=15, batch_size=1, slim=slim)
    (example,), waits = training_examples(1), []
    with pretend_gpu() as card:
        context = replace(
            on_card(tmp_path, precision), progress=lambda *_: waits.append(card.waits.total())
        )
        model.fit([example], context)
        model.load(context)
        assert list(model.predict([example.query])) == [example.answers[0]]
    assert {after - before for before, after in pairwise(waits)} == {1} and len(waits) < 15


def test_windows_of_any_length_and_number_make_at_most_eight_shapes(tmp_path):
    ((window,), _), *_ = labelled(windower_of(TINY_BERT), training_examples(1))
    model = small_model("distilbert").eval()
    shapes = shapes_seen_by(model)
    with pretend_gpu():
        network = make_network(model, 0, on_card(tmp_path), training=False)
        network.tokens_at_once = 2 * 512
        for length in (*range(20, 512, 29), 512):
            ids = window.ids.repeat(2)[:length]
            cut = window._replace(ids=ids, candidates=slice(0, 1), shift=0)
            assert len(network.logits([cut] * (1 + length % 3))) == 1 + length % 3
    assert set(shapes) == {(2, width) for width in range(64, 513, 64)}


def test_padding_stops_at_the_models_last_position(tmp_path):
    model = small_model("roberta")
    model.config.max_position_embeddings = 202  # RoBERTa does not use the first two
    shapes = shapes_seen_by(model)
    batch = labelled(windower_of(TINY_BERT, 200), training_examples(1))
    longest = batch[0].windows[0]._replace(ids=batch[0].windows[0].ids.repeat(2)[:200])
    with pretend_gpu():
        Learner(model, 0, replace(NO_DROPOUT, batch_size=1), 1, on_card(tmp_path)).network.logits(
            [longest]
        )
    assert shapes == [(1, 200)]


@pytest.mark.parametrize(
    "error",
    [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)")],
)
def test_lack_of_memory_halves_the_rows_and_keeps_the_update(tmp_path, error):
    batch = labelled(windower_of(TINY_BERT), training_examples(8))

    def step(room):
        model = small_model("distilbert")
        shapes = shapes_seen_by(model)

        def limit(*_):
            if shapes[-1][0] > room:
                raise error

        model.register_forward_pre_hook(limit)
        with pretend_gpu():
            Learner(model, 0, replace(NO_DROPOUT, batch_size=8), 1, on_card(tmp_path)).step(batch)
        return [rows for rows, _ in shapes], [each.grad for each in model.parameters()]

    (roomy, expected), (cramped, gradients) = step(room=8), step(room=2)
    assert roomy == [8] and cramped == [8, 4, 2, 2, 2, 2]
    torch.testing.assert_close(gradients, expected, atol=1e-5, rtol=1e-3)
    with pytest.raises(TabqaError, match="no memory even for one example"):
        step(room=0)
