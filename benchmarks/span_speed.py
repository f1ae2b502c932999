"""The paper's recipe against `transformers.Trainer`: training, prediction, and agreement."""

import argparse
import copy
import operator
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from inputs import examples
from sidebyside import seconds, side_by_side
from tabqa_bench import Context, Example
from tabqa_bench.running.hardware import choose_hardware
from tabqa_plugins.span import InMtm
from tabqa_plugins.span.network import DTYPES, PaddedNetwork, load_pretrained
from tabqa_plugins.span.reader import SpanReader
from tabqa_plugins.span.recipe import RECIPES
from tabqa_plugins.span.training import Labelled, Learner, label_examples
from tabqa_plugins.span.windows import Windower
from tabqa_plugins.weights import Weights

RECIPE = RECIPES["paper"]


def labelled(windower: Windower, some: Sequence[Example]) -> list[Labelled]:
    prompts = [InMtm().prompt(example.query) for example in some]
    return label_examples(windower, prompts, [example.answers for example in some])


def batches(some: Sequence[Labelled]) -> list[Sequence[Labelled]]:
    return [some[at : at + RECIPE.batch_size] for at in range(0, len(some), RECIPE.batch_size)]


def peer_trainer(model: Any, tokenizer: Any, context: Context, data: Any, **setup: Any) -> Any:
    """Dynamic padding, fused AdamW and our precision, with nothing logged or saved."""
    on_cpu = context.device == "cpu"
    arguments = transformers.TrainingArguments(
        output_dir=str(context.scratch),
        learning_rate=RECIPE.learning_rate,
        num_train_epochs=1,
        optim="adamw_torch_fused",
        bf16=context.precision == "bf16",
        fp16=context.precision == "fp16",
        use_cpu=on_cpu,
        dataloader_num_workers=0 if on_cpu else 4,
        dataloader_pin_memory=not on_cpu,
        save_strategy="no",
        logging_strategy="no",
        report_to="none",
        disable_tqdm=True,
        **setup,
    )
    collator = transformers.DataCollatorWithPadding(
        tokenizer, pad_to_multiple_of=None if on_cpu else 8
    )
    trainer = transformers.Trainer(model, arguments, collator, data)
    trainer.remove_callback(transformers.PrinterCallback)
    return trainer


def training(context: Context, steps: int, target: float, rounds: int) -> None:
    model, tokenizer, windower = load_pretrained(Weights(RECIPE.backbone), needs_head=False)
    data = labelled(windower, examples(steps * RECIPE.batch_size, "train"))
    features = [
        {"input_ids": window.ids.tolist()}
        | dict(
            zip(
                ("start_positions", "end_positions"),
                window.positions[list(span)].tolist(),
                strict=True,
            )
        )
        for (window,), span in data
    ]
    untrained = copy.deepcopy(model)
    learner = Learner(model, windower.second_type, RECIPE, 10**6, context)

    def ours() -> None:
        torch.stack([learner.step(batch) for batch in batches(data)]).sum().item()

    ours()
    setups = {"batch 16": {"per_device_train_batch_size": 16}}
    if context.device == "cpu":
        setups["4 batches of 4"] = {
            "per_device_train_batch_size": 4,
            "gradient_accumulation_steps": 4,
        }
    else:
        setups["compiled"] = setups["batch 16"] | {"torch_compile": True}
    for name, setup in setups.items():
        peer = peer_trainer(copy.deepcopy(untrained), tokenizer, context, features, **setup)
        peer.train()
        rate = side_by_side(
            f"Training on {len(data):,} examples, 16 a step",
            ours,
            peer.train,
            peer_name=f"Trainer, {name}",
            target=target,
            amount=sum(example.tokens for example in data),
            unit="tokens",
            rounds=rounds,
        )
    weights = model.num_parameters(exclude_embeddings=True)
    peak = product_rate(context)
    print(
        f"  {6 * weights * rate / peak:.0%} of the matrix-product rate, {peak / 1e9:,.0f} GFLOP/s"
    )


def product_rate(context: Context) -> float:
    """The best rate of one of the network's products, in floating-point operations a second."""
    from tabqa_plugins import onednn

    rows, dtype = (2048 if context.device == "cpu" else 65536), DTYPES[context.precision]
    left, right = (torch.randn(n, 768, device=context.device).to(dtype) for n in (rows, 3072))
    multiply = onednn.linear if onednn.available(left) else torch.nn.functional.linear

    def products() -> None:
        for _ in range(20):
            result = multiply(left, right)
        result[0, 0].item()

    return 20 * 2 * rows * 768 * 3072 / min(seconds(products) for _ in range(3))


