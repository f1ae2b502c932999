"""The span reader: labels, windows, the fast network against a plain one, and real fits."""

import copy
import re
import runpy
import shutil
from dataclasses import replace
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from conftest import ROOT, SHARED_DATA, TINY_BERT
from tabqa_bench import Context, Diagnosis, Table
from tabqa_bench.loading.model_spec import resolve_model
from tabqa_bench.loading.registry import open_registry
from tabqa_bench.questions.opening import open_question_set
from tabqa_bench.questions.selection import Selection
from tabqa_bench.questions.training import Training
from tabqa_bench.testing import check_model
from tabqa_plugins.span import InMtm, Stm
from tabqa_plugins.span.kernels import Dropout
from tabqa_plugins.span.network import load_pretrained
from tabqa_plugins.span.packed import PackedNetwork
from tabqa_plugins.span.padded import PaddedNetwork
from tabqa_plugins.span.recipe import RECIPES
from tabqa_plugins.span.slimming import KEPT_UNITS, slim
from tabqa_plugins.span.training import Learner, label_examples
from tabqa_plugins.span.windows import SpanInput, Windower, best_span
from tabqa_plugins.weights import Weights

SQUAD_MODEL = RECIPES["quick"].backbone
TINY = ("-M", f"backbone={TINY_BERT}", "-M", "examples=8", "--task", 1, "--limit", 2)


def training_examples(count, suite="biotabqa"):
    with open_registry() as registry:
        selection = Selection((suite,))
        question_set = open_question_set(registry, selection)
        return list(Training(question_set, question_set.training_tasks, 0, count).examples())


def context_in(folder, precision="fp32", device="cpu"):
    return Context(0, device, precision, "quick", folder, folder, lambda *_: None)


def windower_of(name, max_tokens=512):
    return Windower(Weights(name).tokenizer(), max_tokens)


def labelled(windower, examples):
    prompts = [InMtm().prompt(example.query) for example in examples]
    return label_examples(windower, prompts, [example.answers for example in examples])


@pytest.mark.parametrize(
    ("tokenizer", "suite", "count"),
    [
        (RECIPES["paper"].backbone, "biotabqa", 155_158),
        (SQUAD_MODEL, "biotabqa", 20_000),
        (SQUAD_MODEL, "long", 200),
        ("FacebookAI/roberta-base", "biotabqa", 5_000),
    ],
)
def test_every_training_label_slices_back_to_its_answer(tokenizer, suite, count):
    examples = training_examples(count, suite)
    assert len(examples) == count
    for example, (windows, (first, last)) in zip(
        examples, labelled(windower_of(tokenizer), examples), strict=True
    ):
        table = windows[0].table
        assert table.text[table.starts[first] : table.ends[last]].strip() == example.answers[0]
        assert (len(windows) > 1) == (suite == "long")


@pytest.mark.parametrize("name", [SQUAD_MODEL, "FacebookAI/roberta-base"])
def test_tokenising_in_parts_equals_tokenising_the_whole_input(name):
    tokenizer, examples = Weights(name).tokenizer(), training_examples(60)
    for example, ((window,), _) in zip(
        examples, labelled(windower_of(name), examples), strict=True
    ):
        query = example.query
        second = f"Context: {query.table}, Instruction: {query.instruction}"
        assert window.ids.tolist() == tokenizer(f"Question: {query.question},", second)["input_ids"]


@pytest.fixture(scope="module")
def narrow():
    return windower_of(TINY_BERT, 64)


words = st.lists(st.sampled_from(["Ménière", "[SEP]", "x-ray", "(a),", "b"]), max_size=40).map(
    " ".join
)


@given(st.lists(st.tuples(words, words), min_size=1, max_size=6), st.integers(0, 99))
def test_windows_cover_every_cell_and_spans_stay_inside_one(narrow, rows, seed):
    table = Table(("one", "two"), rows)
    (windows,) = narrow.windows([SpanInput("why?", "Context:", table, ", Instruction: none")])
    covered = {at for w in windows for at in range(w.candidates.start, w.candidates.stop)}
    assert bool(windows) == any(cell for row in rows for cell in row)
    for window in windows:
        assert covered == set(range(len(window.table.candidates)))
        assert len(window.ids) <= 64 and window.ids.tolist().count(102) == 2
        logits = np.random.default_rng(seed).normal(size=(window.size, 2)).astype(np.float32)
        score, text = best_span(window, logits)
        assert text and any(text in cell for row in rows for cell in row)
        tokens, part = window.table, window.candidates
        allowed = np.triu(np.equal.outer(tokens.cells[part], tokens.cells[part]))
        allowed &= np.outer(tokens.starts_word[part], tokens.ends_word[part])
        assert score == pytest.approx(np.add.outer(*logits.T)[allowed].max(), abs=1e-5)


