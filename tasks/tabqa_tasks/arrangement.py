"""Which changes to a table keep the answer of a question that somebody wrote freely.

The rule goes by words, and errs toward leaving a question out.
"""

import re

from tabqa_bench import Question, Table, TableChange


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split())})\b", re.IGNORECASE)


_PLACE = _any_of(
    r"first last final second third fourth fifth sixth seventh eighth ninth tenth "
    r"\d+(?:st|nd|rd|th) "
    r"next previous\w* prior preced\w+ follow\w* succe(?:ed\w*|ssors?|ssive\w*) predecessors? "
    r"subsequent\w* before after\w* above below beneath under\w* ahead behind top\w* bottom\w* "
    r"between middle beside adjacent consecutive\w* straight streaks? running rows? order\w* "
    r"sequen\w+ begin\w* began start\w* end\w* open\w* initial\w* earl\w+ lat(?:er|est|ter) "
    r"recent\w* until since"
)
_SIDE = _any_of(r"columns? left\w* right(?:most|-hand)? fields? headings? headers?")
_LINES = _any_of(r"rows? lines? entry entries blanks? empty missing")
_UP_OR_DOWN = _any_of(r"above below beneath under\w* top\w* bottom\w*")


def changes_that_keep(question: Question, table: Table) -> tuple[TableChange, ...]:
    """Never `added_rows`, since nothing says that another row would not fit the question too."""
    text = question.text
    kept: list[TableChange] = ["list_order"] if not _PLACE.search(text) else []
    has_own_headings = len(set(table.columns)) == len(table.columns) and all(table.columns[1:])
    # Where the header is not whole, the first rows often hold the rest of it.
    has_second_header = not has_own_headings or any(not row[0] for row in table.rows[:1] if row)
    has_sections = len(table.columns) > 1 and any(map(_is_section, table.rows))
    if not (_PLACE.search(text) or has_sections or has_second_header):
        kept.append("row_order")
        if not _LINES.search(text):
            kept.append("empty_rows")
    if has_own_headings and not _SIDE.search(text):
        kept.append("column_order")
    if not any(words.search(text) for words in (_SIDE, _LINES, _UP_OR_DOWN)):
        kept.append("transposition")
    return tuple(kept)


def _is_section(row: tuple[object, ...]) -> bool:
    """A heading or a total among the rows, which speaks of the rows beside it."""
    first = next((str(cell) for cell in row if cell), "")
    return len(set(filter(None, row))) <= 1 or bool(re.match(r"(sub-?)?totals?\b", first, re.I))
