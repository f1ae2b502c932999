"""Putting a user's tables into a corpus, with no table on both sides of training and test."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from tabqa_bench import Corpus, Sources, Table, UsageError, cell_text, normalize
from tabqa_tasks.user_files.cells import folded
from tabqa_tasks.user_files.grids import Options
from tabqa_tasks.user_files.headings import FINDING_ROLES, role_of
from tabqa_tasks.user_files.user_tables import UserTables
from tabqa_tasks.wording import counted, named

Tables = Mapping[str, Table]
Rows = dict[tuple[str, frozenset[str]], str]  # names, by what a row is in any spelling


def with_user_tables(corpus: Corpus, sources: Sources) -> Corpus:
    """Test on `--tables` in place of the corpus's own, and train on `--train-tables` as well."""
    options, paths = Options(sources), (sources.tables, sources.train_tables)
    if sources.columns and not any(paths):
        raise UsageError("--column describes a file: give --tables too.")
    test, train = (UserTables(path, options) if path else None for path in paths)
    notes = [*corpus.notes, *(test.notes if test else ()), *(train.notes if train else ())]
    if test:
        notes += _shared(test, corpus.train, "the bundled training tables")
        corpus = replace(corpus, test={f"user:{n}": table for n, table in test.tables.items()})
    if train:
        if test:
            notes += _shared(test, train.tables, str(train.path), train.is_grouped)
        else:
            notes += _shared(train, corpus.test, "the bundled test tables")
        notes += _shared(train, corpus.dev, "the bundled development tables")
        added = {f"user-train:{name}": table for name, table in train.tables.items()}
        corpus = replace(corpus, train={**corpus.train, **added})
    return replace(corpus, notes=tuple(notes), unused_options=options.unused())


def refuse_copies(train: Tables, tested: Tables) -> None:
    """Refuse a table of another suite that has a training table's rows, in any spelling."""
    own, theirs = list(map(_rows, tested.values())), list(map(_rows, train.values()))
    _refuse_leaks(own, theirs, "the tested and the training tables", is_grouped=False)


def _shared(user: UserTables, others: Tables, where: str, is_grouped: bool = False) -> list[str]:
    """Refuse a table that is on the other side too, and return a note on single rows that are."""
    own, theirs = list(map(_rows, user.tables.values())), list(map(_rows, others.values()))
    whole = {row: name for rows in own for row, name in rows.items()}
    tables = [*own, whole] if user.is_grouped else own
    _refuse_leaks(tables, theirs, f"{user.path} and {where}", user.is_grouped or is_grouped)
    their_names = {name for rows in theirs for name, _ in rows}
    names = {name: None for (key, _), name in whole.items() if key in their_names}
    count = counted(len(names), "diagnosis is", "diagnoses are")
    note = f"{user.path.name}: {count} also in {where}, in other tables: {named(names)}."
    return [note] if names else []


def _refuse_leaks(tables: list[Rows], others: list[Rows], where: str, is_grouped: bool) -> None:
    """Grouping scatters a table's rows, so there it is enough that all are on the other side."""
    holders = defaultdict(list)
    for other in others:
        for row in other:
            holders[row].append(other.keys())
    for rows in filter(None, tables):
        near = (other for row in rows for other in holders.get(row, ()))
        is_copy = any(rows.keys() <= other or other <= rows.keys() for other in near)
        if is_copy or (is_grouped and rows.keys() <= holders.keys()):
            names = named([name for row, name in rows.items() if row in holders])
            cause = f"The table of {names} is in both {where}, alone or with more rows."
            raise UsageError(f"{cause} A model must not be tested on a table that it trained on.")


def _rows(table: Table) -> Rows:
    roles, rows = list(map(role_of, table.columns)), {}
    for row in table.rows if "diagnosis" in roles else ():
        name = cell_text(row[roles.index("diagnosis")])
        cells = (folded(row[at]) for at, role in enumerate(roles) if role in FINDING_ROLES)
        rows[normalize(name), frozenset(re.findall(r"\w+", " ".join(cells)))] = name
    return rows
