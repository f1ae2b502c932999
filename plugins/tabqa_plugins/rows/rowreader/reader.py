"""From a question to a score for each row: tag its phrases, and match each to a finding."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from tabqa_bench import Query
from tabqa_plugins.rows.rowreader.encoder import Encoder, padded
from tabqa_plugins.rows.rowreader.layers import NEVER, Matcher, NegationScope, Tagger
from tabqa_plugins.rows.rowreader.parsing import Findings, Parsed, parse
from tabqa_plugins.weights import Weights

T = TypeVar("T")

LAYERS_FILE = "layers.safetensors"
VECTORS_FILE = "vectors.safetensors"
QUERIES_AT_ONCE = 128
FLOOR = 1e-4
"""The least that a row can agree with a phrase, so that no single phrase has a veto."""


class Reader(nn.Module):
    """Only the encoder runs on the device; the trained layers are too small to gain from it."""

    def __init__(self, weights: Weights, device: str) -> None:
        super().__init__()
        self.encoder = Encoder(weights, device)
        self.tagger = Tagger(self.encoder.width)
        self.negation = NegationScope(self.encoder.width)
        self.matcher = Matcher(self.encoder.width)

    def save(self, folder: Path) -> None:
        """Write the trained layers, and the vectors of every text that training met."""
        # Written by Python, which reports a full disk as an OSError.
        (folder / LAYERS_FILE).write_bytes(save(self.state_dict()))
        (folder / VECTORS_FILE).write_bytes(save(self.encoder.state_dict()))

    def load(self, folder: Path) -> None:
        self.load_state_dict(load((folder / LAYERS_FILE).read_bytes()))
        self.encoder.load_state_dict(load((folder / VECTORS_FILE).read_bytes()))
        self.eval()

    @torch.no_grad()
    def scores(self, queries: Sequence[Query]) -> list[list[float]]:
        """For each query, a score for each row."""
        questions = parse(queries)
        # Each call of the encoder has a fixed cost, so all that is new goes through it together.
        self.encoder.embed(chain(*(question.masked for question in questions)))
        phrases = [spans for batch in _batches(questions) for spans in self.phrases(batch)]
        self.encoder.embed(matched_texts(questions, phrases))
        batches = map(self.score_rows, _batches(questions), _batches(phrases))
        lines = zip(questions, chain(*map(Tensor.tolist, batches)), strict=True)
        return [scores[: len(question.findings.rows)] for question, scores in lines]

    def phrases(self, questions: Sequence[Parsed]) -> list[list[slice]]:
        """For each question, the stretches of words that name findings."""
        logits = self.tagger(*self.encoder.look_up([question.masked for question in questions]))
        return list(map(Parsed.phrases, questions, (logits > 0).tolist()))

    def score_rows(self, questions: Sequence[Parsed], phrases: Sequence[list[slice]]) -> Tensor:
        """By question and row, the log probability that the row agrees with every phrase."""
        most = max(1, *map(len, phrases))
        # Questions with fewer phrases are filled up with empty ones, which are then masked.
        slots = [[*spans, *[slice(0, 0)] * (most - len(spans))] for spans in phrases]
        asked = list(zip(questions, slots, strict=True))
        texts = [[question.text(span) for span in spans] for question, spans in asked]
        has = self._row_has(texts, [question.findings for question in questions])
        lead_ins = [words for question, spans in asked for words in question.lead_ins(spans)]
        vectors, words = self.encoder.look_up(lead_ins)
        negated = self.negation(vectors, words.unflatten(0, (-1, most)))[..., None]
        agrees = negated * (1 - has) + (1 - negated) * has
        real_phrases = _first([len(spans) for spans in phrases], most)
        real_rows = _first([len(question.findings.rows) for question in questions], has.shape[-1])
        scores: Tensor = ((agrees + FLOOR).log() * real_phrases[..., None]).sum(dim=1)
        return scores.masked_fill(~real_rows, NEVER)

    def _row_has(self, texts: list[list[str]], findings: list[Findings]) -> Tensor:
        """By question, phrase and row, the probability that the row has what the phrase means."""
        tables = list(dict.fromkeys(findings))
        table_of = [tables.index(table) for table in findings]
        vectors, indices = self.encoder.look_up([*texts, *(table.texts for table in tables)])
        asked, listed = indices[: len(texts), : len(texts[0])], indices[len(texts) :][table_of]
        signs = padded([table.only_sign for table in tables], width=listed.shape[1])[table_of]
        means: Tensor = self.matcher(vectors, asked, listed, signs)
        height = max(1, *(len(table.rows) for table in tables))
        rows = [row for t in tables for row in t.rows + [[]] * (height - len(t.rows))]
        members = padded(rows, fill=-1).unflatten(0, (-1, height))[table_of][:, None]
        places = members.clamp(min=0).flatten(2).expand(-1, asked.shape[1], -1)
        in_row = means.gather(2, places).view(*asked.shape, height, -1) * (members >= 0)
        # A phrase that means no finding counts the same for every row.
        return torch.sum(in_row, dim=-1) + means[..., -1:] / 2


def matched_texts(questions: Sequence[Parsed], phrases: Sequence[list[slice]]) -> Iterator[str]:
    """Every phrase and finding that scoring these questions will look up."""
    for question, spans in zip(questions, phrases, strict=True):
        yield from map(question.text, spans)
    for findings in {question.findings for question in questions}:
        yield from findings.texts


def _batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[at : at + QUERIES_AT_ONCE] for at in range(0, len(items), QUERIES_AT_ONCE))


def _first(counts: list[int], width: int) -> Tensor:
    return torch.arange(width) < torch.tensor(counts)[:, None]
