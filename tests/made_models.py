"""Tiny language models whose replies are fixed."""

import torch
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MARKS = "<think> </think> [THINK] [/THINK] <|channel|> <|message|> <|end|> <|start|>"


def chain_model(folder, follows=(), *, template=None, positions=2048):
    """A model in which each token alone decides the next: `follows` pairs them. Else it stops."""
    tokenizer = AutoTokenizer.from_pretrained(SMOL, add_bos_token=True)
    tokenizer.add_special_tokens({"extra_special_tokens": MARKS.split()})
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
