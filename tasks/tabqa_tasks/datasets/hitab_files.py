"""HiTab's table files, whose headings are trees, as grids with one header row."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby, product

import msgspec
from msgspec import Struct

from tabqa_bench import heading_path
from tabqa_tasks.datasets.copies import Copy

LOOSE_COMMIT = "469b5c7e32998b1eb2131ce2363778fadc207ac3"
"""This one has a file for each table, whose content we know. Later ones have only `ARCHIVE`."""
FOLDER, ARCHIVE = "data/tables/raw", "data/tables.zip"
Grid = list[list[str]]


class _Node(Struct):
    row_index: int
    column_index: int
    children: list["_Node"]


class _Region(Struct):
    first_row: int
    last_row: int
    first_column: int
    last_column: int


class _Table(Struct):
    title: str
    texts: Grid
    merged_regions: list[_Region]
    top_root: _Node
    left_root: _Node


def read_tables(copy: Copy, names: Iterable[str], group: str) -> Iterator[tuple[str, Grid, str]]:
    """Each table's name, grid and title."""
    paths = {f"{FOLDER}/{name}.json": name for name in names}

    @cache
    def decoded(path: str, text: str) -> _Table:
        return copy.decoded(text, _Table, path)

    def essence(path: str, text: str) -> bytes:
        # The archive may lay the same JSON out in another way.
        return msgspec.json.encode(decoded(path, text))

    if copy.is_local and not (copy.folder / FOLDER).is_dir() and (copy.folder / ARCHIVE).is_file():
        copy.check(texts := _unzipped(copy, paths), group, essence)
    else:
        texts = copy.texts(paths, group, LOOSE_COMMIT, essence)
    for path, text in texts.items():
        table = decoded(path, text)
        try:
            yield paths[path], _flattened(table), table.title
        except IndexError as error:
            raise copy.refusal(path, "a heading lies outside the table") from error


def _unzipped(copy: Copy, paths: Iterable[str]) -> dict[str, str]:
    from zipfile import BadZipFile, ZipFile

    try:
        with ZipFile(copy.folder / ARCHIVE) as archive:
            members = {f"data/tables/{'/'.join(n.split('/')[-2:])}": n for n in archive.namelist()}
            return {path: archive.read(members[path]).decode("utf-8-sig") for path in paths}
    except KeyError as error:
        raise copy.refusal(ARCHIVE, f"it lacks {error}") from error
    except (BadZipFile, UnicodeError) as error:
        raise copy.refusal(ARCHIVE, str(error)) from error


def _flattened(table: _Table) -> Grid:
    """Every row stays. Its first cell gains the headings above it, as in `women > 25 to 34`."""
    # The table's own count of header rows is nearly always one too many.
    depth = 1 + max((path[-1].row_index for path in _paths(table.top_root)), default=0)
    cells = _unmerged(table, depth)
    columns = zip(*cells[:depth], strict=False)
    header = [heading_path(level for level, _ in groupby(levels)) for levels in columns]
    above: dict[int, list[str]] = {}
    for *parents, node in _paths(table.left_root):
        row = cells[node.row_index]
        texts = ((cells[each.row_index][each.column_index], each) for each in parents)
        levels = [text for text, each in texts if text != row[each.column_index]]
        above.setdefault(node.row_index, levels)
    rows = enumerate(cells[depth:], depth)
    return [header, *([heading_path([*above.get(at, ()), row[0]]), *row[1:]] for at, row in rows)]


def _unmerged(table: _Table, depth: int) -> Grid:
    """A merged cell's text is in each of its places, unless it is a heading across the rows."""
    cells = [[text.strip() for text in row] for row in table.texts]
    for region in table.merged_regions:
        # Some regions reach beyond the header, or beyond the table.
        bottom = depth if region.first_row < depth else len(cells)
        rows = range(bottom)[region.first_row : region.last_row + 1]
        columns = range(len(cells[0]))[region.first_column : region.last_column + 1]
        if not (rows and columns):
            continue
        if rows[0] >= depth and sum(map(bool, table.texts[rows[0]])) == 1:
            columns = columns[:1]
        for row, column in product(rows, columns):
            cells[row][column] = cells[row][column] or cells[rows[0]][columns[0]]
    return cells


def _paths(node: _Node, parents: tuple[_Node, ...] = ()) -> Iterator[tuple[_Node, ...]]:
    for child in node.children:
        yield (*parents, child)
        yield from _paths(child, (*parents, child))
