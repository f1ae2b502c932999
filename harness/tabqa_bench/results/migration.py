"""Reading format 1 as today's. Files on disk are never rewritten."""

from functools import lru_cache
from typing import Any

from tabqa_bench.contracts.perturbations import CONTROL
from tabqa_bench.contracts.suites import ALL
from tabqa_bench.contracts.text import short_hash

Stored = dict[str, Any]

# Revision 1 of these is what scored format 1. Of a plugin's metric, nothing is known.
_BUILT_IN_METRICS = ("exact_match", "f1", "row_accuracy", "wtq_accuracy")
_table_key = lru_cache(maxsize=1 << 12)(short_hash)


def migrate_run(info: Stored, tallies: list[Stored]) -> tuple[Stored, list[Stored]]:
    """The content of `run.json` and of `scores.jsonl`."""
    written, trained = _is_written(info["suite"], info["limit"]), info["train_seconds"] is not None
    tallies = [_migrate_tally(tally, info["metric"], written) for tally in tallies]
    estimated = any(tally["scores"] != tally["correct"] for tally in tallies)
    metrics = {name for tally in tallies for name in tally["metrics"]} | {info["metric"]}
    fingerprints = {name: "1" if name in _BUILT_IN_METRICS else "format 1" for name in metrics}
    if info["suite"] == "wtq":  # these did not yet take a list's items in any order
        fingerprints |= dict.fromkeys(metrics & {"exact_match", "f1"}, "format 1")
    if estimated:
        fingerprints[info["metric"]] = "estimated"
    controls = [
        (t["task"], t["correct"], t["metrics"]) for t in tallies if t["perturbation"] == CONTROL
    ]
    # The built-in suites of written questions trained on the diagnosis tables.
    borrowed = trained and info["suite"] in ("wtq", "qa")
    return info | {
        "training_suite": f"biotabqa, split {info['split']}" if borrowed else None,
        "split": None if written or info["suite"] == "negation" else info["split"],
        "profile": None if written and not trained else info["profile"],
        "sized_by_profile": not written,
        "scoring": "estimated" if estimated else "question",
        "answers_fingerprint": short_hash(repr(controls)),
        "metric_fingerprints": fingerprints,
    }, tallies


def migrate_prediction(record: Stored, suite_has_split: bool) -> Stored:
    """A line of `predictions.jsonl`."""
    record = dict(record, score=float(record.get("correct") is True))
    findings, negated = record.pop("findings", None), record.pop("negated", False)
    if findings is not None:
        record["metadata"] = {"findings": findings, "negated": negated}
    elif negated:
        record["metadata"] = {"negated": negated}
    if not suite_has_split:
        record["group"] = ALL
    return record


def _is_written(suite: str, limit: int | None) -> bool:
    """Generated questions always had a limit."""
    return limit is None or suite in ("wtq", "qa")


def _migrate_tally(tally: Stored, metric: str, written: bool) -> Stored:
    scores = correct = tally["correct"]
    asked, right = sum(tally["asked"]), sum(correct)
    mean = tally["metrics"].get(metric)
    # Only full marks were counted by table. The rest is shared among the other questions.
    if mean is not None and right < asked and mean - right / asked > 1e-6:
        each = (mean * asked - right) / (asked - right)
        scores = [c + each * (n - c) for c, n in zip(correct, tally["asked"], strict=True)]
    return tally | {
        "group": ALL if written else tally["group"],
        "tables": list(map(_table_key, tally["tables"])),
        "scores": scores,
    }
