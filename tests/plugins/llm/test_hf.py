"""`hf:NAME` through the command, on real small models and on tiny ones made for one case."""

import json
from itertools import pairwise
from pathlib import Path

import pytest
import torch
from transformers import (
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    LlamaForCausalLM,
)

from conftest import TINY_BERT
from made_models import SMOL, chain_model
from tabqa_bench import Call, Context, Diagnosis, Table
from tabqa_plugins.llm.hf import HubModel
from tabqa_plugins.llm.hf.decoding import Batched

FLAN = "google/flan-t5-small"
GPT2 = "distilbert/distilgpt2"

TABLE = Table.of_diagnoses(
    [Diagnosis("Gout", ("toe pain",), ()), Diagnosis("Hepatitis A", ("nausea",), ("jaundice",))]
)
PROMPTS = [
    f"{TABLE}\nWhat causes toe pain?\nAnswer:",
    f"{TABLE}\nI have nausea and jaundice, what is wrong with me?\nAnswer:",
    "Lima is in Peru. Which city is in Peru?\nAnswer:",
]
ONE = ("--task", 3, "--limit", 1)


def loaded(name, **options):
    model = HubModel(str(name), **options)
    model.load(Context(0, "cpu", "fp32", "quick", Path(), Path(), print))
    return model


def replies(model, prompts, **settings):
    calls = [Call([{"role": "user", "content": text}], settings) for text in prompts]
    return list(model.reply_batch(calls))


def chat(reply_start):
    return "{{ bos_token }}{{ strftime_now('%Y') }}{{ messages[0].content }}" + reply_start


@pytest.mark.parametrize("name", [FLAN, SMOL, GPT2])
def test_a_batch_writes_what_transformers_writes_for_each_prompt_alone(name):
    written = replies(loaded(name), PROMPTS, max_tokens=6)
    tokenizer = AutoTokenizer.from_pretrained(name)
    kind = AutoModelForSeq2SeqLM if name == FLAN else AutoModelForCausalLM
    plain = kind.from_pretrained(name, dtype=torch.float32)
    for text, ours in zip(PROMPTS, written, strict=True):
        if name == SMOL:
            turns = [{"role": "user", "content": text}]
            inputs = tokenizer.apply_chat_template(
                turns, add_generation_prompt=True, return_tensors="pt"
            )
        else:
            inputs = tokenizer(text, return_tensors="pt")
        length = inputs["input_ids"].shape[1]
        reply = plain.generate(**inputs, max_new_tokens=6)[0, 0 if name == FLAN else length :]
        expected = tokenizer.decode(reply, skip_special_tokens=True)
        assert expected and (ours.text, ours.prompt_tokens) == (expected, length)


def test_choice_names_a_row_whatever_the_batch_size(cli):
    run = "run", "--model", f"hf:{FLAN}", "--task", "3", "--limit", 3, "-M", "mode=choice"
    cli.ok(*run, "-M", "table_format=markdown")
    batched = cli.records()
    cli.ok(
        *run, "-M", "table_format=markdown", "-M", "batch_size=1", "--no-cache", "--out", "alone"
    )
    assert [r["calls"] for r in cli.records("alone")] == [r["calls"] for r in batched]
    assert "strategy=direct" in cli.error(*run, "-Mstrategy=cot", status=2)
    assert all("predicted_row" in record for record in batched)
    assert [run.info.precision for run in cli.runs()] == ["fp32"]


@pytest.mark.parametrize(("end", "chosen"), [([" A", "\n"], "Type A"), (["\n"], "Type")])
def test_choice_can_prefer_the_longer_of_two_names_that_start_alike(tmp_path, end, chosen):
    words = [":", " Type", *end]
    model = loaded(chain_model(tmp_path, pairwise(words)))
    (reply,) = replies(model, ["Answer:"], choices=["Gout", "Type", "Type A"])
    assert reply.text == chosen


def test_choice_refuses_other_tables(cli):
    question = {"question": "Who?", "answer": "Al", "table": {"columns": ["A"], "rows": [["Al"]]}}
    Path("qa.jsonl").write_text(json.dumps(question))
    run = "run", "--model", f"hf:{FLAN}", "--suite", "qa", "--data", "qa.jsonl"
    assert "diagnos" in cli.error(*run, "-M", "mode=choice", status=2)