def prediction(context: Context, questions: int, target: float, rounds: int) -> None:
    weights = Weights(RECIPES["quick"].backbone)
    model, tokenizer, _ = load_pretrained(weights, needs_head=True)
    reader = SpanReader(weights, context)
    prompts = [InMtm().prompt(example.query) for example in examples(questions)]
    asked = [prompt.question for prompt in prompts]
    contexts = [f"{prompt.lead} {prompt.table}{prompt.suffix}" for prompt in prompts]

    def peer(trainer: Any, by_length: bool) -> list[str]:
        encoded = tokenizer(asked, contexts, return_offsets_mapping=True)
        order = sorted(range(len(asked)), key=lambda at: len(encoded["input_ids"][at]) * by_length)
        logits = trainer.predict(
            [{"input_ids": encoded["input_ids"][at]} for at in order]
        ).predictions
        answers = []
        for at, start, end in zip(order, *logits, strict=True):
            offsets = encoded["offset_mapping"][at]
            first = int(start[: len(offsets)].argmax())
            last = first + int(end[first : len(offsets)].argmax())
            answers.append(contexts[at][offsets[first][0] : offsets[last][1]])
        return answers

    def ours() -> list[object]:
        return list(reader.answers(prompts))

    ours()
    for size, by_length in [(16, False), (4, True)] if context.device == "cpu" else [(256, True)]:
        trainer = peer_trainer(model, tokenizer, context, None, per_device_eval_batch_size=size)
        peer(trainer, by_length)
        side_by_side(
            f"Prediction, from {questions:,} texts to answers",
            ours,
            partial(peer, trainer, by_length),
            peer_name=f"Trainer.predict, batch {size}{', sorted' * by_length}",
            target=target,
            amount=sum(map(len, tokenizer(asked, contexts)["input_ids"])),
            unit="tokens",
            rounds=rounds,
        )


def loss_curves(context: Context, steps: int) -> None:
    """Our loop against Hugging Face's forward pass in fp32 on one example at a time."""
    model, _, windower = load_pretrained(Weights(RECIPES["quick"].backbone), needs_head=True)
    data = batches(labelled(windower, examples(steps * RECIPE.batch_size, "train")))
    recipe, plain_context = replace(RECIPE, dropout=False), replace(context, precision="fp32")
    plain_model = copy.deepcopy(model)
    ours = Learner(model, windower.second_type, recipe, steps, context)
    plain = Learner(plain_model, windower.second_type, recipe, steps, plain_context)
    plain.network = PaddedNetwork(plain_model, windower.second_type, plain_context)
    plain.network.tokens_at_once = 1
    print("Loss by step, dropout off")
    for name, learner in (("ours", ours), ("plain", plain)):
        losses = np.array([learner.step(batch).item() for batch in data])
        print(
            f"  {name:5}",
            *(f"{part.mean():.3f}" for part in np.array_split(losses, min(steps, 10))),
        )


def agreement(context: Context, questions: int) -> None:
    """One trained checkpoint's exact match in our precision and in fp32."""
    model, tests = InMtm(), examples(questions)
    model.fit(
        examples(model.recipe.examples or 0, "train"), replace(context, progress=lambda *_: None)
    )
    print(f"Exact match of one checkpoint on {questions:,} development questions")
    answers = {}
    for precision in (context.precision, "fp32"):
        model.load(replace(context, precision=precision))
        answers[precision] = list(model.predict([example.query for example in tests]))
        right = [a in e.answers for a, e in zip(answers[precision], tests, strict=True)]
        print(f"  {precision}: {np.mean(right):.4f}")
    same = map(operator.eq, answers[context.precision], answers["fp32"])
    print(f"  {sum(same)} answers are the same")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["training", "prediction"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--rounds", type=int, default=3)
    chosen = parser.parse_args()
    hardware = choose_hardware(chosen.device, chosen.precision)
    on_cpu, vectors = hardware.device == "cpu", torch.backends.cpu.get_cpu_capability()
    print(f"{hardware.processor}, {hardware.precision}", f"through {vectors}" * on_cpu)
    target = 3 if hardware.precision != "fp32" else 2 if vectors == "AVX512" else 1.5
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        context = Context(0, hardware.device, hardware.precision, "paper", folder, folder, print)
        if "training" in chosen.parts:
            training(context, 1 if on_cpu else 200, target, chosen.rounds)
        if "prediction" in chosen.parts:
            prediction(context, 32 if on_cpu else 20_000, target, chosen.rounds)
        if "curves" in chosen.parts:
            loss_curves(context, 4 if on_cpu else 100)
        if "agreement" in chosen.parts:
            agreement(context, 600 if on_cpu else 5000)


if __name__ == "__main__":
    main()
