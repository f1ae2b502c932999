"""Drawing larger tables from the differentials of `biotabqa`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from random import Random

from tabqa_bench import Diagnosis, Table
from tabqa_tasks.diagnosis.findings import runs, words
from tabqa_tasks.diagnosis.reason.levels import LEVELS
from tabqa_tasks.diagnosis.sampling import shuffled

TABLES_OF_A_LEVEL = {"train": 20, "dev": 20, "test": 40}


def drawn_tables(part: str, differentials: Mapping[str, Table]) -> dict[str, Table]:
    """The tables of every level, made of one part's rows."""
    sources = list(differentials.values())
    confusable = _confusable_names(row.name for table in sources for row in table.diagnoses)
    tables = {}
    for level in LEVELS:
        for number in range(1, TABLES_OF_A_LEVEL[part] + 1):
            name = f"{part}-{level.rows}-{number:02}"
            rng = Random(f"reason {name}")
            rows = _rows(sources, level.rows, confusable, rng)
            tables[name] = Table.of_diagnoses(shuffled(rows, rng))
    return tables


def _rows(
    sources: Sequence[Table], size: int, confusable: Mapping[str, set[str]], rng: Random
) -> list[Diagnosis]:
    """Whole differentials, because their rows share findings. The last is cut to fit."""
    rows: dict[str, Diagnosis] = {}
    for source in shuffled(sources, rng):
        for row in source.diagnoses:
            if rows.keys().isdisjoint(confusable[row.name]):
                rows[row.name] = row
        if len(rows) >= size:
            return list(rows.values())[:size]
    raise ValueError(f"Only {len(rows)} diseases can share a table, and a level needs {size}")


def _confusable_names(names: Iterable[str]) -> dict[str, set[str]]:
    """For each name, those that contain it or that it contains."""
    confusable: dict[str, set[str]] = {name: set() for name in names}
    by_words = defaultdict(list)
    for name in confusable:
        by_words[words(name)].append(name)
    for name in confusable:
        for run in runs(words(name), range(1, len(words(name)) + 1)):
            for inner in by_words.get(run, ()):
                confusable[name].add(inner)
                confusable[inner].add(name)
    return confusable
