"""Which changes to a table keep the answer of a question that somebody wrote freely.

The rule goes by words, and errs toward leaving a question out.
"""

import re
from functools import lru_cache

from tabqa_bench import Question, Table, TableChange, cell_text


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
_CAPTION_OF_ROWS = _any_of(r"rows? blocks? above below top bottom upper")
_LEANING_START = re.compile(r"$|(?:\[\w+\] )*(?:(?:sub-?)?totals?\b|[-+–] ?[^\W\d]|w/)", re.I)


def changes_that_keep(question: Question, table: Table) -> tuple[TableChange, ...]:
    """Never `added_rows`, since nothing says that another row would not fit the question too."""
    text = question.text
    kept: list[TableChange] = []
    has_lists = any(not isinstance(cell, str) for row in table.rows[:1] for cell in row)
    if has_lists and not _PLACE.search(text):
        kept.append("list_order")
    has_own_headings = len(set(table.columns)) == len(table.columns) and all(table.columns[1:])
    # Where the header is not whole, the first rows often hold the rest of it.
    if has_own_headings and _rows_stand_alone(table) and not _PLACE.search(text):
        kept.append("row_order")
        if not _LINES.search(text):
            kept.append("empty_rows")
    if has_own_headings and not _SIDE.search(text):
        kept.append("column_order")
    if not any(words.search(text) for words in (_SIDE, _LINES, _UP_OR_DOWN)):
        kept.append("transposition")
    return tuple(kept)


@lru_cache(maxsize=1 << 12)
def _rows_stand_alone(table: Table) -> bool:
    """Whether no row is a heading or a total of others, or carries on from the one above."""
    if _CAPTION_OF_ROWS.search(table.caption):
        return False
    for row in table.rows if len(table.columns) > 1 else ():
        texts = ["" if cell == "[EMPTY]" else cell_text(cell) for cell in row]  # SciTab's blank
        if len(set(filter(None, texts))) <= 1 or _LEANING_START.match(texts[0]):
            return False
    return True
