"""The floor of every leaderboard: models that know nothing."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from random import Random

from tabqa_bench import Context, Model, Query, Table, cell_text, hookimpl

_WORD = re.compile(r"\w+")


class Baseline(Model):
    """Depends on nothing but its source."""

    precision = "fp32"

    def revision(self) -> str:
        return "source"


class RandomRow(Baseline):
    """Picks a row at random."""

    reads = ("question", "table")

    def load(self, context: Context) -> None:
        self._seed = context.seed

    def predict(self, queries: Sequence[Query]) -> Iterator[str | None]:
        for query in queries:
            # Seeded by the query, so that the draw does not depend on what else is asked.
            seed = f"{self._seed} {query.table.digest} {query.question}"
            draw = Random(seed.encode(errors="surrogatepass")).random()
            yield _row_name(query.table, int(draw * len(query.table.rows)))


class FirstRow(Baseline):
    """Always picks the first row."""

    reads = ("table",)

    def predict(self, queries: Sequence[Query]) -> Iterator[str | None]:
        return (_row_name(query.table, 0) for query in queries)


class Constant(Baseline):
    """Always gives the same answer: constant:TEXT."""

    reads = ()

    def __init__(self, answer: str) -> None:
        self._answer = answer

    def predict(self, queries: Sequence[Query]) -> list[str]:
        return [self._answer] * len(queries)


class Overlap(Baseline):
    """Picks the row whose findings share the most words with the question."""

    reads = ("question", "table")
    needs_diagnoses = True

    def predict(self, queries: Sequence[Query]) -> Iterator[str | None]:
        for query in queries:
            asked = _words(query.question)
            shared = [len(asked & words) for words in _words_by_row(query.table)]
            yield _row_name(query.table, shared.index(max(shared)))


def _row_name(table: Table, row: int) -> str | None:
    """The row's diagnosis, or in other tables its first cell."""
    if not (table.rows and table.columns):
        return None
    return table.diagnoses[row].name if table.has_diagnoses else cell_text(table.rows[row][0])


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


@lru_cache(maxsize=4)  # queries on one table arrive together
def _words_by_row(table: Table) -> list[set[str]]:
    return [_words(" ".join(row.symptoms + row.signs)) for row in table.diagnoses]


@hookimpl
def tabqa_models() -> dict[str, type[Model]]:
    return {"random": RandomRow, "first_row": FirstRow, "constant": Constant, "overlap": Overlap}
