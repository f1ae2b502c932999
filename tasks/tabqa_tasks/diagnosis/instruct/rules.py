"""What an instruction can ask for, and its wordings."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from tabqa_bench import Diagnosis

ORDINALS = ("first", "second", "third", "fourth")
Fit = Literal["all", "one", "all but one"]
"""Which of the question's complaints the row has."""


class Rule(NamedTuple):
    """Find the row that fits, move `step` rows down, and report `cell`."""

    fit: Fit
    place: int = 0
    """Of the one complaint that the row has, or lacks."""
    step: int = 0
    cell: str = "disease"

    @property
    def name(self) -> str:
        ordinal = ORDINALS[self.place]
        rows = {"all": "", "one": f"has the {ordinal}", "all but one": f"lacks the {ordinal}"}
        steps = {-1: "previous row", 0: "", 1: "next row"}
        return ", ".join(filter(None, (rows[self.fit], steps[self.step], self.cell)))

    def answer(self, rows: Sequence[Diagnosis], fitting: int) -> str | None:
        """`None` if the table has no such cell."""
        if not 0 <= fitting + self.step < len(rows):
            return None
        row = rows[fitting + self.step]
        if self.cell == "disease":
            return row.name
        end, kind = self.cell.split()
        findings = row.symptoms if kind == "symptom" else row.signs
        return findings[0 if end == "first" else -1] if findings else None


class Wording(NamedTuple):
    """One way to word every rule. Each part wraps the one before it."""

    all: str
    one: str
    all_but_one: str
    previous_row: str
    next_row: str
    disease: str
    finding: str

    def prompt(self, rule: Rule) -> str:
        rows = {"all": self.all, "one": self.one, "all but one": self.all_but_one}
        steps = {-1: self.previous_row, 0: "{}", 1: self.next_row}
        row = steps[rule.step].format(rows[rule.fit].format(ORDINALS[rule.place]))
        if rule.cell == "disease":
            return self.disease.format(row)
        end, kind = rule.cell.split()
        return self.finding.format(row, end=end, kind=kind)


SEEN_WORDINGS = {
    1: Wording(
        "the disease that fits",
        "the disease that has the {} complaint",
        "the disease that has all of these but the {}",
        "the disease in the row before {}",
        "the disease in the row after {}",
        "Report {}.",
        "Report the {end} {kind} of {}.",
    ),
    2: Wording(
        "the matching row",
        "the row that matches the {} complaint",
        "the row that lacks only the {} complaint",
        "{}, go to the previous row",
        "{}, go to the next row",
        "Find {}, and give its diagnosis.",
        "Find {}, and give its {end} {kind}.",
    ),
    3: Wording(
        "the illness with these complaints",
        "the illness that explains the {} one",
        "the illness that explains all except the {} one",
        "the illness listed just above {}",
        "the illness listed just below {}",
        "Name {}.",
        "Name the {kind} listed {end} for {}.",
    ),
}
HELD_OUT_WORDINGS = {
    4: Wording(
        "the condition that I have",
        "the condition behind what I mention {}",
        "the condition behind everything other than what I mention {}",
        "the condition that directly precedes {}",
        "the condition that directly follows {}",
        "Tell me {}.",
        "Tell me which {kind} comes {end} in the entry for {}.",
    ),
    5: Wording(
        "the line that agrees with my account",
        "the line that includes my {} problem",
        "the line from which only my {} problem is missing",
        "{} and move up one line",
        "{} and move down one line",
        "Look up {}. Answer with the name of that disorder.",
        "Look up {}. Answer with the {end} of its key {kind}s.",
    ),
}
