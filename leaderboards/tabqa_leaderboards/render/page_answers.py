"""Wrong answers in the form that the page's scripts read."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import msgspec

from tabqa_bench import Prediction, Table, cell_text, printable
from tabqa_leaderboards.analysis.naming import without_addresses
from tabqa_leaderboards.analysis.records import MISSES, kind_of_miss
from tabqa_leaderboards.render.embedding import script_json

MOST_CELLS = 20_000
"""A larger table is left off."""
ERROR_LEFT_OUT = "The model failed. Its error message is left off the page."

_LAYOUT = re.compile(r"([\n\t])")


class PageAnswers:
    """Those of one board. Models miss the same questions, so each value is stored only once.

    An answer, a table and a row refer to their parts by their places in `values`.
    """

    def __init__(self, tables: Mapping[str, Table], quotes_errors: bool) -> None:
        self.values: list[Any] = []
        self.size = 0
        """In bytes of JSON."""
        self._tables = tables
        self._quotes_errors = quotes_errors
        self._places: dict[Hashable, int] = {}

    def add(self, record: Prediction) -> dict[str, Any]:
        texts = {
            "id": record["id"],
            "question": record["question"],
            "instruction": record.get("instruction"),
            "prediction": record["prediction"],
            "kind": MISSES[kind_of_miss(record)],
            "why": self._why(record),
        }
        lists = {
            "answers": record.get("answers", [record["answer"]]),
            "passages": record.get("passages"),
            "replies": _replies(record),
        }
        figures = {
            "answerRow": record.get("answer_row"),
            "predictedRow": record.get("predicted_row"),
            "score": round(record["score"], 3),
        }
        answer: dict[str, Any] = {"table": self._table(record["table_digest"])}
        answer |= {key: self._text(text) for key, text in texts.items() if text is not None}
        answer |= {key: list(map(self._text, each)) for key, each in lists.items() if each}
        answer |= {key: figure for key, figure in figures.items() if figure}
        self.size += _size(answer)
        return answer

    def _why(self, record: Prediction) -> str | None:
        """An error message may name anything: a host, a folder, an account."""
        if "error" not in record:
            return record.get("reason")
        return without_addresses(record["error"]) if self._quotes_errors else ERROR_LEFT_OUT

    def _text(self, text: str) -> int:
        """Lines stay lines, and other control characters are spelt out."""
        if text not in self._places:
            parts = _LAYOUT.split(text.replace("\r\n", "\n"))
            parts[::2] = map(printable, parts[::2])
            self._store(text, "".join(parts))
        return self._places[text]

    def _row(self, row: tuple[Any, ...]) -> int:
        place = self._places.get(row)
        if place is None:
            place = self._store(row, [self._text(cell_text(cell)) for cell in row])
        return place

    def _table(self, digest: str) -> int:
        table = self._tables[digest]
        if table not in self._places:
            stored: dict[str, Any] = {"caption": self._text(table.caption)}
            if len(table.rows) * len(table.columns) <= MOST_CELLS:
                stored["columns"] = self._row(table.columns)
                stored["rows"] = list(map(self._row, table.rows))
            self._store(table, stored)
        return self._places[table]

    def _store(self, key: Hashable, value: object) -> int:
        self._places[key] = len(self.values)
        self.values.append(value)
        self.size += _size(value)
        return self._places[key]


def _size(value: object) -> int:
    """With its comma. Only text needs escapes, and msgspec measures the rest much faster."""
    return 1 + len(script_json(value) if isinstance(value, str) else msgspec.json.encode(value))


def _replies(record: Prediction) -> Sequence[str]:
    """All that the model wrote: a strategy may have called it several times."""
    if calls := [call["reply"] for call in record.get("calls", ()) if "reply" in call]:
        return calls
    return [record["raw"]] if "raw" in record else []