def test_a_prompt_that_does_not_fit_is_a_counted_error(cli):
    chain_model("model", [(":", " cold")])
    run = "run", "--model", "hf:model", "--task", "3", "--limit", 1, "-M", "max_new_tokens=5"
    cli.ok(*run)
    length = cli.runs()[0].info.usage["prompt_tokens"]
    cli.ok(*run, "-M", f"max_length={length + 2}")
    assert cli.records()[0]["prediction"] == "cold"
    cli.ok(*run, "-M", f"max_length={length + 1}")
    assert cli.records()[0]["reason"].startswith("cut off")
    assert cli(*run, "-M", f"max_length={length}").exit_code == 1
    assert f"has {length} tokens, and the model takes" in cli.records()[0]["error"]
    assert cli.runs()[0].info.options == {"max_tokens": 5}
    assert "given twice" in cli.error(*run, "-Mmax_tokens=6", status=2)
    assert "only 2048 positions" in cli.error(*run, "-M", "max_length=4000", status=2)


def test_a_long_prompt_does_not_disturb_its_neighbours(tmp_path):
    model = loaded(chain_model(tmp_path, [(":", " cold")], positions=256))
    first, long, last = replies(model, [PROMPTS[0], "Why? " * 200, PROMPTS[2]], max_tokens=200)
    assert (first.text, last.text) == (" cold", " cold")
    assert "the model takes 256" in str(long)


@pytest.mark.parametrize(
    ("template", "words", "text", "raw"),
    [
        (None, [":", " cold", "\n", "Question"], "cold", " cold"),
        (None, [":", "\n", "cold"], "cold", "\ncold"),
        (chat("!"), ["!", "cold", "\n", "Why"], "cold\nWhy", "cold\nWhy"),
        (chat("!"), ["!", "<think>", "a", "</think>", "b"], "b", "<think>a</think>b"),
        (chat("!"), ["!", "[THINK]", "a", "[/THINK]", "b"], "b", "[THINK]a[/THINK]b"),
        (
            chat("!"),
            ["!", "<|channel|>", "analysis", "<|end|>", "ass", "istant", "final", "b"],
            "b",
            None,
        ),
        (chat("<think>"), ["<think>", "a", "</think>", "b"], "b", "<think>a</think>b"),
        (chat("<think>"), ["<think>", "cold"], None, "<think>cold"),
    ],
)
def test_where_a_reply_starts_and_ends(cli, template, words, text, raw):
    chain_model("model", pairwise(words), template=template)
    cli.ok("run", "--model", "hf:model", *ONE)
    (record,) = cli.records()
    assert (record["prediction"], record["raw"]) == (text, raw or "".join(words[1:]))
    chat_format = HubModel("model").chat_format
    (read,) = chat_format.encode([Call([{"role": "user", "content": "?"}], {})])
    assert read.ids.count(chat_format.tokenizer.bos_token_id) == 1
    assert ("2025" in chat_format.tokenizer.decode(read.ids)) == bool(template)


def test_a_reply_that_is_cut_off_is_no_answer_and_is_counted(cli):
    chain_model("model", pairwise(["!", "cold", "?", "?"]), template=chat("!"))
    for strategy, length in (("direct", 256), ("cot", 1024)):
        (table,) = cli.tables("run", "--model", "hf:model", *ONE, f"-Mstrategy={strategy}")
        (record,) = cli.records()
        assert (record["prediction"], record["completion_tokens"]) == (None, length)
        assert table["rows"][0]["cut_off"] == 1


def test_extra_reaches_the_chat_template(cli):
    switch = chat("{{ '?' if enable_thinking is false else '!' }}")
    chain_model("model", [("!", "slow"), ("?", "quick")], template=switch)
    run = "run", "--model", "hf:model", *ONE
    cli.ok(*run, '-Mextra={"enable_thinking": false}')
    assert cli.records()[0]["prediction"] == "quick"
    cli.ok(*run, '-Mextra={"chat_template_kwargs": {"enable_thinking": false}}')
    assert cli.records()[0]["prediction"] == "quick"
    assert "not in its chat template" in cli.error(*run, '-Mextra={"thinking": false}', status=2)


