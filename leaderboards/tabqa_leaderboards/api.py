"""`leaderboard` and `compare` for Python programs and notebooks.

Importing the package does no work, so the analysis is imported only when it is called for.
"""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tabqa_bench import CONTROL, Run, UsageError, say

if TYPE_CHECKING:
    from tabqa_leaderboards.analysis.sheets import Report
    from tabqa_leaderboards.analysis.statistics import Difference

Folder = str | PathLike[str]
Values = str | int | Iterable[str | int]
"""One value of an option, or several."""


class Rows(list[dict[str, Any]]):
    """A list of flat dicts, as `pandas.DataFrame` takes it, that shows as a table."""

    def __init__(self, report: "Report") -> None:
        from tabqa_leaderboards.render.formats import flat_rows

        super().__init__(flat_rows(report.sheets))
        self._report = report
        self.notes = [*(note for sheet in report.sheets for note in sheet.notes), *report.notes]

    def __repr__(self) -> str:
        from tabqa_leaderboards.render.terminal import report_text

        return report_text(self._report)

    def _repr_html_(self) -> str:
        from tabqa_leaderboards.render.notebook import as_fragment

        return as_fragment(self._report)


class Comparison(Rows):
    """A row for the whole, then for each suite, group or task. The attributes are the first's."""

    def __init__(self, report: "Report", test: "Difference") -> None:
        super().__init__(report)
        self.difference, self.low, self.high = test.value, test.low, test.high
        self.p_value = test.p_value
        self.verdict = test.verdict
        """Of B: `better`, `worse` or `undecided`."""


def leaderboard(
    *runs: Folder | Run | Iterable[Folder | Run],
    by: str = "model",
    model: Values = (),
    suite: Values = (),
    split: Values = (),
    profile: Values = (),
    metric: Values = (),
    columns: Values = (),
    reference: bool = True,
) -> Rows:
    """Rank runs, or folders of runs (default: `results`). The options are the command's."""
    from tabqa_leaderboards.analysis import lookup, sources, views

    given = [one for each in runs for one in _several(each)]
    if runs and not given:
        raise UsageError("There are no runs to rank: the list is empty.")
    found = [one if isinstance(one, Run) else Path(one) for one in given]
    boards = sources.gather(found, reference, _only(suite, split, profile), say)
    boards = lookup.keep_models(boards, _texts(model))
    return Rows(views.leaderboard(boards, by, _texts(metric), None, _texts(columns)))


def compare(
    a: Folder | Run | Iterable[Run],
    b: Folder | Run | Iterable[Run],
    *,
    perturb: str = CONTROL,
    suite: Values = (),
    split: Values = (),
    profile: Values = (),
    seed: int | Iterable[int] = (),
    results: Folder | Iterable[Folder] = (),
) -> Comparison:
    """Test B minus A. Each is a printed name, a run's folder, a run, or one model's runs."""
    from tabqa_leaderboards.analysis import comparison, lookup
    from tabqa_leaderboards.analysis.sheets import Report

    folders = [Path(folder) for folder in _several(results)]
    finder = lookup.Finder(folders, _only(suite, split, profile), _several(seed))
    these, those = (str(x) if isinstance(x, str | PathLike) else _several(x) for x in (a, b))
    report, test = comparison.compare(finder, these, those, perturb, listed=0)
    return Comparison(Report(report.sheets[:1], report.notes), test)


def _several(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | int | PathLike | Run) else list(given)


def _texts(given: Values) -> list[str]:
    return [str(value) for value in _several(given)]


def _only(suite: Values, split: Values, profile: Values) -> dict[str, Sequence[str]]:
    return {"suite": _texts(suite), "split": _texts(split), "profile": _texts(profile)}
