"""The paper's recipe against its peers: training, prediction, and agreement."""

import argparse
import copy
import operator
import random
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from inputs import examples
from runtimes import Runtime, Texts, runtimes
from sidebyside import seconds, side_by_side
from tabqa_bench import Context, Example
from tabqa_bench.running.hardware import choose_hardware
from tabqa_plugins.devices import DTYPES
from tabqa_plugins.span import InMtm
from tabqa_plugins.span.network import load_pretrained
from tabqa_plugins.span.padded import PaddedNetwork
from tabqa_plugins.span.reader import SpanReader
from tabqa_plugins.span.recipe import RECIPES
from tabqa_plugins.span.training import Labelled, Learner, label_examples
from tabqa_plugins.span.windows import Windower, best_span
from tabqa_plugins.weights import Weights

RECIPE = RECIPES["paper"]
WARM_UP_TEXTS = 8
CPU_TARGETS = {"bf16": (2.5, 2.5), "fp32": (1.3, 1.7)}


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


def trainer_features(some: Sequence[Labelled]) -> list[dict[str, Any]]:
    features = []
    for (window,), span in some:
        start, end = window.positions[list(span)].tolist()
        features.append(
            {"input_ids": window.ids.tolist(), "start_positions": start, "end_positions": end}
        )
    return features


