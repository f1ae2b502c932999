"""The built-in metrics."""

from tabqa_bench import Metric, hookimpl
from tabqa_plugins.metrics.rows import row_accuracy
from tabqa_plugins.metrics.text import exact_match, f1

# Raise one whenever a score could change: runs with different revisions are ranked apart.
exact_match.revision = "2"  # type: ignore[attr-defined]
f1.revision = "2"  # type: ignore[attr-defined]
row_accuracy.revision = "2"  # type: ignore[attr-defined]


@hookimpl
def tabqa_metrics() -> dict[str, Metric]:
    return {"exact_match": exact_match, "f1": f1, "row_accuracy": row_accuracy}
