"""Reports as LaTeX tables, which need the booktabs package and no other."""

import re
import unicodedata
from collections.abc import Iterator

from tabqa_bench import printable
from tabqa_leaderboards.analysis.sheets import Report, Sheet, SheetCell
from tabqa_leaderboards.render.layout import NARROWEST_NAME, Part, parts

# About as many characters and lines as fit a page of an `article` in footnote size, with notes.
WIDTH = 82
HEIGHT = 44

_COMMANDS = (
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After a line break, LaTeX would take these for its arguments.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "†": r"$^\dagger$",
        "±": r"$\pm$",
    }
)
# What pdfLaTeX can set in its default font encoding, beyond ASCII.
_ACCENTED = re.compile("[A-Za-z][\u0300-\u0303\u0308]|[cC]\u0327|[aA]\u030a|[cszrCSZR]\u030c")
_LETTERS = frozenset("ßæÆøØœŒłŁ‘’“”–—…°×µ")


def as_latex(report: Report) -> str:
    lines = [r"% Needs \usepackage{booktabs}"]
    for sheet in report.sheets:
        floats: list[list[str]] = [[]]
        for part in parts(sheet, WIDTH):
            for tabular in _tabulars(sheet, part):
                if floats[-1] and len(floats[-1]) + len(tabular) > HEIGHT:
                    floats.append([])
                floats[-1] += tabular
        notes = " ".join(map(escape, [*sheet.notes, *report.notes])).replace("dagger$ ", "dagger$~")
        floats[-1].append(rf"\parbox{{\linewidth}}{{\raggedright {notes}}}")
        for number, body in enumerate(floats):
            title = escape(f"{sheet.title} (continued)" if number else sheet.title)
            lines += [r"\begin{table}[htbp]", r"\centering", rf"\caption{{{title}}}\smallskip"]
            lines += [r"\footnotesize\setlength{\tabcolsep}{3.5pt}", *body, r"\end{table}"]
    return "\n".join(lines) + "\n"


def escape(text: str) -> str:
    """Text that pdfLaTeX sets as it is written, with code points for what its fonts lack."""
    escaped = "".join(map(_character, unicodedata.normalize("NFC", printable(text))))
    # Two hyphens would merge into a dash.
    return re.sub("-(?=-)", "-{}", escaped).replace("–", "--")


def _character(character: str) -> str:
    if character in _COMMANDS:
        return _COMMANDS[character]
    accented = character < "ƀ" and _ACCENTED.fullmatch(unicodedata.normalize("NFD", character))
    if character.isascii() or accented or character in _LETTERS:
        return character
    return f"{{[}}U+{ord(character):04X}{{]}}"


def _tabulars(sheet: Sheet, part: Part) -> Iterator[list[str]]:
    """The part's lines, in as many pieces as it takes for none to run off the page."""
    kinds = "".join(
        rf"p{{{width / 2}em}}" if column.names and width >= NARROWEST_NAME else "l"
        for column, width in zip(part.columns, part.widths, strict=True)
    )
    head = [rf"\begin{{tabular}}{{{kinds}}}", r"\toprule"]
    head += [*_row([column.heading for column in part.columns], stacked=True), r"\midrule"]
    foot = [r"\bottomrule", r"\end{tabular}\par\medskip"]
    body: list[str] = []
    for place, cells in part.rows.items():
        if len(head) + len(body) >= HEIGHT:
            yield head + body + foot
            body = []
        if body and place in sheet.breaks:
            body.append(r"\midrule")
        body += _row(cells, part.stacked)
    yield head + body + foot


def _row(cells: list[SheetCell], stacked: bool) -> list[str]:
    lines = [[_text(cell) + ("" if stacked else escape(cell.aside)) for cell in cells]]
    if stacked and any(cell.detail for cell in cells):
        lines.append([cell.detail and rf"{{\scriptsize {escape(cell.detail)}}}" for cell in cells])
    return [" & ".join(line) + r" \\" for line in lines]


def _text(cell: SheetCell) -> str:
    text = escape(cell.text)
    if cell.number is not None:
        text = re.sub("^-", "$-$", text)
    elif len(cell.text) > NARROWEST_NAME:
        # It may be folded, so it is set ragged and may break inside a path or an option.
        text = r"\rightskip0pt plus1fil " + re.sub(r"/|=|\\_", r"\g<0>\\allowbreak{}", text)
    return (rf"\textbf{{{text}}}" if cell.bold else text) + escape(cell.mark)
