"""Giving each row the shortest label that tells it from its neighbours."""

from collections.abc import Iterable, Mapping, Sequence

from tabqa_leaderboards.analysis.naming import grouped, model_of, traits
from tabqa_leaderboards.analysis.rows import ModelRow

Rows = Sequence[ModelRow]


def label_rows(boards: Sequence[Rows]) -> None:
    """Label the rows of all boards together, so that a model has one label on all of them."""
    placed = [(place, row) for place, rows in enumerate(boards) for row in rows]
    for same in grouped(placed, lambda pair: (pair[1].name, bool(pair[1].given_name))).values():
        rows = [row for _, row in same]
        if rows[0].given_name:
            # The user says that these are one model, even if each suite had its own options.
            by_board = grouped(same, lambda pair: pair[0]).values()
            telling = {key for each in by_board for key in _differing([row for _, row in each])}
        else:
            telling = _differing(rows) | {"training"}
        for alike in grouped(rows, lambda row: row.info.model).values():
            defaults = restated_defaults(alike)
            for row in alike:
                words = (word for key, word in row_traits(row, defaults).items() if key in telling)
                row.label = " ".join([row.name, *words])
    _add_fingerprints(boards)


def restated_defaults(rows: Rows) -> dict[str, str]:
    """The defaults that any run of these rows spelt out. They hold for all rows of that model."""
    runs = (run for row in rows for run in row.runs)
    return {name: text for run in runs for name, text in run.info.restated_defaults.items()}


def row_traits(row: ModelRow, defaults: Mapping[str, str] | None = None) -> dict[str, str]:
    """The words that the row's label could have after its name."""
    model = {"model": f"model={model_of(row.info)}"} if row.given_name else {}
    return model | traits(row.info, defaults)


def _differing(rows: Rows) -> set[str]:
    # A profile that is no trait, because it also chose the questions, is still the model's.
    each = [row_traits(row) | {"profile": row.info.profile or ""} for row in rows]
    keys = {key for words in each for key in words}
    return {key for key in keys if len({words.get(key) for words in each}) > 1}


def _add_fingerprints(boards: Sequence[Rows]) -> None:
    """For labels that two models still share: a plugin and its edit, or one on two servers."""

    def version(row: ModelRow) -> tuple[str, bool, str]:
        return row.label, row.reference, row.info.family_fingerprint

    shared = {version(row) for rows in boards for row in _sharing_a_label(rows)}
    for rows in boards:
        for row in rows:
            if version(row) in shared:
                row.label += f" #{row.info.family_fingerprint[:6]}"
        # One plugin with other modules or libraries is told apart by when it was run.
        for row in _sharing_a_label(rows):
            row.label += f" of {row.info.created[:19].replace('T', ' ')}"
        for row in _sharing_a_label(rows):  # within one second
            row.label += row.info.created[19:].removesuffix("+00:00")


def _sharing_a_label(rows: Iterable[ModelRow]) -> list[ModelRow]:
    alike = grouped(rows, lambda row: (row.label, row.reference)).values()
    return [row for same in alike if len(same) > 1 for row in same]
