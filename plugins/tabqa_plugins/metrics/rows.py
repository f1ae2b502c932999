"""A metric for diagnosis tables, which asks only whether the right row is named."""

from functools import lru_cache

from tabqa_bench import Table
from tabqa_plugins.metrics.text import words


def row_accuracy(prediction: str, answers: tuple[str, ...], table: Table) -> float | None:
    """The prediction names the right diagnosis and no other, whatever else it says."""
    right = {table.row_named(answer) for answer in answers} - {None}
    if not right:
        return None
    if (row := table.row_named(prediction)) is not None:
        return float(row in right)
    named = _rows_named_in(words(prediction), table)
    return float(bool(named) and named <= right)


def _rows_named_in(said: tuple[str, ...], table: Table) -> set[int]:
    """A name inside a longer one, as "Hepatitis" in "Hepatitis A", is no mention of its row."""
    rows_by_name, lengths_by_start = _index(tuple([row.name for row in table.diagnoses]))
    named: set[int] = set()
    covered_to = 0
    for start, word in enumerate(said):
        if word not in lengths_by_start:
            continue
        candidates = (said[start : start + length] for length in lengths_by_start[word])
        longest = next((name for name in candidates if name in rows_by_name), ())
        if longest and start + len(longest) > covered_to:
            covered_to = start + len(longest)
            named.update(rows_by_name[longest])
    return named


@lru_cache(maxsize=1024)
def _index(names: tuple[str, ...]) -> tuple[dict[tuple[str, ...], list[int]], dict[str, list[int]]]:
    """The rows of each name; and by first word, the lengths of the names, the longest first."""
    rows_by_name: dict[tuple[str, ...], list[int]] = {}
    for row, name in enumerate(map(words, names)):
        if name:
            rows_by_name.setdefault(name, []).append(row)
    lengths_by_start: dict[str, list[int]] = {}
    for name in sorted(rows_by_name, key=len, reverse=True):
        lengths_by_start.setdefault(name[0], []).append(len(name))
    return rows_by_name, lengths_by_start
