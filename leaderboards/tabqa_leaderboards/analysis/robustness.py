"""What stands beside a perturbation's change: how many answers changed, and how many held."""

from collections.abc import Iterable

from tabqa_leaderboards.analysis.rows import ModelRow
from tabqa_leaderboards.analysis.sheets import SheetCell, plain

FIGURES = {
    "paired": "the questions that were asked under the perturbation, which leaves out those whose "
    "answer it could change. Its score and its change are on these alone.",
    "changed": "the share of answers that are not the control's.",
    "robust": "of the questions that were right under the control, the share that still are.",
}


def cells(row: ModelRow, perturbation: str) -> dict[str, SheetCell]:
    """By figure, over all tasks and seeds. Runs that were stored without them have none."""
    seeds = row.under(perturbation)
    tallies = [tally for scores in seeds for tally in scores.tallies.values()]
    pairs = [tally.pairs for tally in tallies if tally.pairs]
    if len(pairs) < len(tallies):
        return {}
    asked = sum(sum(tally.asked) for tally in tallies)
    right_before = sum(each.right_before for each in pairs)
    found = {"changed": plain(sum(each.changed for each in pairs) / asked, ".3f")}
    if right_before:
        found["robust"] = plain(sum(each.right_both for each in pairs) / right_before, ".3f")
    if seeds[0].subset:
        found["paired"] = plain(asked // len(seeds), ",")
    return found


def note(figure: str) -> str:
    return f"{figure}: {FIGURES[figure]}"


def shown(found: Iterable[dict[str, SheetCell]]) -> list[str]:
    """The figures that any of these has."""
    names = {name for each in found for name in each}
    return [name for name in FIGURES if name in names]
