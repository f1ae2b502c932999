"""N-gram features of a question and a row, and a pairwise logistic ranker over them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import (
    HashingVectorizer,
    TfidfTransformer,
    strip_accents_unicode,
)
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MultiLabelBinarizer

from tabqa_bench import Example, Query, Table, UsageError, normalize
from tabqa_plugins.rows.row_picker import answer_rows

Array = NDArray[np.float64]

FILE = "ranker.npz"
BUCKETS = 1 << 20
NGRAMS = (("word", (1, 2)), ("char_wb", (3, 5)))
POWERS = (1, 2, 4, 16)


@dataclass(frozen=True)
class Ranker:
    """An inverse document frequency for each kind of n-gram, and a weight for each feature."""

    idf: Array
    weights: Array

    def scores(self, queries: Sequence[Query]) -> list[list[float]]:
        """For each query, a score for each row."""
        features = dict(_row_features(queries, self.idf))
        # Not a matrix product, whose rounding can differ between equal rows.
        return [(features[at] * self.weights).sum(axis=1).tolist() for at in range(len(queries))]

    def save(self, folder: Path) -> None:
        np.savez_compressed(folder / FILE, idf=self.idf, weights=self.weights)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / FILE) as arrays:
            return cls(arrays["idf"], arrays["weights"])


def fit_ranker(examples: Sequence[Example], progress: Callable[[int, int], None]) -> Ranker:
    """Learn to put each right row above each wrong one."""
    right_rows = answer_rows(examples)
    queries = [example.query for example in examples]
    tables = {query.table for query in queries}
    rows = [", ".join(findings) for table in tables for findings in _findings_by_row(table)]
    idf = np.stack([TfidfTransformer().fit(_ngrams(kind, rows)).idf_ for kind in NGRAMS])
    margins = []
    for at, features in _row_features(queries, idf):
        right = right_rows[at]
        margins.append(features[right[0]] - np.delete(features, right, axis=0))
        progress(len(margins), len(examples))
    pairs = np.concatenate(margins)
    if not len(pairs):
        raise UsageError("its training tables have no wrong rows to learn from.")
    regression = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
    # The same as C=10, a parameter that scikit-learn 1.10 deprecates.
    weights = np.full(2 * len(pairs), 10.0)
    regression.fit(np.concatenate([pairs, -pairs]), np.repeat([1, 0], len(pairs)), weights)
    return Ranker(idf, regression.coef_[0])


def _row_features(queries: Sequence[Query], idf: Array) -> Iterator[tuple[int, Array]]:
    """Each query's place, and its matrix of rows by features, a table at a time."""
    places: dict[Table, list[int]] = defaultdict(list)
    for at, query in enumerate(queries):
        places[query.table].append(at)
    for table, asked in places.items():
        questions = [queries[at].question for at in asked]
        yield from zip(asked, _table_features(table, questions, idf), strict=True)


def _table_features(table: Table, questions: list[str], idf: Array) -> Array:
    """Sums over a row's findings, which carry over to questions that name more or fewer."""
    rows = _findings_by_row(table)
    names = MultiLabelBinarizer(sparse_output=True)
    members = names.fit_transform(rows).sorted_indices()
    columns = []
    for kind, weights in zip(NGRAMS, idf, strict=True):
        ngrams = _ngrams(kind, [*questions, *names.classes_])
        ngrams.data = weights[ngrams.indices] ** 2
        asked, listed = ngrams[: len(questions)], ngrams[len(questions) :]
        shared = (listed @ asked.sign().T).toarray()
        asked_mass, listed_mass = (np.asarray(m.sum(axis=1)).clip(min=1) for m in (asked, listed))
        cosine, coverage = shared / np.sqrt(listed_mass * asked_mass.T), shared / listed_mass
        # High powers count whole matches, and low ones give credit for parts.
        columns += [members @ match for match in (cosine, *(coverage**n for n in POWERS))]
    return np.stack(columns, axis=-1).swapaxes(0, 1)


def _findings_by_row(table: Table) -> list[list[str]]:
    return [sorted({*row.symptoms, *row.signs}) for row in table.diagnoses]


def _ngrams(kind: tuple[str, tuple[int, int]], texts: Sequence[str]) -> Any:
    """Hashed, so that an n-gram unseen in training still matches, and counts as rare."""
    analyzer, lengths = kind
    vectorizer = HashingVectorizer(
        analyzer=analyzer,
        ngram_range=lengths,
        token_pattern=r"\w+" if analyzer == "word" else None,
        preprocessor=_plain,
        n_features=BUCKETS,
        binary=True,
        norm=None,
        alternate_sign=False,
    )
    return vectorizer.transform(texts)


def _plain(text: str) -> str:
    """Without punctuation, which would keep the end of a finding from matching before a comma."""
    return re.sub(r"\W+", " ", strip_accents_unicode(normalize(text)))
