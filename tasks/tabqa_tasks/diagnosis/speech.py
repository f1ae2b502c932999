"""How people speak of findings: in which case, who can have them, and which go together."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import combinations, starmap
from typing import NamedTuple

from tabqa_bench import normalize
from tabqa_tasks.diagnosis.findings import Finding, IndexedRow, may_have, nested_words, ontology

# The names of people and of genera in the bundled terms.
_NAMES = frozenset(
    "Achilles Alzheimer Babinski Barr Barrett Brushfield Budd Chiari Coombs Crohn Dandy "  # noqa: SIM905
    "Darier Epstein Erlenmeyer Fallot Fanconi Gowers Graves Gunn Hashimoto Helicobacter "
    "Hodgkin Hoffmann Lewy Leydig Lisch Madelung Marcus Meckel Parkinson Pierre Po Potter Raynaud "
    "Reye Robin Romberg Tessier Valsalva Virchow Willebrand Wolff Zollinger".split()
)
# A capital after a hyphen is always a name's, as in "Wolff-Parkinson-White".
# So is one in "Down syndrome" and "Bell's palsy", whose names are also ordinary words.
_CAPITALISED = re.compile(r"(?<![\w-])(?!Down('s)? syndrome|Bell('s)? palsy)[A-Z][a-z]+\b")
_RULED_OUT = {  # by the words of a template
    "I|my(?! friend)|My(?! friend)|complaining|reports|admits": "observed infant",
    "friend": "infant",
    "experiencing|complaining|had": "lasting",
    "him|his": "female",
    "her": "male",
}
_OPPOSITE_TRAITS = ({"male", "female"}, {"infant", "adult"})


@lru_cache(maxsize=1 << 16)
def natural_case(label: str) -> str:
    """As it is written inside a sentence. A word that we do not know may be a name, and stays."""

    def lowered(word: re.Match[str]) -> str:
        is_ordinary = word[0] not in _NAMES and word[0].lower() in _known_words()
        return word[0].lower() if is_ordinary else word[0]

    return _CAPITALISED.sub(lowered, label)


@cache
def _known_words() -> frozenset[str]:
    texts = (text for term in ontology().values() for text in (term["label"], *term["layperson"]))
    return frozenset(re.findall("[a-z]+", " ".join(texts).lower()))


@lru_cache(maxsize=1 << 16)
def traits(label: str) -> frozenset[str]:
    """Who can have the finding, or say so; none if the ontology does not know it."""
    term = ontology().get(normalize(label))
    return frozenset(term["traits"] if term else ())


@lru_cache(maxsize=1 << 18)
def clash(first: str, second: str) -> bool:
    """Whether no question should name both: they are near twins, or no patient has both."""
    both = traits(first) | traits(second)
    return any(map(both.issuperset, _OPPOSITE_TRAITS)) or are_twins(first, second)


def are_twins(first: str, second: str) -> bool:
    """Whether one says little more than the other, or says its opposite."""
    one, other = _kin(first), _kin(second)
    if one and other:
        if one.key in other.ancestors or other.key in one.ancestors:
            return True
        if not one.twins.isdisjoint(other.twins):
            return True
    return nested_words(first, second)


class _Kin(NamedTuple):
    key: str
    ancestors: frozenset[str]
    twins: frozenset[str]


@lru_cache(maxsize=1 << 16)
def _kin(label: str) -> _Kin | None:
    key = normalize(label)
    term = ontology().get(key)
    return _Kin(key, frozenset(term["ancestors"]), frozenset(term["twins"])) if term else None


def said(finding: Finding) -> str:
    """As a question names it."""
    return natural_case(finding.phrase or finding.label)


@cache
def _ruled_out_by(template: str) -> frozenset[str]:
    """The traits of the findings that would read as absurd in this wording."""
    matching = (
        each for words, each in _RULED_OUT.items() if re.search(rf"\b({words})\b", template)
    )
    return frozenset(" ".join(matching).split())


def suits(finding: Finding, template: str) -> bool:
    """Whether the person that the template speaks of could have the finding, or say so."""
    return _ruled_out_by(template).isdisjoint(traits(finding.label))


def go_together(findings: Sequence[Finding]) -> bool:
    """Whether one question may name them all."""
    return not any(starmap(clash, combinations([each.label for each in findings], 2)))


def lacks(row: IndexedRow, symptom: Finding) -> bool:
    """Whether a question may deny the symptom: neither table nor source suggests the row has it."""
    return (
        symptom.absent_from(row.position)
        and not may_have(row.name, symptom.label)
        and not any(are_twins(symptom.label, own.label) for own in row.symptoms + row.signs)
    )
