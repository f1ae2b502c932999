"""`hf:` generation against lm-eval's `hf` back end: the same model, prompts, type and answers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path

import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from transformers import AutoModelForSeq2SeqLM

from inputs import examples
from sidebyside import side_by_side
from tabqa_bench import Call, Context, Message, Query, Reply, Table
from tabqa_bench.running.language.prompts import prompt_text
from tabqa_plugins.llm.hf import HubModel
from tabqa_plugins.llm.strategies import ANSWER_ONLY

QUESTIONS = 12
# Questions per table: the quick profile asks about 4, and the paper profile about 200.
# An encoder reads table and question together, so for it the number makes no difference.
CASES = {"HuggingFaceTB/SmolLM2-135M-Instruct": (4, QUESTIONS), "google/flan-t5-small": (4,)}
PEER_BATCH = 6
MAX_TOKENS = 64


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


def prompts(queries: Sequence[Query]) -> list[str]:
    """Those of the strategy `direct`."""
    return [prompt_text(query, ANSWER_ONLY, None) for query in queries]


def our_replies(model: HubModel, queries: Sequence[Query], max_tokens: int) -> list[str]:
    settings = {"max_tokens": max_tokens, "temperature": 0.0}
    calls = [Call([Message(role="user", content=text)], settings) for text in prompts(queries)]
    replies = model.reply_batch(calls)
    return [reply.text if isinstance(reply, Reply) else repr(reply) for reply in replies]


def peer_replies(peer: HFLM, queries: Sequence[Query], max_tokens: int) -> list[str]:
    texts = prompts(queries)
    if peer.tokenizer.chat_template:
        texts = [peer.apply_chat_template([{"role": "user", "content": text}]) for text in texts]
    options = {"until": [], "do_sample": False, "max_gen_toks": max_tokens}
    if peer.backend == "seq2seq":  # or the prompt's length is added to the limit
        options["max_length"] = max_tokens + 1
    requests = [Instance("generate_until", {}, (text, options), 0) for text in texts]
    replies: list[str] = peer.generate_until(requests, disable_tqdm=True)
    return replies


def compare(name: str, model: HubModel, peer: HFLM, per_table: int) -> None:
    our_rounds, peer_rounds = rounds(per_table), rounds(per_table)
    ours: list[str] = []
    theirs: list[str] = []
    side_by_side(
        f"Generation, {name}, {per_table} questions a table",
        lambda: ours.extend(our_replies(model, next(our_rounds), MAX_TOKENS)),
        lambda: theirs.extend(peer_replies(peer, next(peer_rounds), MAX_TOKENS)),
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
        our_replies(model, warm_up, 2)
        peer_replies(peer, warm_up, 2)
        for per_table in cases:
            compare(name, model, peer, per_table)


if __name__ == "__main__":
    main()
