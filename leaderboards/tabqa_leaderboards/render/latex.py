"""Reports as LaTeX tables, which need booktabs, and graphicx only if one has to be shrunk."""

import re
import unicodedata
from collections.abc import Iterator

from tabqa_bench import printable
from tabqa_leaderboards.analysis.sheets import Report, Sheet, SheetCell
from tabqa_leaderboards.render.layout import (
    NARROWEST_NAME,
    Part,
    fitted,
    one_part,
    parts,
    span,
    unfolded_parts,
    width_of,
)

# About as many characters and lines as fit a page of an `article` in footnote size.
WIDTH = 78
HEIGHT = 54
WIDEST = 95
"""Even of narrow characters, no more fit a line. A wider table shrinks at least in proportion."""
_SHRINK = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
# Without \relax, TeX would read the "Ll" of "Llama" as the end of the unit "filll".
_RAGGED = r"\rightskip0pt plus1fil\relax "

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
    report, packages, lines = fitted(report, WIDTH), "booktabs", []
    for sheet in report.sheets:
        floats: list[list[str]] = [[]]
        paragraphs = [*sheet.notes, " ".join(report.notes)]
        notes = r"\par ".join(map(escape, paragraphs)).replace("dagger$ ", "dagger$~")
        # The caption's letters and lines are larger than the table's.
        around = (len(notes) + 2 * len(sheet.title)) // WIDTH + len(sheet.notes)
        height = max(HEIGHT - around, HEIGHT // 4)
        for part in _parts(sheet):
            is_shrunk = sheet.whole and span(part.widths) > WIDTH
            if is_shrunk:
                packages, height = (
                    "booktabs,graphicx",
                    max(height, height * span(part.widths) // WIDEST),
                )
            for tabular in _tabulars(sheet, part, height):
                if is_shrunk:
                    tabular[0] = rf"{_SHRINK}{{{tabular[0]}"
                    tabular[-1] += "}"
                tabular[-1] += r"\par\medskip"
                if floats[-1] and len(floats[-1]) + len(tabular) > height:
                    floats.append([])
                floats[-1] += tabular
        floats[-1].append(rf"\parbox{{\linewidth}}{{\raggedright {notes}}}")
        for number, body in enumerate(floats):
            title = escape(f"{sheet.title} (continued)" if number else sheet.title)
            lines += [r"\begin{table}[htbp]", r"\centering", rf"\caption{{{title}}}\smallskip"]
            lines += [r"\footnotesize\setlength{\tabcolsep}{3.5pt}", *body, r"\end{table}"]
    return "\n".join([rf"% Needs \usepackage{{{packages}}}", *lines]) + "\n"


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


def _parts(sheet: Sheet) -> list[Part]:
    if not sheet.whole:
        return parts(sheet, WIDTH)
    # LaTeX would let a piece of a name that it cannot break run into the next column.
    names = (printable(row["model"].text) for row in sheet.rows if "model" in row)
    pieces = (len(piece) + 1 for name in names for piece in re.split("[ /=:_-]", name))
    folded = one_part(sheet, sheet.columns, WIDTH, max(NARROWEST_NAME, *pieces, 0))
    # One that has to be shrunk anyway keeps each row on one line, so that more of them fit.
    return [folded] if span(folded.widths) <= WIDTH else unfolded_parts(sheet, WIDTH)


def _tabulars(sheet: Sheet, part: Part, height: int) -> Iterator[list[str]]:
    """The part's lines, in as many pieces as it takes for none to run off the page."""
    kinds = "".join(
        rf"p{{{width / 2}em}}" if _is_folded(part, at) else "l"
        for at, width in enumerate(part.widths)
    )
    head = [rf"\begin{{tabular}}{{{kinds}}}", r"\toprule"]
    head += [*_row([column.heading for column in part.columns], stacked=True), r"\midrule"]
    foot = [r"\bottomrule", r"\end{tabular}"]
    body: list[str] = []
    for place, cells in part.rows.items():
        if len(head) + len(body) >= height:
            yield head + body + foot
            body = []
        if body and place in sheet.breaks:
            body.append(r"\midrule")
        body += _row(cells, part.stacked)
    yield head + body + foot


def _is_folded(part: Part, at: int) -> bool:
    cells = [part.columns[at].heading, *(row[at] for row in part.rows.values())]
    return any(width_of(cell, stacked=True) > part.widths[at] for cell in cells)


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
        text = _RAGGED + re.sub(r"[/=:]|\\_", r"\g<0>\\allowbreak{}", text)
    return (rf"\textbf{{{text}}}" if cell.bold else text) + escape(cell.mark)
