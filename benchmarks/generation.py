"""`hf:` generation against lm-eval's `hf` back end: the same model, prompts, type and answers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path

import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from tabqa_plugins.llm.prompts import prompt
from transformers import AutoModelForSeq2SeqLM

from inputs import examples
from sidebyside import side_by_side
from tabqa_bench import Context, Query, Table
from tabqa_plugins.llm.hf import HubModel

QUESTIONS = 12
# Questions per table: the quick profile asks about 4, and the paper profile about 200.
# An encoder reads table and question together, so for it the number makes no difference.
CASES = {"HuggingFaceTB/SmolLM2-135M-Instruct": (4, QUESTIONS), "google/flan-t5-small": (4,)}
PEER_BATCH = 6


def rounds(per_table: int) -> Iterator[list[Query]]:
    """Each round has new tables, so that none finds its prefix already read."""
    by_table: defaultdict[Table, list[Query]] = defaultdict(list)
    for example in examples(1000):
        by_table[example.query.table].append(example.query)
    groups = [group[:per_table] for group in by_table.values() if len(group) >= per_table]
    queries = [query for group in groups for query in group]
    starts = range(0, len(queries) - QUESTIONS + 1, QUESTIONS)
    return cycle([queries[start : start + QUESTIONS] for start in starts])


def load_peer(name: str) -> HFLM:
    peer = HFLM(name, device="cpu", dtype="float32", batch_size=PEER_BATCH)
    if peer.backend == "seq2seq":
        # lm-eval ties Flan-T5's output layer to its embedding, after which it writes nonsense.
        peer.model.lm_head = AutoModelForSeq2SeqLM.from_pretrained(
            name, dtype=torch.float32
        ).lm_head
    return peer


def peer_replies(peer: HFLM, queries: Sequence[Query], max_tokens: int) -> list[str]:
    texts = [prompt(query, "paper") for query in queries]
    if peer.tokenizer.chat_template:
        texts = [peer.apply_chat_template([{"role": "user", "content": text}]) for text in texts]
    options = {"until": [], "do_sample": False, "max_gen_toks": max_tokens}
    requests = [Instance("generate_until", {}, (text, options), 0) for text in texts]
    replies: list[str] = peer.generate_until(requests, disable_tqdm=True)
    return replies


def compare(name: str, model: HubModel, peer: HFLM, per_table: int) -> None:
    our_rounds, peer_rounds = rounds(per_table), rounds(per_table)
    ours: list[str | None] = []
    theirs: list[str] = []
    side_by_side(
        f"Generation, {name}, {per_table} questions a table",
        lambda: ours.extend(answer.raw for answer in model.predict(next(our_rounds))),
        lambda: theirs.extend(peer_replies(peer, next(peer_rounds), model.answerer.limit)),
        peer_name="lm-eval",
        target=2,
        amount=QUESTIONS,
        unit="questions",
    )
    if differing := [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]:
        raise SystemExit(f"{len(differing)} of {len(ours)} replies differ, such as {differing[0]}")


def main() -> None:
    for name, cases in CASES.items():
        model, peer = HubModel(name), load_peer(name)
        model.load(Context(0, "cpu", "fp32", "quick", Path(), Path(), lambda *_: None))
        warm_up = [Query("Who?", Table(("Name",), (("Ada",),)), "")]
        model.predict(warm_up)
        peer_replies(peer, warm_up, 2)
        for per_table in cases:
            compare(name, model, peer, per_table)


if __name__ == "__main__":
    main()