def training(context: Context, steps: int, target: float, rounds: int) -> None:
    """Every round has new examples, so that both sides pay for the shapes that they bring."""
    model, tokenizer, windower = load_pretrained(Weights(RECIPE.backbone), needs_head=False)
    size = steps * RECIPE.batch_size
    data = labelled(windower, examples(RECIPE.batch_size + rounds * size, "train"))
    random.Random(0).shuffle(data)
    warm_up, timed = data[: RECIPE.batch_size], data[RECIPE.batch_size :]
    by_round = [timed[at : at + size] for at in range(0, len(timed), size)]

    def ours(learner: Learner, parts: Iterator[Sequence[Labelled]]) -> None:
        torch.stack([learner.step(batch) for batch in batches(next(parts))]).sum().item()

    def peer(trainer: Any, parts: Iterator[list[dict[str, Any]]]) -> None:
        trainer.train_dataset = next(parts)
        trainer.train()

    setups = {"batch 16": {"per_device_train_batch_size": 16}}
    if context.device == "cpu":
        setups["4 batches of 4"] = {
            "per_device_train_batch_size": 4,
            "gradient_accumulation_steps": 4,
        }
    else:
        setups["compiled"] = setups["batch 16"] | {"torch_compile": True}
    for name, setup in setups.items():
        learner = Learner(copy.deepcopy(model), windower.second_type, RECIPE, 10**6, context)
        ours(learner, iter([warm_up]))
        trainer = peer_trainer(copy.deepcopy(model), tokenizer, context, None, **setup)
        peer(trainer, iter([trainer_features(warm_up)]))
        rate = side_by_side(
            f"Training on {size:,} examples, 16 a step",
            partial(ours, learner, iter(by_round)),
            partial(peer, trainer, iter([trainer_features(part) for part in by_round])),
            peer_name=f"Trainer, {name}",
            target=target,
            amount=sum(example.tokens for example in timed) / rounds,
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
    some = examples(WARM_UP_TEXTS + rounds * questions)
    questions = (len(some) - WARM_UP_TEXTS) // rounds  # the tables may not give that many
    del some[WARM_UP_TEXTS + rounds * questions :]
    prompts = [InMtm().prompt(example.query) for example in some]
    asked = [prompt.question for prompt in prompts]
    contexts = [f"{prompt.lead} {prompt.table}{prompt.suffix}" for prompt in prompts]

    def peer(runtime: Runtime, part: slice) -> list[str]:
        encoded = tokenizer(asked[part], contexts[part], return_offsets_mapping=True)
        logits, answers = runtime(encoded["input_ids"]), []
        for text, offsets, (start, end) in zip(
            contexts[part], encoded["offset_mapping"], logits, strict=True
        ):
            first = int(start[: len(offsets)].argmax())
            last = first + int(end[first : len(offsets)].argmax())
            answers.append(text[offsets[first][0] : offsets[last][1]])
        return answers

    def ours(part: slice) -> list[object]:
        return list(reader.answers(prompts[part]))

    def in_turn(work: Callable[[slice], object]) -> Callable[[], object]:
        """Warm up, and give each round texts of its own."""
        work(slice(WARM_UP_TEXTS))
        starts = iter(range(WARM_UP_TEXTS, len(prompts), questions))
        return lambda: work(slice(start := next(starts), start + questions))

    ids = tokenizer(asked, contexts)["input_ids"]
    for name, runtime in prediction_peers(model, tokenizer, ids[:WARM_UP_TEXTS], context):
        side_by_side(
            f"Prediction, from {questions:,} texts to answers",
            in_turn(ours),
            in_turn(partial(peer, runtime)),
            peer_name=name,
            target=target,
            amount=sum(map(len, ids[WARM_UP_TEXTS:])) / rounds,
            unit="tokens",
            rounds=rounds,
        )


def prediction_peers(
    model: Any, tokenizer: Any, sample: Texts, context: Context
) -> Iterator[tuple[str, Runtime]]:
    on_cpu = context.device == "cpu"
    if on_cpu:
        yield from runtimes(model, sample, context.precision == "bf16", context.scratch)
    size = 4 if on_cpu else 256
    trainer = peer_trainer(model, tokenizer, context, None, per_device_eval_batch_size=size)

    def logits(texts: Texts) -> list[Any]:
        order = np.argsort([len(ids) for ids in texts])
        starts, ends = trainer.predict([{"input_ids": texts[at]} for at in order]).predictions
        return [(starts[at], ends[at]) for at in np.argsort(order)]

    yield f"Trainer.predict, batches of {size} sorted by length", logits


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


def agreement(context: Context, questions: int, checkpoint: Path | None) -> None:
    """How many of one checkpoint's fp32 answers are kept in our precision, and in 8 bits."""
    model, tests = InMtm(), examples(questions)
    if checkpoint:
        context = replace(context, checkpoint=checkpoint)
    else:
        quiet = replace(context, progress=lambda *_: None)
        model.fit(examples(model.recipe.examples or 0, "train"), quiet)

    def ours(precision: str) -> list[object]:
        model.load(replace(context, precision=precision))
        return list(model.predict([example.query for example in tests]))

    def report(name: str, answers: Sequence[object]) -> None:
        right = np.mean([a in e.answers for a, e in zip(answers, tests, strict=True)])
        same = sum(map(operator.eq, answers, in_fp32))
        print(f"  {name}: {same:,} are the same; exact match {right:.4f}", flush=True)

    print(f"One checkpoint's answers to {questions:,} development questions, against fp32")
    in_fp32 = ours("fp32")
    report("fp32", in_fp32)
    if context.precision != "fp32":
        report(context.precision, ours(context.precision))
    if context.device != "cpu":
        return
    network, _, windower = load_pretrained(Weights(str(context.checkpoint)), needs_head=True)
    windows = [only for (only,) in windower.windows([model.prompt(e.query) for e in tests])]
    ids = [window.ids.tolist() for window in windows]
    for name, runtime in runtimes(network, ids[:32], context.precision == "bf16", context.scratch):
        if "8 bits" in name:
            both = zip(windows, runtime(ids), strict=True)
            report(name, [best_span(w, logits.T[w.positions])[1] for w, logits in both])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["training", "prediction"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--checkpoint", type=Path, help="of inmtm, so that agreement trains none")
    chosen = parser.parse_args()
    hardware = choose_hardware(chosen.device, chosen.precision)
    on_cpu, vectors = hardware.device == "cpu", torch.backends.cpu.get_cpu_capability()
    print(f"{hardware.processor}, {hardware.precision}", f"through {vectors}" * on_cpu)
    training_target, prediction_target = CPU_TARGETS[hardware.precision] if on_cpu else (3, 3)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        context = Context(0, hardware.device, hardware.precision, "paper", folder, folder, print)
        if "training" in chosen.parts:
            training(context, 1 if on_cpu else 200, training_target, chosen.rounds)
        if "prediction" in chosen.parts:
            prediction(context, 24 if on_cpu else 20_000, prediction_target, chosen.rounds)
        if "curves" in chosen.parts:
            loss_curves(context, 4 if on_cpu else 100)
        if "agreement" in chosen.parts:
            agreement(context, 2000 if on_cpu else 5000, chosen.checkpoint)


if __name__ == "__main__":
    main()
