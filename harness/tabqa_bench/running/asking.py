"""Asking a loaded model for answers: in timed batches, checked, and with failures kept apart."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import islice

from tabqa_bench.cache.stores import TimedAnswer
from tabqa_bench.contracts.errors import TabqaError, describe
from tabqa_bench.contracts.models import Model
from tabqa_bench.contracts.queries import Answer, Query, bare_answer
from tabqa_bench.contracts.text import storable

BATCH_SECONDS = 1.5
LARGEST_BATCH = 1024
# A model that fails this often before its first answer is taken to be broken.
GIVE_UP_AFTER = 50


def ask_in_batches(model: Model, queries: Sequence[Query]) -> Iterator[list[TimedAnswer]]:
    """Answers in order, in batches short enough that an interruption loses little."""
    size, done = max(1, model.min_batch), 0
    while batch := queries[done : done + size]:
        started = time.perf_counter()
        answers = ask(model, batch)
        each = round((time.perf_counter() - started) / len(batch), 12)
        yield (timed := [TimedAnswer(answer, each) for answer in answers])
        done += len(batch)
        size = next_batch_size(model, timed)


def next_batch_size(model: Model, last: Sequence[TimedAnswer]) -> int:
    """Twice the last batch if that fits the time, unless the model only failed."""
    growth = 1 if all(each.answer.error for each in last) else 2
    seconds = sum(each.seconds for each in last)
    fitting = int(len(last) * BATCH_SECONDS / seconds) if seconds else LARGEST_BATCH
    return max(1, model.min_batch, min(fitting, LARGEST_BATCH, growth * len(last)))


def ask(model: Model, queries: Sequence[Query]) -> list[Answer]:
    """One answer per query. A query on which the model raises gets an answer with an `error`."""
    answers: list[Answer] = []
    pending = [tuple(queries)]
    while pending:
        batch = pending.pop()
        given: list[object] = []
        try:
            given.extend(islice(_in_order(model.predict(batch)), len(batch) + 1))
        except TabqaError:
            raise
        except (Exception, SystemExit) as error:
            if len(batch) == 1:
                answers.append(Answer(None, error=storable(describe(error))))
                continue
            # What came before the failure was never counted against the batch, so it may be
            # shifted. Ask for it again, apart from the rest.
            cut = len(given) if 0 < len(given) < len(batch) else len(batch) // 2
            pending += [batch[cut:], batch[:cut]]
            continue
        if len(given) != len(batch):
            amount = "too many" if len(given) > len(batch) else f"too few ({len(given)})"
            raise TabqaError(f"predict gave {amount} answers for {len(batch)} queries.")
        answers += map(_checked, given)
    return answers


def spread_first(keys: Sequence[bytes]) -> list[bytes]:
    """Sorted keys, after a sample from all over, so that one bad table cannot stop a run early."""
    ordered = sorted(keys)
    stride = max(1, len(ordered) // GIVE_UP_AFTER)
    return list(dict.fromkeys(ordered[::stride] + ordered))


class Breaker:
    """Stops a model that fails on everything."""

    def __init__(self) -> None:
        self.has_answered = False
        self._failures = 0

    def note(
        self, timed: Sequence[TimedAnswer], still_works: Callable[[], bool] = lambda: False
    ) -> None:
        """Raises after many failures and no answer, unless the model `still_works`."""
        self.has_answered = self.has_answered or any(t.answer.error is None for t in timed)
        self._failures += len(timed)
        if self.has_answered or self._failures < GIVE_UP_AFTER:
            return
        self.has_answered = still_works()
        if not self.has_answered:
            raise TabqaError(
                f"stopped, because it failed on all of its first {self._failures} queries. "
                f"The last error: {timed[-1].answer.error}"
            )


def _in_order(answers: object) -> Iterator[object]:
    if isinstance(answers, str | bytes | Mapping | Set) or not isinstance(answers, Iterable):
        got = type(answers).__name__
        raise TabqaError(f"predict must yield one answer per query, but it returned {got}.")
    return iter(answers)


def _checked(given: object) -> Answer:
    if given is None or isinstance(given, str):
        return bare_answer(storable(given))
    match given:
        case Answer(str() | None, str() | None, str() | None, str() | None, Mapping() | None):
            return replace(
                given,
                text=None if given.error is not None else storable(given.text),
                raw=storable(given.raw),
                reason=storable(given.reason),
                error=None if given.error is None else storable(given.error) or "failed",
                usage={str(name): int(n) for name, n in (given.usage or {}).items()} or None,
                calls=(),
            )
    raise TabqaError(f"predict gave {given!r:.80} ({type(given).__name__}), not text or None.")
