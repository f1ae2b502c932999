"""Choosing the terms and diseases that tables are made of."""

import csv
import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tabqa_bench import Diagnosis, normalize
from tabqa_tasks.diagnosis.builder.source import Annotated, OntologyTerm
from tabqa_tasks.diagnosis.data_files import DATA
from tabqa_tasks.diagnosis.findings import contains

FEWEST_DISEASES = 3
LONGEST_LABEL, LONGEST_NAME = 40, 72
# Vague words, and words or marks that would blur a list of findings or read as a negation.
UNFIT = re.compile(
    r"abnormal|anomal|morpholog|\b(no|not|without|but|or)\b|[^a-z0-9 '-]", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Usable:
    """A term that tables may show."""

    id: str
    label: str
    kind: str
    lineage: frozenset[str]
    parents: frozenset[str]

    def related(self, other: "Usable") -> bool:
        """Whether one of the two implies the other, by the ontology or by its words."""
        if self.id in other.lineage or other.id in self.lineage:
            return True
        return contains(self.label, other.label) or contains(other.label, self.label)


class Disease(NamedTuple):
    """A disease and unrelated findings, the most frequent first. A row of a table is one too."""

    id: str
    name: str
    symptoms: list[Usable]
    signs: list[Usable]

    def diagnosis(self) -> Diagnosis:
        symptoms, signs = (tuple(term.label for term in terms) for terms in self[2:])
        return Diagnosis(self.name, symptoms, signs)

    def confusable(self, others: Iterable["Disease"]) -> bool:
        """Whether its name is part of another's, or the other way round."""
        own = normalize(self.name)
        return any(own in normalize(row.name) or normalize(row.name) in own for row in others)


def lot(*names: str) -> bytes:
    """A sort key that stands in for a shuffle, and depends on nothing but the names."""
    return hashlib.sha256("/".join(names).encode()).digest()


def usable_terms(
    entries: Mapping[str, OntologyTerm], diseases: Mapping[str, Annotated]
) -> dict[str, Usable]:
    """The terms by id, those of the most diseases first, labelled by the rules in kinds.tsv."""
    with (DATA / "kinds.tsv").open(encoding="utf-8", newline="") as file:
        rules = list(csv.DictReader(file, delimiter="\t"))
    single = {rule["id"]: rule["kind"] for rule in rules if rule["scope"] == "term"}
    subtrees = {rule["id"]: rule["kind"] for rule in rules if rule["scope"] == "subtree"}
    counts = Counter(term for disease in diseases.values() for term in disease.frequency)
    terms = {}
    for term in sorted(counts, key=lambda term: (-counts[term], term)):
        label, lineage, parents, _, _ = entries[term]
        inherited = {subtrees[up] for up in lineage & subtrees.keys()}
        kind = single.get(term) or (
            "unused" if "unused" in inherited else "symptom" if inherited else "sign"
        )
        fit = len(label) <= LONGEST_LABEL and not UNFIT.search(label)
        if fit and kind != "unused" and counts[term] >= FEWEST_DISEASES:
            terms[term] = Usable(term, label, kind, lineage, parents)
    return terms


def usable_diseases(
    diseases: Mapping[str, Annotated], terms: Mapping[str, Usable]
) -> list[Disease]:
    """The diseases with short, plain names that are no finding's, in a fixed arbitrary order."""
    labels = "\n".join(normalize(term.label) for term in terms.values())
    usable: dict[str, Disease] = {}
    for disease in sorted(diseases, key=lot):
        name, frequency = diseases[disease]
        if len(name) > LONGEST_NAME or re.search("[,;:]", name) or normalize(name) in labels:
            continue
        kept: list[Usable] = []
        for _, _, term in sorted((rank, lot(disease, t), t) for t, rank in frequency.items()):
            if term in terms and not any(map(terms[term].related, kept)):
                kept.append(terms[term])
        symptoms, signs = ([t for t in kept if t.kind == kind] for kind in ("symptom", "sign"))
        usable.setdefault(normalize(name), Disease(disease, name, symptoms, signs))
    return list(usable.values())
