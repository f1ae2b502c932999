"""The metric of SciTab."""

from collections import Counter

from tabqa_bench import WholeRunMetric, normalize


class MacroF1(WholeRunMetric):
    """The mean F1 of the labels. A prediction that is no label is a miss of the right one."""

    suite_only = True
    revision = "1"

    def counts(
        self, prediction: str, answers: tuple[str, ...], labels: tuple[str, ...] = ()
    ) -> dict[str, float]:
        said, right = normalize(prediction), normalize(answers[0])
        if said == right:
            return {f"hit {right}": 1}
        counts = {f"miss {right}": 1.0}
        if said in map(normalize, labels):
            counts[f"miss {said}"] = 1  # F1 weighs a false alarm as it does a miss
        return counts

    def score(self, totals: Counter[str]) -> float:
        # As in scikit-learn, a label that is neither right nor given anywhere does not count.
        labels = sorted({name.partition(" ")[2] for name in +totals})
        hits = ((2 * totals[f"hit {label}"], totals[f"miss {label}"]) for label in labels)
        return sum(twice / (twice + misses) for twice, misses in hits) / len(labels)
