"""Putting a user's tables into a corpus, with no table on both sides of training and test."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tabqa_bench import Corpus, Diagnosis, Sources, Table, UsageError, cell_text, normalize
from tabqa_tasks.user_files.cells import folded
from tabqa_tasks.user_files.grids import Options
from tabqa_tasks.user_files.headings import FINDING_ROLES, role_of
from tabqa_tasks.user_files.user_tables import UserTables, read_user_tables
from tabqa_tasks.wording import counted, named, quoted

RowKey = tuple[str, frozenset[str]]


def merged_corpus(corpus: Corpus, sources: Sources) -> Corpus:
    """The corpus with the user's test tables, training tables or both."""
    options, paths = Options(sources), (sources.tables, sources.train_tables)
    test, train = (read_user_tables(path, options) if path else None for path in paths)
    options.refuse_unused()
    notes = [*corpus.notes, *(test.notes if test else ()), *(train.notes if train else ())]
    if test:
        notes += _shared(test, corpus.train, "the bundled training tables")
        corpus = replace(corpus, test=_prefixed("user", test))
    if train:
        if test:
            notes += _shared(test, train.tables, str(train.path), train.is_grouped)
        else:
            notes += _shared(train, corpus.test, "the bundled test tables")
        notes += _shared(train, corpus.dev, "the bundled development tables")
        corpus = replace(corpus, train={**corpus.train, **_prefixed("user-train", train)})
    return replace(corpus, notes=tuple(notes))


def refuse_copies(train: Mapping[str, Table], tested: Mapping[str, Table]) -> None:
    """Refuse a table of another suite that has a training table's rows, in any spelling."""
    index = RowIndex(train.values())
    for name, table in tested.items():
        roles = list(map(role_of, table.columns))
        listing = [at for at, role in enumerate(roles) if role in FINDING_ROLES]
        if "diagnosis" in roles:
            texts = (list(map(cell_text, row)) for row in table.rows)
            name_at = roles.index("diagnosis")
            if index.leaked(
                [Diagnosis(t[name_at], tuple(t[at] for at in listing), ()) for t in texts]
            ):
                raise UsageError(f"{quoted(name)} is one of the training tables, whole or in part.")


class RowIndex:
    """The rows of the tables on one side of training and test, whatever their spelling."""

    def __init__(self, tables: Iterable[Table]) -> None:
        self._sizes: list[int] = []
        self._tables_with: dict[RowKey, list[int]] = defaultdict(list)
        for table in tables:
            rows = set(map(_key, table.diagnoses)) if table.has_diagnoses else set()
            for row in rows:
                self._tables_with[row].append(len(self._sizes))
            self._sizes.append(len(rows))
        self._names = {name for name, _ in self._tables_with}

    def namesakes(self, rows: Iterable[Diagnosis]) -> list[Diagnosis]:
        """Those of the rows whose diagnosis is on this side too."""
        return [row for row in rows if normalize(row.name) in self._names]

    def leaked(self, rows: Sequence[Diagnosis], is_scattered: bool = False) -> list[str]:
        """The shared diagnoses, if `rows` are all in one table here or hold all of one.

        Grouping scatters a table's rows, so there it is enough that they are all on this side.
        """
        shared = [
            (key, row.name)
            for row in self.namesakes(rows)
            if (key := _key(row)) in self._tables_with
        ]
        names = dict(shared)
        counts = Counter(table for key in names for table in self._tables_with[key])
        is_all_here = len(shared) == len(rows)
        if is_all_here and (is_scattered or len(names) in counts.values()):
            return list(names.values())
        for table, count in counts.items():
            if count == self._sizes[table]:
                return [name for key, name in names.items() if table in self._tables_with[key]]
        return []


def _key(row: Diagnosis) -> RowKey:
    """By words, so that it does not matter how the findings are divided."""
    return normalize(row.name), frozenset(re.findall(r"\w+", folded(row.symptoms + row.signs)))


def _prefixed(prefix: str, user: UserTables) -> dict[str, Table]:
    return {f"{prefix}:{label}": table for label, table in user.tables.items()}


def _shared(
    user: UserTables, others: Mapping[str, Table], where: str, others_are_grouped: bool = False
) -> list[str]:
    """Refuse a table that is on the other side too, and return a note on single rows that are."""
    index = RowIndex(others.values())
    groups = [table.diagnoses for table in user.tables.values()]
    all_rows = tuple(row for rows in groups for row in rows)
    for rows in [*groups, all_rows] if user.is_grouped else groups:
        if names := index.leaked(rows, user.is_grouped or others_are_grouped):
            raise UsageError(
                f"The table of {named(names)} is in both {user.path} and {where}, alone or with "
                "more rows. A model must not be tested on a table that it trained on: "
                "remove it from one."
            )
    shared = dict.fromkeys(row.name for row in index.namesakes(all_rows))
    if not shared:
        return []
    count = counted(len(shared), "diagnosis is", "diagnoses are")
    return [f"{user.path.name}: {count} also in {where}, in other tables: {named(shared)}."]