def test_a_question_that_leaves_no_room_is_an_error_and_is_not_cut(narrow):
    (reason,) = narrow.windows([SpanInput("why " * 60, "", Table(("a",), [("b",)]), "")])
    assert "no room" in reason


def small_model(kind):
    sizes = {"hidden_size": 32, "num_attention_heads": 4, "num_hidden_layers": 2}
    widths = {"hidden_dim": 64} if kind == "distilbert" else {"intermediate_size": 64}
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=30522,
        max_position_embeddings=514,
        initializer_range=0.2,
        **sizes,
        **widths,
    )
    torch.manual_seed(0)
    return transformers.AutoModelForQuestionAnswering.from_config(config)


def plain_loss(model, example):
    """Hugging Face's forward pass on each window alone, and one softmax over all of them."""
    logits = []
    for window in example.windows:
        inputs = {"input_ids": torch.tensor(window.ids)[None].long()}
        if model.config.model_type != "distilbert":
            inputs["token_type_ids"] = (torch.arange(len(window.ids)) >= window.second_start)[
                None
            ].long()
        output = model(**inputs)
        logits.append(torch.cat([output.start_logits, output.end_logits])[:, window.positions])
    return -torch.cat(logits, 1).log_softmax(1)[(0, 1), example.target].mean()


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("kind", ["distilbert", "bert", "roberta"])
def test_loss_and_gradients_match_a_plain_reference(kind, padded, tmp_path):
    batch = labelled(windower_of(TINY_BERT, 340), training_examples(9))
    assert {len(example.windows) > 1 for example in batch} == {True, False}
    reference, model = small_model(kind).eval(), small_model(kind)
    expected = torch.stack([plain_loss(reference, example) for example in batch]).mean()
    expected.backward()
    learner = Learner(model, 1, replace(RECIPES["paper"], dropout=False), 1, context_in(tmp_path))
    assert isinstance(learner.network, PackedNetwork)
    if padded:
        learner.network = PaddedNetwork(model, 1, context_in(tmp_path))
        learner.network.tokens_at_once = 2000
    assert learner.accumulate_gradients(batch).item() == pytest.approx(expected.item(), rel=1e-5)
    for (name, ours), plain in zip(model.named_parameters(), reference.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, plain.grad, atol=2e-5, rtol=1e-3, msg=name)


def wide_distilbert():
    model = small_model("distilbert")
    model.config.hidden_dim, model.config.n_layers = 2 * KEPT_UNITS, 3
    return type(model)(model.config).eval()


def test_slimming_keeps_the_units_that_matter_and_stands_in_for_the_rest(monkeypatch):
    model, batch = wide_distilbert(), labelled(windower_of(TINY_BERT), training_examples(7))
    with torch.no_grad():
        for layer in model.distilbert.transformer.layer:
            # Every second unit repeats its neighbour with less weight, so a refit loses little.
            layer.ffn.lin1.weight[1::2] = layer.ffn.lin1.weight[::2]
            layer.ffn.lin2.weight[:, 1::2] = 0.3 * layer.ffn.lin2.weight[:, ::2]
    unseen = torch.tensor(batch.pop().windows[0].ids)[None].long()
    before = model(unseen).start_logits

    def error_after_slimming():
        smaller = copy.deepcopy(model)
        slim(smaller, [example.windows[0] for example in batch])
        assert smaller.distilbert.transformer.layer[0].ffn.lin1.out_features == KEPT_UNITS
        return (smaller(unseen).start_logits - before).std() / before.std()

    refitted = error_after_slimming()
    monkeypatch.setattr("tabqa_plugins.span.slimming.RIDGE", 1e9)  # the weights stay as they are
    assert refitted < 0.1 and refitted < error_after_slimming() / 2


def test_a_slim_models_upper_layers_alone_get_gradients_and_the_plain_ones(tmp_path):
    model, batch = wide_distilbert(), labelled(windower_of(TINY_BERT), training_examples(3))
    slim(model, batch[0].windows)
    reference = copy.deepcopy(model)
    torch.stack([plain_loss(reference, example) for example in batch]).mean().backward()
    Learner(model, 0, RECIPES["quick"], 1, context_in(tmp_path)).accumulate_gradients(batch)
    for (name, ours), plain in zip(model.named_parameters(), reference.parameters(), strict=True):
        assert (ours.grad is None) == ("embeddings" in name or "layer.0." in name)
        torch.testing.assert_close(ours.grad, plain.grad, atol=2e-5, rtol=1e-3, msg=name)


