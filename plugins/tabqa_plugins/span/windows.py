"""Prompts as token ids. A table is tokenised once, and cut on row boundaries if it does not fit."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, normalizers

from tabqa_bench import ROW_SEPARATOR, Table, UsageError

Ints = NDArray[np.int32]
FEWEST_TABLE_TOKENS = 32
TEXTS_PER_CALL = 4096


class SpanInput(NamedTuple):
    """The model's input is the pair (question, lead + table + suffix)."""

    question: str
    lead: str
    table: Table
    suffix: str


class TableTokens:
    """A table's tokens. Those inside cells are the candidates for an answer's start and end."""

    def __init__(self, table: Table, tokenizer: Tokenizer, after_text: bool) -> None:
        self.text = str(table)
        # Byte-level tokenizers tell a word after a space from a word at the start.
        space = " " * after_text
        encoding = tokenizer.encode(space + self.text, add_special_tokens=False)
        self.ids: Ints = np.array(encoding.ids, np.int32)
        starts, ends = (np.array(encoding.offsets).reshape(-1, 2) - len(space)).T
        row_starts = accumulate(len(row) + len(ROW_SEPARATOR) for row in table.row_texts[:-1])
        self.row_ends = [*np.searchsorted(ends, list(row_starts), "right").tolist(), len(self.ids)]

        spans = np.array([(0, 0), *(span for span in table.cell_spans if span[0] < span[1])])
        cells = np.maximum(np.searchsorted(spans[:, 0], ends, "left") - 1, 0)
        self.candidates = np.flatnonzero((cells > 0) & (starts < spans[cells, 1]))
        self.cells = cells[self.candidates]
        # A token such as ")," may reach past its cell.
        self.starts = np.maximum(starts[self.candidates], spans[self.cells, 0])
        self.ends = np.minimum(ends[self.candidates], spans[self.cells, 1])
        words = np.array(encoding.word_ids, float)[self.candidates]
        breaks = (np.diff(words) != 0) | (np.diff(self.cells) != 0)
        self.starts_word = np.concatenate([[True], breaks])[: len(words)]
        self.ends_word = np.concatenate([breaks, [True]])[: len(words)]

    def cut(self, room: int) -> Iterator[tuple[int, int]]:
        """Token ranges of at most `room`: whole rows, or overlapping parts of a longer row."""
        start = 0
        while start < len(self.ids):
            fitting = bisect_right(self.row_ends, start + room)
            if fitting and self.row_ends[fitting - 1] > start:
                yield start, self.row_ends[fitting - 1]
                start = self.row_ends[fitting - 1]
            else:
                yield start, start + room
                start += room - room // 3


class Window(NamedTuple):
    """One input of the network."""

    ids: Ints
    second_start: int
    """Where the pair's second text starts."""
    table: TableTokens
    candidates: slice
    """Which of the table's candidates are in this window."""
    shift: int
    """From a token's place in the table to its place in `ids`."""

    @property
    def positions(self) -> NDArray[np.intp]:
        """The candidates' places in `ids`."""
        return self.table.candidates[self.candidates] + self.shift

    @property
    def size(self) -> int:
        """The number of candidates."""
        return int(self.candidates.stop - self.candidates.start)


class Windower:
    """Makes windows for one tokenizer and one input length."""

    def __init__(self, tokenizer: Any, max_tokens: int, lower_case: bool = False) -> None:
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise UsageError("its tokenizer gives no offsets, which spans need.")
        self.max_tokens = max_tokens
        self._tokenizer = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        if lower_case:
            steps = filter(None, (self._tokenizer.normalizer, normalizers.Lowercase()))
            self._tokenizer.normalizer = normalizers.Sequence(list(steps))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a cell is text
        # A sample shows where this tokenizer puts its special tokens in a pair.
        pair = self._tokenizer.encode("a", "b")
        own = np.flatnonzero(np.equal(pair.special_tokens_mask, 0))
        gap = int(np.argmax(np.diff(own)))
        cuts = [own[0], own[gap] + 1, own[gap + 1], own[-1] + 1]
        self._opening, _, self._middle, _, self._closing = np.split(
            np.array(pair.ids, np.int32), cuts
        )
        self.second_type: int = pair.type_ids[own[-1]]
        self._table_tokens = lru_cache(maxsize=2048)(self._tokenize_table)

    def windows(self, prompts: Sequence[SpanInput]) -> Iterator[list[Window] | str]:
        """Each prompt's windows, or the reason why it can have none."""
        for start in range(0, len(prompts), TEXTS_PER_CALL):
            some = prompts[start : start + TEXTS_PER_CALL]
            texts = list({text for p in some for text in (p.question, p.lead, p.suffix)})
            encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
            ids = {t: np.array(e.ids, np.int32) for t, e in zip(texts, encodings, strict=True)}
            for question, lead, table, suffix in some:
                tokens = self._table_tokens(table, bool(lead))
                yield self._assemble(ids[question], ids[lead], tokens, ids[suffix])

    def _tokenize_table(self, table: Table, after_text: bool) -> TableTokens:
        return TableTokens(table, self._tokenizer, after_text)

    def _assemble(
        self, question: Ints, lead: Ints, table: TableTokens, suffix: Ints
    ) -> list[Window] | str:
        second_start = len(self._opening) + len(question) + len(self._middle)
        table_start = second_start + len(lead)
        room = self.max_tokens - table_start - len(suffix) - len(self._closing)
        if room >= len(table.ids):
            parts = [(0, len(table.ids), slice(0, len(table.candidates)))]
        elif room >= FEWEST_TABLE_TOKENS:
            parts = [(*cut, slice(*table.candidates.searchsorted(cut))) for cut in table.cut(room)]
        else:
            return (
                f"The question and instruction take {self.max_tokens - room:,} of the model's "
                f"{self.max_tokens} tokens, which leaves no room for the table."
            )
        before = (self._opening, question, self._middle, lead)
        return [
            Window(
                np.concatenate((*before, table.ids[start:end], suffix, self._closing)),
                second_start,
                table,
                candidates,
                table_start - start,
            )
            for start, end, candidates in parts
            if candidates.stop > candidates.start
        ]


def label(windows: Sequence[Window], span: tuple[int, int]) -> tuple[int, int] | None:
    """A span's first and last token among all the windows' candidates, if a window has it whole."""
    before = 0
    for window in windows:
        first = int(window.table.ends.searchsorted(span[0], "right"))
        last = int(window.table.starts.searchsorted(span[1])) - 1
        if window.candidates.start <= first <= last < window.candidates.stop:
            offset = before - window.candidates.start
            return first + offset, last + offset
        before += window.size
    return None


def best_span(window: Window, logits: NDArray[np.float32]) -> tuple[float, str]:
    """The highest sum of start and end logits over whole words of one cell, and that text."""
    table, part = window.table, window.candidates
    far = 1e4  # beyond any logit
    start = logits[:, 0].astype(float) - far * ~table.starts_word[part]
    end = logits[:, 1].astype(float) - far * ~table.ends_word[part]
    # Lifting each cell above the last restarts the running maximum at its first token.
    lift = 10 * far * (table.cells[part] - table.cells[part.start])
    totals = np.maximum.accumulate(start + lift) - lift + end
    last = int(totals.argmax())
    first = int((start + lift)[: last + 1].argmax())
    return totals[last], table.text[table.starts[part][first] : table.ends[part][last]].strip()
