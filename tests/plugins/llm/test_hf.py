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
    LlamaConfig,
    LlamaForCausalLM,
)

from conftest import TINY_BERT
from tabqa_bench import Context, Diagnosis, Query, Table
from tabqa_plugins.llm.hf import HubModel
from tabqa_plugins.llm.prompts import prompt

FLAN = "google/flan-t5-small"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GPT2 = "distilbert/distilgpt2"

TABLE = Table.of_diagnoses(
    [Diagnosis("Gout", ("toe pain",), ()), Diagnosis("Hepatitis A", ("nausea",), ("jaundice",))]
)
QUERIES = [
    Query("What causes toe pain?", TABLE, ""),
    Query("I have nausea and jaundice, what is wrong with me?", TABLE, "Report the disease."),
    Query("Which city is in Peru?", Table(["City", "Country"], [["Lima", "Peru"]]), ""),
]


def loaded(name, **options):
    model = HubModel(str(name), **options)
    model.load(Context(0, "cpu", "bf16", "quick", Path(), Path(), print))
    return model


def chain_model(folder, follows=(), *, template=None, positions=2048):
    """A model in which each token alone decides the next: `follows` pairs them. Else it stops."""
    tokenizer = AutoTokenizer.from_pretrained(SMOL, add_bos_token=True)
    tokenizer.add_special_tokens({"extra_special_tokens": ["<think>", "</think>"]})
    tokenizer.chat_template = template
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=positions,
    )
    network = LlamaForCausalLM(config).requires_grad_(False)
    for name, weight in network.named_parameters():
        weight.fill_("norm" in name)
    inputs, outputs = network.model.embed_tokens.weight, network.lm_head.weight
    inputs[:, 0] = outputs[tokenizer.eos_token_id, 0] = 1
    for place, pair in enumerate(follows, 1):
        (before,), (after,) = (tokenizer.encode(text, add_special_tokens=False) for text in pair)
        inputs[before] = torch.eye(16)[place]
        outputs[after, place] = 5
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def chat(reply_start):
    return "{{ bos_token }}{{ strftime_now('%Y') }}{{ messages[0].content }}" + reply_start


@pytest.mark.parametrize("name", [FLAN, SMOL, GPT2])
def test_a_batch_writes_what_transformers_writes_for_each_prompt_alone(name):
    answers = loaded(name, max_new_tokens=6).predict(QUERIES)
    tokenizer = AutoTokenizer.from_pretrained(name)
    kind = AutoModelForSeq2SeqLM if name == FLAN else AutoModelForCausalLM
    plain = kind.from_pretrained(name, dtype=torch.float32)
    for query, answer in zip(QUERIES, answers, strict=True):
        text = prompt(query, "paper")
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
        assert answer.text
        assert answer.raw == (expected[: len(answer.raw)] if name == GPT2 else expected)
        assert answer.usage["prompt_tokens"] == length


def test_choice_names_a_row_whatever_the_batch_size(cli):
    run = "run", "--model", f"hf:{FLAN}", "--task", "3", "--limit", 3, "-M", "mode=choice"
    cli.ok(*run, "-M", "table_format=markdown")
    batched = cli.records()
    cli.ok(
        *run, "-M", "table_format=markdown", "-M", "batch_size=1", "--no-cache", "--out", "alone"
    )
    assert cli.records("alone") == batched
    assert all("predicted_row" in record for record in batched)
    assert [run.info.precision for run in cli.runs()] == ["fp32"]


@pytest.mark.parametrize(("end", "chosen"), [([" A", "\n"], "Type A"), (["\n"], "Type")])
def test_choice_can_prefer_the_longer_of_two_names_that_start_alike(tmp_path, end, chosen):
    words = [":", " Type", *end]
    model = loaded(chain_model(tmp_path, pairwise(words)), mode="choice")
    table = Table.of_diagnoses(Diagnosis(name, (), ()) for name in ["Gout", "Type", "Type A"])
    assert [answer.text for answer in model.predict([Query("?", table, "")])] == [chosen]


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
    cli.ok(*run, "-M", f"max_length={length + 5}")
    assert cli(*run, "-M", f"max_length={length + 4}").exit_code == 1
    (record,) = cli.records()
    assert record["prediction"] is None
    assert f"has {length} tokens and its reply up to 5" in record["error"]
    assert "only 2048 positions" in cli.error(*run, "-M", "max_length=4000", status=2)


def test_a_long_prompt_does_not_disturb_its_neighbours(tmp_path):
    model = loaded(chain_model(tmp_path, [(":", " cold")], positions=256))
    answers = model.predict([QUERIES[0], Query("Why? " * 200, TABLE, ""), QUERIES[2]])
    assert [answer.text for answer in answers] == ["cold", None, "cold"]
    assert "the model takes 256" in answers[1].error


@pytest.mark.parametrize(
    ("template", "words", "text", "raw"),
    [
        (None, [":", " cold", "\n", "Question"], "cold", " cold\n"),
        (chat("!"), ["!", "cold", "\n", "Why"], "cold\nWhy", "cold\nWhy"),
        (chat("!"), ["!", "<think>", "a", "</think>", "b"], "b", "<think>a</think>b"),
        (chat("<think>"), ["<think>", "a", "</think>", "b"], "b", "<think>a</think>b"),
        (chat("<think>"), ["<think>", "cold"], None, "<think>cold"),
    ],
)
def test_where_a_reply_starts_and_ends(tmp_path, template, words, text, raw):
    model = loaded(chain_model(tmp_path, pairwise(words), template=template))
    (answer,) = model.predict(QUERIES[:1])
    assert (answer.text, answer.raw) == (text, raw)
    tokens = model.answerer.tokens
    (read,) = tokens.prompts(QUERIES[:1])
    assert read.ids.count(tokens.tokenizer.bos_token_id) == 1
    assert ("2025" in tokens.tokenizer.decode(read.ids)) == bool(template)


def test_half_precision_takes_one_question_at_a_time(tmp_path):
    model = loaded(chain_model(tmp_path, [(":", " cold")]), precision="bf16")
    assert [answer.text for answer in model.predict(QUERIES)] == ["cold"] * 3
    assert (model.precision, model.answerer.batch_size) == ("bf16", 1)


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