def save_wide_distilbert(folder):
    wide_distilbert().save_pretrained(folder)
    Weights(TINY_BERT).tokenizer().save_pretrained(folder)


@pytest.mark.parametrize("profile", RECIPES)
def test_options_are_recorded_alike_only_if_they_give_the_same_recipe(profile):
    values = {
        "backbone": (None, SQUAD_MODEL, RECIPES["paper"].backbone, "another"),
        "slim": (None, "true", "false"),
        "learning_rate": (None, "5e-5", "1.2e-4", "1e-3"),
    }
    pairs = set()
    with open_registry() as registry:
        for chosen in product(*values.values()):
            options = {name: text for name, text in zip(values, chosen, strict=True) if text}
            spec = resolve_model(registry, "inmtm", options, profile)
            pairs.add((str(spec.choices), spec.sample.recipe))
    recorded, recipes = map(set, zip(*pairs, strict=True))
    assert len(pairs) == len(recorded) == len(recipes) == 3 * 2 * 3
    assert ("{}", RECIPES[profile]) in pairs


@pytest.mark.parametrize(("slimmed", "once"), [(False, 0), (True, 3)])
def test_an_estimate_counts_the_slimming_of_each_checkpoint(slimmed, once, tmp_path, monkeypatch):
    clock = SimpleNamespace(perf_counter=iter(range(99)).__next__)  # a batch of 4 takes a second
    monkeypatch.setattr("tabqa_plugins.span.pace.time", clock)
    save_wide_distilbert(tmp_path)
    model, context = InMtm(str(tmp_path), slim=slimmed), context_in(tmp_path)
    assert model.estimate(16, 8, context).seconds == once + 4 + 2
    assert model.estimate(0, 8, context).seconds == 2


def test_only_quicks_own_backbone_is_slimmed_unless_asked(cli):
    assert InMtm().recipe.slim and InMtm(backbone=SQUAD_MODEL).recipe.slim
    assert not RECIPES["paper"].slim and Stm().recipe == InMtm(slim=False).recipe
    assert InMtm(slim=False).recipe == replace(RECIPES["quick"], slim=False, learning_rate=5e-5)
    save_wide_distilbert("folder")
    call = ("run", "--model", "inmtm", "-M", "backbone=folder", *TINY[2:])
    for option in ((), ("-M", "slim=false"), ("-M", "slim=true")):
        cli.ok(*call, *option)
    checkpoints = Path("cache").glob("models/*/*/checkpoint")
    widths = [transformers.AutoModel.from_pretrained(at).config.hidden_dim for at in checkpoints]
    assert sorted(widths) == [KEPT_UNITS, 2 * KEPT_UNITS]
    refusal = cli.error("run", "--model", "inmtm", *TINY, "-M", "slim=true", status=2)
    assert "slim needs a DistilBERT" in refusal


def test_dropout_drops_its_share_and_keeps_the_mean():
    dropped = Dropout(0)(torch.ones(1000, 1000), 0.1)
    assert (dropped == 0).float().mean() == pytest.approx(0.1, abs=0.002)
    assert dropped.mean() == pytest.approx(1, abs=0.003)


def test_a_real_fit_memorises_a_small_set_at_any_batch_size(tmp_path):
    examples = training_examples(64)
    options = {"backbone": TINY_BERT, "learning_rate": 1e-3, "epochs": 30}
    InMtm(**options).fit(examples[:12], context_in(tmp_path))
    queries = [example.query for example in examples]
    for precision in ("fp32", "bf16"):
        model = InMtm(**options)
        model.load(context_in(tmp_path, precision))
        one, five, all_at_once = (
            [
                answer
                for at in range(0, 64, size)
                for answer in model.predict(queries[at : at + size])
            ]
            for size in (1, 5, 64)
        )
        assert one == five == all_at_once
        assert one[:12] == [example.answers[0] for example in examples[:12]]


def test_a_quick_checkpoint_reads_both_cases_alike_and_answers_as_the_table_spells(tmp_path):
    InMtm(backbone="FacebookAI/roberta-base").fit(training_examples(1), context_in(tmp_path))
    *_, windower = load_pretrained(Weights(str(tmp_path)), needs_head=True)
    table = Table.of_diagnoses([Diagnosis("MELAS", ("Seizure",), ())])
    (upper,), (lower,) = windower.windows([SpanInput(q, "", table, "") for q in ("Ill?", "ill?")])
    assert list(upper.ids) == list(lower.ids)
    assert best_span(upper, np.zeros((upper.size, 2), np.float32))[1] == "MELAS"


def test_inmtm_keeps_the_plugin_contract():
    check_model(lambda: InMtm(backbone=TINY_BERT), examples=8)


