"""Cutting a cell into the findings that it lists. Other cells can only get it refused."""

import ast
import re
from functools import cache

from tabqa_bench import Cell, UsageError
from tabqa_tasks.user_files.cells import folded, mark, plain
from tabqa_tasks.user_files.grids import Options
from tabqa_tasks.wording import quoted

_BULLETS = "•●◦▪■‣\uf0b7"  # the last is Word's
_BREAKS = f";|\n\r\x0b\u2028{_BULLETS}"
_COMMAS = ",、"
_PLACEHOLDERS = frozenset(
    {"", "-", "–", "—", "?", "0", "no", "none", "(none)", "nil", "null", "nan", "na", "n/a", "#n/a"}
    | {"n.a", "unknown", "not applicable"}
)
_LIST_MARKER = re.compile(r"^(?:[-–—]+(?: |$)|·+ ?|\* |\d{1,2}[.)] |and )", re.IGNORECASE)
_ITEM_NUMBER = re.compile(r"\s\d{1,2}[.)] ")
# As a bullet. In "-ve Romberg" and "-2 SD" it is a minus.
_TIGHT_DASH = re.compile(r"\s*[-–—]+(?![-–—\d]|ve\b)", re.IGNORECASE)
_ENCLOSED = re.compile(r"""\[(?!\s*['"{])[^][]*\]|\{(?!\s*['"])[^{}]*\}|\([^()]*\)""")
_STRING = re.compile(r"""(?<!\\)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
_AROUND_STRINGS = re.compile(
    r"(?:array|c|set|frozenset)?[\[({]"
    r"(?:[][(){},\s]|np\.str_|(?:np\.)?nan|NaN|None|null|<?NA>?|dtype=(?:object)?)*[\])}]"
)
# What follows a comma in a sentence or in a qualified finding, and is no finding by itself.
_NO_ITEM = re.compile(
    r"(?:and|or|but|such as|including|especially|usually|often|sometimes|which|with|e\.g)\b.*"
    r"|high|low|low-grade|mild|moderate|severe|acute|chronic|recurrent|intermittent|persistent"
    r"|progressive|sudden|episodic|nocturnal|dry|wet|productive|sharp|dull|left|right|bilateral"
    r"|unilateral|generalized",
    re.IGNORECASE,
)
# A formula's error, a list that was cut short when it was printed, an object, or an HTML tag.
CODE = re.compile(r"""^#[a-z/0]+[?!]$|^[\[{]\s*['"{]|</?[a-z]+(?: \w+=[^<>]*)?/?>""", re.I)
_WEIGHT = re.compile(r"\s*(?:[(\[][\d.,% ]+[)\]]|[:=] ?[\d.]+ ?%?| 0\.\d+)$")
SETTLE_COMMAS = "Say what divides findings: --separator ',', --separator ';' or --separator none."


class ListReader:
    """Reads the lists of one grid."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self.items = cache(self._items)
        self._by_unweighted: dict[str, str] = {}
        self.first_cut_at: dict[str, str] = {}  # the first cell cut at "commas", and at "breaks"

    def _items(self, cell: Cell) -> tuple[str, ...]:
        listed = cell if isinstance(cell, tuple) else printed_list(cell)
        texts = self._cut(str(cell)) if listed is None else listed
        return tuple(filter(None, map(self._finding, texts)))

    def _cut(self, cell: str) -> list[str]:
        text = re.sub(r"(?i)<br ?/?>", "\n", plain(cell)).strip()
        text = text[1:-1] if _ENCLOSED.fullmatch(text) else text
        if separator := self._options.use("separator"):
            return [text] if separator == "none" else split(text, separator.replace("\\n", "\n"))
        text = re.sub(r",\s+", ", ", text)  # a list of commas may run over several lines
        text = text.replace(" · ", "\n")  # without the spaces, the dot may be part of a unit
        if text.startswith(("1. ", "1) ")):
            text = _ITEM_NUMBER.sub("\n", text)
        self._refuse_doubtful_commas(text, cell)
        pieces = split(text, _BREAKS + _COMMAS)
        if all(_TIGHT_DASH.match(piece) for piece in pieces if piece.strip()):
            return [piece.lstrip().lstrip("-–—") for piece in pieces]
        return pieces

    def _refuse_doubtful_commas(self, text: str, cell: str) -> None:
        at_breaks, at_commas = split(text, _BREAKS), split(text, _COMMAS)
        for kind, pieces in (("breaks", at_breaks), ("commas", at_commas)):
            if sum(bool(piece.strip()) for piece in pieces) > 1:
                self.first_cut_at.setdefault(kind, cell)
        if len(self.first_cut_at) > 1:
            cells = " and ".join(map(quoted, dict.fromkeys(self.first_cut_at.values())))
            raise UsageError(f"commas and another separator are mixed, in {cells}. {SETTLE_COMMAS}")
        for piece in at_commas[1:]:
            if _NO_ITEM.fullmatch(piece.strip(" .")):
                cause = f"the comma before {quoted(piece.strip())} may be part of a finding."
                raise UsageError(f"{cause} {SETTLE_COMMAS}")

    def _finding(self, text: str) -> str:
        """Without its list marker and quotes, or nothing for a placeholder such as "none"."""
        text = _LIST_MARKER.sub("", folded(text)).strip(" ,").removesuffix(".")
        if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
            text = text[1:-1].strip()
        if text in _PLACEHOLDERS:
            return ""
        if CODE.search(text) or mark(text) is not None:
            raise UsageError(f"{quoted(text)} is not a finding. Change it, or use --column ignore.")
        return self._with_weight_settled(text)

    def _with_weight_settled(self, text: str) -> str:
        """In "fever (0.61)" the number is a weight, but in "GCS: 8" it is part of the finding."""
        name = _WEIGHT.sub("", text)
        if name != text:
            choice = self._options.use("finding_weights")
            if choice == "keep":
                return text
            if choice == "drop":
                is_zero = not re.search("[1-9]", text.removeprefix(name))
                return "" if is_zero else name
        other = self._by_unweighted.setdefault(name, text)
        if other != text:
            raise UsageError(
                f"{quoted(text)} and {quoted(other)} may be one finding with two weights. "
                "Give --finding-weights drop if they are, or --finding-weights keep if they differ."
            )
        return text


def printed_list(text: str) -> list[str] | None:
    """The items of a list of texts, as JSON, Python, numpy or R prints it."""
    text = re.sub(r"dtype='[^']*'", "", text.strip())
    if not _AROUND_STRINGS.fullmatch(_STRING.sub("", text)):
        return None
    try:
        return [ast.literal_eval(s) if "\\" in s else s[1:-1] for s in _STRING.findall(text)]
    except (ValueError, SyntaxError):
        return None


def split(text: str, separators: str) -> list[str]:
    """Cut at any of these characters, but not inside brackets, double quotes or a number."""
    cuts: list[int] = []
    cuts_before_bracket: list[int] = []
    quotation, inside_number = r'(?<!\w)"[^"]*"', r"\d,(?=\d)"  # in 2" the mark is for inches
    bracket_or_separator = f"[{re.escape('()[]{}' + separators)}]"
    for found in re.finditer(f"{quotation}|{inside_number}|{bracket_or_separator}", text):
        if found[0] in ("(", "[", "{"):
            cuts_before_bracket.append(len(cuts))
        elif found[0] in (")", "]", "}"):
            if cuts_before_bracket:  # so a bracket that is never closed protects nothing
                del cuts[cuts_before_bracket.pop() :]
        elif len(found[0]) == 1:
            cuts.append(found.start())
    return [text[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, None], strict=True)]