def test_a_sample_depends_on_its_own_call_and_seed_alone():
    model, settings = loaded(GPT2), {"max_tokens": 8, "temperature": 1.0}
    together = replies(model, PROMPTS, seed=1, **settings)
    assert replies(model, PROMPTS[1:2], seed=1, **settings) == together[1:2]
    assert replies(model, PROMPTS, seed=2, **settings) != together
    assert replies(model, PROMPTS, top_k=1, **settings) == replies(model, PROMPTS, max_tokens=8)


@pytest.mark.parametrize(
    ("options", "precision", "by_batch"),
    [
        ("", "fp32", False),
        ("--precision bf16", "bf16", False),
        ("-Mprecision=bf16", "bf16", False),
        ("--precision bf16 -Mbatch_size=4", "bf16", True),
    ],
)
def test_precision_is_obeyed_and_recorded(cli, monkeypatch, options, precision, by_batch):
    seen, write = [], Batched.write

    def watched(self, prompts, writings):
        seen.append((self.read(prompts).logits.dtype, len(prompts)))
        return write(self, prompts, writings)

    monkeypatch.setattr(Batched, "write", watched)
    chain_model("model", [(":", " cold")])
    cli.ok(
        "run", "--model", "hf:model", "--task", 3, "--limit", 4, "--device=cpu", *options.split()
    )
    info = cli.runs()[0].info
    assert (info.precision, info.rounds_by_batch) == (precision, by_batch)
    dtype = torch.float32 if precision == "fp32" else torch.bfloat16
    assert set(seen) == {(dtype, 4 if by_batch or precision == "fp32" else 1)}


def test_half_precision_in_batches_is_cached_apart_and_is_the_default_on_a_gpu(cli):
    chain_model("model", [(":", " cold")])
    run = "run", "--model", "hf:model", *ONE, "--precision", "bf16", "--device", "cpu"
    for size in (1, 2, 8):
        cli.ok(*run, f"-Mbatch_size={size}")
    assert len({each.info.model_fingerprint for each in cli.runs()}) == 2
    assert "-M precision is fp32" in cli.error(*run, "-Mprecision=fp32", status=2)
    model = HubModel("model")
    assert model.usual_precision("cuda", "bf16") == "bf16" and model.rounds_by_batch("cuda", "bf16")


@pytest.mark.parametrize("error", [torch.OutOfMemoryError(), RuntimeError("MPS out of memory")])
def test_lack_of_memory_halves_the_batch(tmp_path, monkeypatch, error):
    sizes, write = [], Batched.write

    def cramped(self, prompts, writings):
        sizes.append(len(prompts))
        if len(prompts) > 2:
            raise error
        return write(self, prompts, writings)

    monkeypatch.setattr(Batched, "write", cramped)
    model = loaded(chain_model(tmp_path, [(":", " cold")]))
    assert [each.text for each in replies(model, PROMPTS * 3, max_tokens=3)] == [" cold"] * 9
    assert sizes == [9, 4, 2, 2, 2, 2, 1]


def test_a_table_is_read_once_for_all_its_questions(tmp_path):
    model, read = loaded(chain_model(tmp_path), batch_size=2), []
    embedding = model.replier.decoder.read.args[0].network.get_input_embeddings()
    embedding.register_forward_hook(lambda _, inputs, output: read.append(inputs[0].numel()))
    written = replies(model, [f"{str(TABLE) * 5} {n}?" for n in range(7)], max_tokens=1)
    assert sum(read) < written[0].prompt_tokens + 7 * 3


def test_a_checkpoint_that_cannot_write_is_refused(cli):
    assert "use hf-qa:NAME" in cli.error("run", "--model", f"hf:{TINY_BERT}", status=2)
    LlamaForCausalLM.from_pretrained(chain_model("model")).model.save_pretrained("model")
    assert "no weights for lm_head" in cli.error("run", "--model", "hf:model", status=2)


def test_code_in_a_checkpoint_is_not_run(cli):
    Path("model").mkdir()
    Path("model/custom.py").write_text("open('ran', 'w')")
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}
    Path("model/config.json").write_text(json.dumps(config))
    assert "custom code" in cli.error("run", "--model", "hf:model", status=2)
    assert not Path("ran").exists()
