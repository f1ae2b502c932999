"""The size of each level's tables and questions."""

from typing import NamedTuple


class Quota(NamedTuple):
    """One way to meet the criteria: the least numbers of major and of minor findings."""

    major: int
    minor: int = 0


class ConditionShape(NamedTuple):
    """How many findings a condition names, and how many rows may meet its criteria."""

    major: int
    minor: int
    quotas: tuple[Quota, ...]
    forbidden: int
    meeting: range
    least_holders: int = 1
    """The least number of rows that have each major or minor finding."""
    asks_for_mimics: bool = False


class WorkupShape(NamedTuple):
    """The size of a question about which findings to check next."""

    candidates: int
    pending: int
    """The findings that are being checked already."""
    rivals: int
    """The least number of other findings that are as common as those of the answer, or more so."""
    runners_up: int = 0
    """The least number of other answers that are nearly as good as the best one."""
    least_holders: int = 1
    """The least number of rows that have each pending finding."""
    wanted: int = 1
    """The findings to name."""


class CoverShape(NamedTuple):
    """The size of a question about which diseases explain a set of findings."""

    diseases: int
    findings: range
    decoys: int
    """The least number of other rows that explain as many findings as an average right one."""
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
    explain: CoverShape
    train_size: int = 100


_ANY = (Quota(1),)
_TWO_OR_ONE_AND_TWO = (Quota(2), Quota(1, 2))
_THREE_OR_TWO_AND_TWO = (Quota(3), Quota(2, 2))

LEVELS = (
    Level(
        rows=10,
        listing=ConditionShape(2, 0, _ANY, forbidden=1, meeting=range(2, 9)),
        one=ConditionShape(2, 0, _ANY, forbidden=0, meeting=range(2, 5)),
        broader=ConditionShape(2, 0, _ANY, forbidden=0, meeting=range(2, 9)),
        workup=WorkupShape(candidates=6, pending=0, rivals=0),
        explain=CoverShape(diseases=2, findings=range(4, 7), decoys=0, beats_greedy=False),
    ),
    Level(
        rows=50,
        listing=ConditionShape(4, 5, _TWO_OR_ONE_AND_TWO, 1, range(4, 15), least_holders=5),
        one=ConditionShape(3, 4, _TWO_OR_ONE_AND_TWO, 0, range(4, 10), least_holders=4),
        broader=ConditionShape(4, 5, _TWO_OR_ONE_AND_TWO, 1, range(4, 15), least_holders=3),
        workup=WorkupShape(candidates=18, pending=1, rivals=1, least_holders=8),
        explain=CoverShape(diseases=3, findings=range(6, 13), decoys=2, least_holders=3),
    ),
    Level(
        rows=200,
        listing=ConditionShape(
            10, 14, _THREE_OR_TWO_AND_TWO, 2, range(60, 111), least_holders=20, asks_for_mimics=True
        ),
        # With two quotas, solving just one of them would find the answer half of the time.
        one=ConditionShape(
            10, 12, (Quota(2, 2),), 0, range(35, 71), least_holders=12, asks_for_mimics=True
        ),
        broader=ConditionShape(10, 12, _THREE_OR_TWO_AND_TWO, 2, range(25, 61), least_holders=8),
        workup=WorkupShape(
            candidates=120, pending=1, rivals=3, runners_up=8, least_holders=25, wanted=4
        ),
        explain=CoverShape(diseases=7, findings=range(28, 43), decoys=20, least_holders=10),
        train_size=20,  # these are slow to make, and too long to train on
    ),
)
