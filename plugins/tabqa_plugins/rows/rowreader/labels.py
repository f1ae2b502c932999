"""Which words of a training question name a finding. Examples give only the right row."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from scipy.special import entr
from sklearn.preprocessing import MultiLabelBinarizer

from tabqa_plugins.rows.rowreader.parsing import Parsed

FEWEST_USES = 5
MOST_EXPLAINED = 0.05


def find_phrases(questions: Sequence[Parsed], right_rows: Sequence[int]) -> list[list[slice]]:
    """For each question, the stretches of words that name findings.

    "Swallowing" goes with rows that list dysphagia, whereas "patient" goes with no finding. So
    a phrase is what is left between the words that tell nothing about the right row.
    """
    findings = [
        [question.findings.texts[at] for at in question.findings.rows[row]]
        for question, row in zip(questions, right_rows, strict=True)
    ]
    idle = _uninformative([set(question.masked) for question in questions], findings)
    guesses = [q.phrases([word not in idle for word in q.words]) for q in questions]
    # "The" tells something in "swelling of the legs", but nothing where it stands alone.
    guessed = list(zip(questions, guesses, strict=True))
    idle = _uninformative([set(map(question.text, spans)) for question, spans in guessed], findings)
    return [
        [span for span in spans if question.quoted[span.start] or question.text(span) not in idle]
        for question, spans in guessed
    ]


def _uninformative(texts: Sequence[set[str]], findings: Sequence[Collection[str]]) -> set[str]:
    """The common texts of whose entropy no finding explains more than a small share."""
    names = MultiLabelBinarizer(sparse_output=True)
    used = names.fit_transform(texts)
    listed = MultiLabelBinarizer(sparse_output=True).fit_transform(findings)
    uses, listings = (np.asarray(matrix.sum(axis=0))[0] for matrix in (used, listed))
    pairs = (used.T @ listed).tocoo()
    text, finding, both, total = uses[pairs.row], listings[pairs.col], pairs.data, len(texts)

    def entropy(*counts: Any) -> Any:
        return sum(entr(count / total) for count in counts)

    own = entropy(text, total - text)
    joint = entropy(both, text - both, finding - both, total - text - finding + both)
    mutual = own + entropy(finding, total - finding) - joint
    telling = pairs.row[mutual > MOST_EXPLAINED * own + 1e-9]
    return set(names.classes_[uses >= FEWEST_USES]) - set(names.classes_[telling])
