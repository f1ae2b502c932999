"""Counting one task's answers under one perturbation."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from tabqa_bench.contracts.calls import UNANSWERED
from tabqa_bench.contracts.text import normalize
from tabqa_bench.results.metrics import Value
from tabqa_bench.results.records import CONSISTENCY, OBEDIENCE, Prediction

Values = tuple[Value, ...]
"""One question's, by metric."""


@dataclass
class PairCount:
    """How the answers compare with the control's, question by question."""

    changed: int = 0
    right_before: int = 0
    right_both: int = 0

    def add(self, control: Prediction, perturbed: Prediction) -> None:
        before, after = control["prediction"] or "", perturbed["prediction"] or ""
        is_right_both = control["correct"] and perturbed["correct"]
        # Two right answers may be spelt differently.
        if before != after and not is_right_both and normalize(before) != normalize(after):
            self.changed += 1
        if control["correct"]:
            self.right_before += 1
        if is_right_both:
            self.right_both += 1


@dataclass
class TaskCount:
    task: str
    group: str
    by_table: defaultdict[str, Counter[Value]] = field(default_factory=lambda: defaultdict(Counter))
    """How many questions have each value of the ranking metric."""
    correct: Counter[str] = field(default_factory=Counter)
    values: Counter[Values] = field(default_factory=Counter)
    errors: int = 0
    unanswered: Counter[str] = field(default_factory=Counter)
    wholly_right: dict[str, bool] = field(default_factory=dict)
    """By contrast set."""
    obeyed: Counter[bool] = field(default_factory=Counter)
    pairs: PairCount | None = None

    def add(self, record: Prediction, values: Values) -> None:
        self.by_table[record["table"]][values[0]] += 1
        if record["correct"]:
            self.correct[record["table"]] += 1
        self.values[values] += 1
        if "error" in record:
            self.errors += 1
        elif "reason" in record and record["prediction"] is None:
            why = record["reason"].partition(":")[0]
            if why in UNANSWERED:
                self.unanswered[why] += 1
        if name := record.get("contrast_set"):
            self.wholly_right[name] = self.wholly_right.get(name, True) and record["correct"]

    def contrasts(self) -> dict[str, float]:
        """What only contrast sets can show."""
        counts = {CONSISTENCY: Counter(self.wholly_right.values()), OBEDIENCE: self.obeyed}
        return {name: round(n[True] / n.total(), 6) for name, n in counts.items() if n}

    def cells(self) -> list[Counter[Value]]:
        return [self.by_table[table] for table in sorted(self.by_table)]
