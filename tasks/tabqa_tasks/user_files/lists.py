"""Cutting cells into the findings that they list."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from tabqa_bench import Cell
from tabqa_tasks.wording import quoted

_BRACKETS = frozenset("([{}])")
# Each pattern matches its separators, and the brackets inside which they do not count.
_BREAKS = re.compile(r"[][(){}]|[;；|•\n\r\x0b\u2028]")
_COMMAS = re.compile(r"[][(){}]|(?<!\d),|,(?!\d)|[，、]")
# As a bullet. In "-ve Romberg" and "-2 SD" it is a minus.
_TIGHT_DASH = re.compile(r"\s*[-–—]+(?![-–—\d]|ve\b)", re.IGNORECASE)
_ENCLOSED = re.compile(r"""\[(?!\s*['"{])[^][]*\]|\{(?!\s*['"])[^{}]*\}|\([^()]*\)""")
_PRINTED_LIST = re.compile(r"(?:array|c|set|frozenset)?[\[({].*[\])}]", re.DOTALL)
_STRING = re.compile(r"""(?<!\\)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
_AROUND_STRINGS = re.compile(
    r"(?:[][(){},\s]|array|c|set|frozenset|np\.str_|(?:np\.)?nan|NaN|None|null|<?NA>?)*"
)
_DTYPE = re.compile(r"dtype=[^)]{1,20}")
_QUALIFIERS = frozenset(
    {"high", "low", "low-grade", "mild", "moderate", "severe", "acute", "chronic", "recurrent"}
    | {"intermittent", "persistent", "progressive", "sudden", "episodic", "nocturnal", "dry", "wet"}
    | {"productive", "sharp", "dull", "left", "right", "bilateral", "unilateral", "generalized"}
)


class ListReader:
    """Reads the lists of one table by one set of rules. `spell` tidies an item, or drops it."""

    def __init__(self, spell: Callable[[str], str]) -> None:
        self.items = cache(self._items)
        """A cell's findings, not yet cut at commas: that depends on the other cells."""
        self.kept_commas: list[str] = []
        self.doubt = ""
        """Why the commas cannot be read, if they cannot."""
        self._spell = cache(spell)
        self._whole: set[str] = set()
        """Findings that the file sets apart so plainly that a comma in one is part of it."""
        self._between_breaks: set[str] = set()

    def comma_lists(
        self, lists: Iterable[Sequence[str]], one_to_a_cell: bool
    ) -> dict[str, list[str]]:
        """Decide which texts with a comma are lists: "fever, cough" is, "pain, severe" is not.

        `lists` holds each diagnosis's symptoms, and its signs, as `items` gave them.
        """
        uses: Counter[str] = Counter()
        beside_others: set[str] = set()
        for findings in map(set, lists):
            uses.update(findings)
            if len(findings) > 1:
                beside_others |= findings
        parts = {
            text: list(filter(None, map(self._spell, pieces)))
            for text in uses
            if not (text.isascii() and "," not in text)
            and text not in self._whole
            and len(pieces := split_at_commas(text)) > 1
        }
        qualified = {
            text
            for text, pieces in parts.items()
            if len(pieces) > 1 and _QUALIFIERS.issuperset(map(str.lower, pieces[1:]))
        }
        are_rare = 3 * sum(uses[text] for text in parts.keys() - qualified) < uses.total()
        for text, pieces in parts.items():
            is_known_list = all(piece in uses for piece in pieces)
            is_set_apart = one_to_a_cell or text in beside_others
            if text in qualified or (are_rare and is_set_apart and not is_known_list):
                self.kept_commas.append(text)
            elif text in self._between_breaks and not is_known_list and not self.doubt:
                self.doubt = (
                    f"{quoted(text)} could be one finding or several, because its cell has "
                    "another separator too. Use one separator, and brackets for a detail, "
                    "as in 'cough (barking)'."
                )
        for text in self.kept_commas:
            del parts[text]
        return parts

    def _items(self, cell: Cell) -> tuple[str, ...]:
        if (printed := _printed_list(cell)) is not None:
            findings = tuple(filter(None, map(self._spell, printed)))
            self._whole.update(findings)
            return findings
        text = str(cell).strip()
        texts = _split(text[1:-1] if _ENCLOSED.fullmatch(text) else text, _BREAKS)
        if _TIGHT_DASH.match(text) and all(_TIGHT_DASH.match(t) for t in texts if t.strip()):
            texts = [each.lstrip().lstrip("-–—") for each in texts]
        findings = tuple(filter(None, map(self._spell, texts)))
        if len(findings) > 1 and ",\n" not in text:  # which is a list of commas, on several lines
            self._between_breaks.update(findings)
        return findings


def split_at_commas(text: str) -> list[str]:
    """Cut at commas, except inside brackets or numbers."""
    return _split(text, _COMMAS)


def _printed_list(cell: Cell) -> Sequence[str] | None:
    """The items of a JSON list, or of a list, set or array as Python, numpy or R prints it."""
    if isinstance(cell, tuple):
        return cell
    if not _PRINTED_LIST.fullmatch(cell.strip()):
        return None
    text = _DTYPE.sub("", cell)
    if not _AROUND_STRINGS.fullmatch(_STRING.sub("", text)):
        return None
    try:
        return [ast.literal_eval(s) if "\\" in s else s[1:-1] for s in _STRING.findall(text)]
    except (ValueError, SyntaxError):
        return None


def _split(text: str, separators: re.Pattern[str]) -> list[str]:
    if _BRACKETS.isdisjoint(text):
        return separators.split(text)
    cuts: list[int] = []
    cuts_before_bracket: list[int] = []
    for found in separators.finditer(text):
        if found[0] in "([{":
            cuts_before_bracket.append(len(cuts))
        elif found[0] not in ")]}":
            cuts.append(found.start())
        elif cuts_before_bracket:  # so a bracket that is never closed protects nothing
            del cuts[cuts_before_bracket.pop() :]
    return [text[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, None], strict=True)]
