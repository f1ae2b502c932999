"""Shared prefixes, padding and shrinking batches give what a plain forward pass gives."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from tabqa_bench import TabqaError
from tabqa_plugins.llm.hf.batches import SPARE_TOKENS
from tabqa_plugins.llm.hf.decoding import Batched, Writing, decoder_for
from tabqa_plugins.llm.hf.loading import load_network
from tabqa_plugins.llm.hf.sampling import sampler_for
from tabqa_plugins.llm.hf.tokens import EncodedPrompt
from tabqa_plugins.weights import Weights

START = 1
SIZES = {
    "vocab_size": 50,
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "initializer_range": 0.3,
}
GROUPED = {"intermediate_size": 32, "num_key_value_heads": 2}
ARCHITECTURES = {
    "llama": GROUPED,
    "mistral": GROUPED | {"sliding_window": 5},
    "gpt2": {},
    "t5": {"d_ff": 32, "d_kv": 8, "num_decoder_layers": 2, "decoder_start_token_id": START},
    "bloom": {},
    "mamba": {},
}
ONE_BY_ONE = {"bloom", "mamba"}

tokens = st.lists(st.integers(3, 49), min_size=1, max_size=9)


@st.composite
def prompts(draw):
    prefixes = st.sampled_from([*draw(st.lists(tokens, min_size=1, max_size=2)), []])
    parts = draw(st.lists(st.tuples(prefixes, tokens), min_size=1, max_size=5))
    return [EncodedPrompt(prefix + rest, len(prefix)) for prefix, rest in parts]


class Tiny:
    """A network with random weights, as transformers runs it and as we do."""

    def __init__(self, name, folder):
        torch.manual_seed(0)
        config = AutoConfig.for_model(name, **SIZES, **ARCHITECTURES[name])
        kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        self.name = name
        self.plain = kind.from_config(config).eval()
        self.plain.generation_config.update(do_sample=True, repetition_penalty=5.0)
        self.plain.save_pretrained(folder)
        self.network = load_network(Weights(str(folder)), "cpu", "fp32")
        self.decoder = decoder_for(self.network)

    def log_probabilities(self, prompt, reply):
        if self.plain.config.is_encoder_decoder:
            inputs = {"input_ids": [prompt.ids], "decoder_input_ids": [[START, *reply[:-1]]]}
        else:
            inputs = {"input_ids": [prompt.ids + reply[:-1]]}
        tensors = {name: torch.tensor(ids) for name, ids in inputs.items()}
        return self.plain(**tensors, use_cache=False).logits[0, -len(reply) :].log_softmax(-1)


@pytest.fixture(scope="module", params=ARCHITECTURES)
def tiny(request, tmp_path_factory):
    return Tiny(request.param, tmp_path_factory.mktemp(request.param))


def test_common_architectures_are_batched(tiny):
    assert isinstance(tiny.decoder, Batched) == (tiny.name not in ONE_BY_ONE)


@settings(max_examples=15)
@given(batch=prompts())
@torch.inference_mode()
def test_replies_are_greedy_and_end_on_time(tiny, batch):
    def finished(reply):
        return reply[-1] % 4 == 0

    for prompt, reply in zip(
        batch, tiny.decoder.write(batch, [Writing(6, finished)] * len(batch)), strict=True
    ):
        assert tiny.log_probabilities(prompt, reply).argmax(-1).tolist() == reply
        assert finished(reply) or len(reply) == 6
        assert all(token % 4 for token in reply[:-1])


@torch.inference_mode()
def test_a_reply_can_outgrow_the_room_kept_for_it(tiny):
    batch = [EncodedPrompt([5, 6, 7, 8], 3), EncodedPrompt([5, 6, 7, 9, 10], 3)]
    length = SPARE_TOKENS + 5
    replies = tiny.decoder.write(batch, [Writing(length, lambda _: False)] * 2)
    for prompt, reply in zip(batch, replies, strict=True):
        assert len(reply) == length
        assert tiny.log_probabilities(prompt, reply).argmax(-1).tolist() == reply


@torch.inference_mode()
def test_each_reply_has_its_own_limit_and_sampler(tiny):
    batch = [EncodedPrompt([5, 6, 7], 2)] * 3
    writings = [Writing(2, lambda _: False), Writing(4, lambda _: False, lambda _: 9)]
    short, sampled, long = tiny.decoder.write(batch, [*writings, Writing(5, lambda _: False)])
    assert (short, sampled, len(long)) == (long[:2], [9] * 4, 5)


def test_tokens_are_sampled_as_often_as_they_are_likely():
    logits = torch.tensor([0.1, 0.0, 0.2, 0.7]).log()
    draws = [sampler_for({"temperature": 1, "seed": 0}, [n])(logits) for n in range(2000)]
    assert [draws.count(token) / 2000 for token in range(4)] == pytest.approx(
        [0.1, 0, 0.2, 0.7], abs=0.03
    )


@settings(max_examples=10)
@given(batch=prompts(), data=st.data())
@torch.inference_mode()
def test_likelihoods(tiny, batch, data):
    choices = [data.draw(st.lists(tokens, max_size=3)) for _ in batch]
    scores = tiny.decoder.likelihoods(batch, choices)
    for prompt, replies, row in zip(batch, choices, scores, strict=True):
        expected = [
            float(tiny.log_probabilities(prompt, reply)[range(len(reply)), reply].sum())
            for reply in replies
        ]
        assert row == pytest.approx(expected, abs=1e-3)


@torch.inference_mode()
def test_a_prefix_is_read_once_and_a_prompt_once_for_all_choices(tmp_path):
    tiny, read = Tiny("llama", tmp_path), []
    embedding = tiny.network.get_input_embeddings()
    embedding.register_forward_hook(lambda _, inputs, output: read.append(inputs[0].numel()))
    table = list(range(3, 43))
    for questions in ([[4, 5], [6, 7]], [[8, 9]]):
        batch = [EncodedPrompt(table + question, len(table)) for question in questions]
        tiny.decoder.likelihoods(batch, [[[10], [11], [12]]] * len(batch))
    assert sum(read) == len(table) + 3 * (2 + 3)


@torch.inference_mode()
def test_overflow_stops_the_run(tmp_path):
    tiny = Tiny("llama", tmp_path)
    tiny.network.get_input_embeddings().weight[5] = torch.inf
    with pytest.raises(TabqaError, match="overflowed"):
        tiny.decoder.write([EncodedPrompt([4, 5], 1)], [Writing(3, lambda _: False)])