def weights_in(cache):
    (path,) = Path(cache).glob("models/*/*/checkpoint/model.safetensors")
    return path.read_bytes()


@pytest.mark.parametrize(("damaged", "slimmed"), [(False, False), (True, False), (False, True)])
def test_an_interrupted_fit_carries_on_to_the_same_weights(cli, monkeypatch, damaged, slimmed):
    network = TINY[:2]
    if slimmed:
        save_wide_distilbert("folder")
        network = ("-M", "backbone=folder", "-M", "slim=true")
    small = (*network, *TINY[2:], "-M", "batch_size=3")
    call = ("run", "--model", "inmtm", "--profile", "paper", *small)
    cli.ok(*call)
    monkeypatch.setenv("TABQA_CACHE", "second")
    monkeypatch.setattr("tabqa_plugins.resumable.SAVE_EVERY_SECONDS", 0)
    steps, real_step = [], Learner.step

    def step(self, batch):
        steps.append(batch)
        if len(steps) == 6:
            raise KeyboardInterrupt
        return real_step(self, batch)

    monkeypatch.setattr(Learner, "step", step)
    assert "same command" in cli(*call).stderr
    if damaged:
        (state,) = Path("second").glob("models/*/*/scratch/*.state")
        state.write_bytes(state.read_bytes()[:-9])
    cli.ok(*call)
    assert len(steps) == 6 + (12 if damaged else 7) and weights_in("second") == weights_in("cache")


def test_a_checkpoint_serves_other_perturbations_and_a_cached_run_needs_no_torch(cli):
    call = ("run", "--model", "inmtm", *TINY, "--device", "cpu")
    assert "Training" in cli.ok(*call, "--perturb", "repeat").stderr
    assert "Training" not in cli.ok(*call, "--perturb", "random_words").stderr
    process = cli.start(*call, "--perturb", "repeat", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imports = process.communicate()[1]
    assert process.returncode == 0 and not re.search(r"\| +(torch|transformers)$", imports, re.M)


def test_new_weights_in_the_same_folder_and_a_new_hub_revision_are_fresh(cli, monkeypatch):
    tokenizer = Weights(TINY_BERT).tokenizer()
    for kind in ("bert", "distilbert"):
        small_model(kind).save_pretrained("folder")
        tokenizer.save_pretrained("folder")
        cli.ok("run", "--model", "hf-qa:folder", "--limit", 1)
    first, second = ([r["prediction"] for r in run.predictions()] for run in cli.runs())
    assert first != second
    # A copy of the Hub's cache layout, whose main branch then moves to the other weights.
    hub = Path("hub/models--someone--model").absolute()
    (hub / "refs").mkdir(parents=True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(hub.parent))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for commit, kind, expected in (("a" * 40, "bert", first), ("b" * 40, "distilbert", second)):
        small_model(kind).save_pretrained(shutil.copytree("folder", hub / "snapshots" / commit))
        (hub / "refs/main").write_text(commit)
        cli.ok("run", "--model", "hf-qa:someone/model", "--limit", 1)
        assert cli.runs()[-1].info.revision == commit
        assert [record["prediction"] for record in cli.records()] == expected


def test_a_checkpoint_without_a_head_is_refused(cli):
    assert "no trained" in cli.error("run", "--model", f"hf-qa:{TINY_BERT}", status=2)


def test_reproduce_plans_runs_and_reports(cli):
    small_model("bert").save_pretrained("folder")
    Weights(TINY_BERT).tokenizer().save_pretrained("folder")
    call = ("reproduce", "-M", "backbone=folder", "-M", "examples=2", "--limit", 1)

    def plan():
        return [line.split() for line in cli.ok(*call, "--dry-run").stdout.splitlines()]

    # Every split's first two examples are the same, so 22 + 2 checkpoints serve all nine runs.
    assert ["total", "24"] in [line[:2] for line in plan()] and not Path("results").exists()
    assert "preliminary" in cli.ok(*call).stdout.lower()
    assert len(cli.runs()) == 9 and any(Path("results/report").glob("*.pdf"))
    assert sum("cached" in line for line in plan()) == 9
    assert cli.ok("leaderboard", "--no-reference").stderr == ""


@pytest.mark.skipif(not (SHARED_DATA / "squad").exists(), reason="needs the SQuAD sample")
def test_decoding_matches_the_published_squad_score():
    right_answers = runpy.run_path(ROOT / "benchmarks/squad.py")["right_answers"]
    right = right_answers(SHARED_DATA / "squad/dev-v1.1.rebuilt.part1.json", every=25)
    # The published 0.796, less two standard errors of a sample of this size.
    assert np.mean(right) > 0.72
