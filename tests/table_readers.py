"""Reading each table format back, with other people's parsers where there are any."""

import ast
import csv
import io
import json
import re
from html.parser import HTMLParser

from markdown_it import MarkdownIt


class _Cells(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.grid, self.inside = [], False
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        if tag == "tr":
            self.grid.append([])
        elif tag in ("td", "th"):
            self.grid[-1].append("")
            self.inside = True
        elif tag == "br":
            self.handle_data("\n")

    def handle_endtag(self, tag):
        self.inside = False

    def handle_data(self, data):
        if self.inside:
            self.grid[-1][-1] += data


_MARKDOWN = MarkdownIt("zero").enable(["table", "escape"])
_LATEX = {
    "textbackslash{}": "\\",
    "textasciitilde{}": "~",
    "textasciicircum{}": "^",
    "newline{}": "\n",
}


def _markdown(text, columns):
    """As GitHub's tables are cut into cells, with escapes and line breaks but no emphasis."""
    grid = []
    for token in _MARKDOWN.parse(text):
        if token.type == "tr_open":
            grid.append([])
        elif token.type == "inline":
            broken = re.sub(r"(\\.)|<br>", lambda hit: hit[1] or "\0", token.content)
            grid[-1].append(re.sub(r"\\([!-/:-@[-`{-~])", r"\1", broken).replace("\0", "\n"))
    return grid


def _latex(text, columns):
    _, header, _, *rows, _ = text.split("\n")
    signs = "|".join(map(re.escape, _LATEX))

    def plain(cell):
        return re.sub(rf"\\({signs}|[&%$#_{{}}])", lambda hit: _LATEX.get(hit[1], hit[1]), cell)

    lines = (line.removeprefix("{}").removesuffix(" \\\\") for line in (header, *rows))
    return [list(map(plain, line.split(" & "))) for line in lines]


def _dataframe(text, columns):
    call = ast.parse(text, mode="eval").body
    return [ast.literal_eval(call.keywords[0].value), *ast.literal_eval(call.args[0])]


def _json(text, columns):
    """A repeated heading has a number."""
    rows = json.loads(text)
    assert all(key.startswith(name) for key, name in zip(rows[0], columns, strict=True))
    return [list(columns), *(list(row.values()) for row in rows)]


def _sentences(text, columns):
    """They have no escapes, so the reader must know the headings."""
    row = re.compile(",".join(f" {re.escape(name)} is (.*?)" for name in columns), re.DOTALL)
    parts = re.split(r"(?:^|; )Row \d+ is:", text)[1:]
    return [list(columns), *(list(row.fullmatch(part).groups()) for part in parts)]


READERS = {
    "markdown": _markdown,
    "csv": lambda text, _: list(csv.reader(io.StringIO(text, newline=""))),
    "json": _json,
    "html": lambda text, _: _Cells(text).grid,
    "latex": _latex,
    "dataframe": _dataframe,
    "paper": _sentences,
}


def grid_of(table):
    return [list(table.columns), *map(list, table.rows)]
