"""Every knob that makes a level easy or hard."""

from typing import NamedTuple


class ConditionShape(NamedTuple):
    """How many findings a condition names, and how many rows may fit it."""

    criteria: int
    widths: tuple[int, ...]
    """For each group of a criterion, its findings. A row needs one from every group."""
    absent: int
    """The findings that each criterion forbids."""
    fitting: range
    excluded: int = 0
    """The findings that rule a row out, whichever criterion it meets."""
    exceptions: int = 0
    """The findings that let such a row back in."""


class WorkupShape(NamedTuple):
    """The size of a question about which finding to check next."""

    candidates: int
    pending: int
    """The findings that are being checked already."""
    rivals: int
    """The least number of other findings that are as common as the best one, or more so."""
    least_holders: int = 1
    """The least number of rows that have each pending finding."""


class CoverShape(NamedTuple):
    """The size of a question about which diseases explain a set of findings."""

    diseases: int
    findings_each: int
    """Two or more."""
    decoys: int
    """The least number of other rows that explain as many findings."""
    least_holders: int = 1
    """The least number of rows that have each finding. A finding of one row gives that row away."""
    beats_greedy: bool = True


class Level(NamedTuple):
    """A size of table, with the shape of each family's questions."""

    rows: int
    listing: ConditionShape
    """For both `list` and `count`."""
    one: ConditionShape
    """Before findings are forbidden until one row is left, or none."""
    broader: ConditionShape
    workup: WorkupShape
    cover: CoverShape


LEVELS = (
    Level(
        rows=10,
        listing=ConditionShape(1, (2,), absent=1, fitting=range(2, 9)),
        one=ConditionShape(1, (2,), absent=0, fitting=range(2, 5)),
        broader=ConditionShape(1, (2,), absent=0, fitting=range(2, 9)),
        workup=WorkupShape(candidates=6, pending=0, rivals=0),
        # Ten rows hardly ever share enough findings to lead a greedy choice astray.
        cover=CoverShape(diseases=2, findings_each=2, decoys=0, beats_greedy=False),
    ),
    Level(
        rows=50,
        listing=ConditionShape(2, (3, 3), absent=1, fitting=range(4, 15)),
        one=ConditionShape(2, (3, 2), absent=0, fitting=range(4, 9)),
        broader=ConditionShape(2, (3,), absent=1, fitting=range(4, 15)),
        workup=WorkupShape(candidates=18, pending=1, rivals=1, least_holders=4),
        cover=CoverShape(diseases=3, findings_each=2, decoys=2),
    ),
    Level(
        rows=200,
        listing=ConditionShape(
            4, (7, 6), absent=3, fitting=range(20, 41), excluded=5, exceptions=3
        ),
        one=ConditionShape(8, (3, 3), absent=0, fitting=range(25, 51)),
        broader=ConditionShape(
            3, (5, 4), absent=2, fitting=range(12, 31), excluded=3, exceptions=1
        ),
        workup=WorkupShape(candidates=70, pending=4, rivals=3, least_holders=9),
        cover=CoverShape(diseases=10, findings_each=2, decoys=22, least_holders=3),
    ),
)
