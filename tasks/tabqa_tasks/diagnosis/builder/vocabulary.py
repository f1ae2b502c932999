"""Choosing the terms and diseases that tables are made of."""

import csv
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from tabqa_bench import Diagnosis, normalize
from tabqa_tasks.diagnosis.builder.source import Annotated, OntologyTerm
from tabqa_tasks.diagnosis.data_files import DATA
from tabqa_tasks.diagnosis.findings import nested_words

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
    traits: frozenset[str]
    twins: frozenset[str]

    def related(self, other: "Usable") -> bool:
        """Whether they are near twins, or one implies the other by the ontology or its words."""
        if not self.twins.isdisjoint(other.twins):
            return True
        if self.id in other.lineage or other.id in self.lineage:
            return True
        return nested_words(self.label, other.label)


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


def read_labels(name: str) -> list[dict[str, str]]:
    """The lines of one of our model-labelled files."""
    with (DATA / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def usable_terms(
    entries: Mapping[str, OntologyTerm], diseases: Mapping[str, Annotated]
) -> dict[str, Usable]:
    """The terms by id, those of the most diseases first, with our labels."""
    rules = read_labels("kinds.tsv")
    traits = {line["label"]: line["traits"].split() for line in read_labels("traits.tsv")}
    twins = defaultdict(set)
    for line in read_labels("twins.tsv"):
        for label in line["labels"].split("|"):
            twins[label].add(line["set"])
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
            own = frozenset(traits.get(label, ()))
            if kind == "sign":  # only a clinician speaks of one, unless patients are told of it
                own = own - {"told"} if "told" in own else own | {"observed"}
            terms[term] = Usable(term, label, kind, lineage, parents, own, frozenset(twins[label]))
    return terms


def possible_symptoms(
    diseases: Mapping[str, Annotated],
    terms: Mapping[str, Usable],
    entries: Mapping[str, OntologyTerm],
) -> dict[str, set[Usable]]:
    """By disease, each symptom that is related to anything which the source says of it."""
    symptoms = [term for term in terms.values() if term.kind == "symptom"]

    @cache
    def suggested_by(finding: str) -> list[Usable]:
        twins = terms[finding].twins if finding in terms else frozenset()
        return [
            symptom
            for symptom in symptoms
            if finding in symptom.lineage
            or symptom.id in entries[finding].lineage
            or not twins.isdisjoint(symptom.twins)
        ]

    return {
        id: {symptom for finding in disease.frequency for symptom in suggested_by(finding)}
        for id, disease in diseases.items()
    }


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
        # Of equally frequent findings, those that suit every wording go first.
        order = {
            terms[id]: (rank, bool(terms[id].traits), lot(disease, id))
            for id, rank in frequency.items()
            if id in terms
        }
        for term in sorted(order, key=order.__getitem__):
            if not any(map(term.related, kept)):
                kept.append(term)
        symptoms, signs = ([t for t in kept if t.kind == kind] for kind in ("symptom", "sign"))
        usable.setdefault(normalize(name), Disease(disease, name, symptoms, signs))
    return list(usable.values())
