"""What a column's heading says that it holds."""

import re
from collections.abc import Sequence

from tabqa_bench import Cell
from tabqa_tasks.user_files.cells import clean, folded

FINDING_ROLES = ("symptoms", "signs", "findings")
VAGUE_DIAGNOSIS_HEADINGS = ("name", "label")  # used only if no heading is clearer
_SYNONYMS = {
    "diagnosis": "diagnosis diagnoses disease diseases condition conditions prognosis illness "
    "illnesses disorder disorders dx ddx",
    "symptoms": "symptom symptoms complaint complaints sx",
    "signs": "sign signs exam examination",
    "findings": "finding findings feature features phenotype phenotypes manifestation "
    "manifestations presentation",
    "table": "table",
    "kind": "type kind category",
    "present": "present presence observed value has",
    "absent": "absent absence negated negation excluded",
    "status": "status qualifier polarity assertion result",
}
_ROLE_OF_WORD = {word: role for role, words in _SYNONYMS.items() for word in words.split()}
_FILLERS = frozenset(
    {"key", "main", "common", "typical", "clinical", "physical", "medical", "associated", "s"}
    | {"presenting", "primary", "differential", "name", "names", "label", "labels", "term", "es"}
    | {"terms", "list", "of", "on", "and", "or", "is", "other", "additional", "comma", "separated"}
)
_ABOUT_FINDINGS = frozenset(
    {"id", "ids", "code", "codes", "cui", "count", "number", "total", "score", "url", "type"}
    | {"severity", "duration", "frequency", "onset", "weight", "category", "absent", "excluded"}
)
_COUNTER = re.compile(r"#?|row|unnamed.*|(.* )?(id|no\.?)|(row |symptom )?(index|count|total)")
_TAG_FIRST = re.compile(r"(?P<kind>sign|symptom)(?:s? ?:| -| (?!of |\d+$))(?P<name>.+)")
_TAG_LAST = re.compile(r"(?P<name>.+)[(\[](?P<kind>sign|symptom)[)\]]")


def words_of(heading: Cell) -> list[str]:
    """The words and numbers of a heading, in lower case, less a legend such as "(Y/N)"."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?i:\((y/n|yes/no|1/0|0/1)\))", " ", clean(heading))
    return re.findall(r"[^\W\d]+|\d+", text.lower())


def role_of(heading: Cell) -> str | None:
    """The role of a heading that says nothing else, such as "Key signs" or "Symptom_12"."""
    words = [word for word in words_of(heading) if word not in _FILLERS]
    if words in (["table", "id"], ["table", "no"], ["table", "number"]):
        return "table"
    is_numbered = len(words) > 1 and (words[-1].isdigit() or len(words[-1]) == 1)
    roles = set(map(_ROLE_OF_WORD.get, words[:-1] if is_numbered else words))
    findings = roles.intersection(FINDING_ROLES)
    if findings and roles - findings <= {"diagnosis"}:  # as in "Symptoms of disease"
        if len(specific := findings - {"findings"}) == 1:
            return specific.pop()
        return "signs" if not specific and "physical" in words_of(heading) else "findings"
    # "Symptom type" is a kind. "Disease 2" is a value, and no heading.
    others = roles - findings
    return others.pop() if len(others) == 1 and not is_numbered else None


def may_list(heading: Cell) -> bool:
    """Whether a heading speaks of findings, and not of something about them such as their ids."""
    words = set(words_of(heading))
    mentions = any(_ROLE_OF_WORD.get(word) in FINDING_ROLES for word in words)
    return mentions and words.isdisjoint(_ABOUT_FINDINGS)


def is_counter(heading: Cell) -> bool:
    """Whether 0 and 1 under this heading are an id or a count, and not marks."""
    return bool(_COUNTER.fullmatch(folded(heading)))


def untagged(heading: Cell) -> tuple[str, str | None]:
    """The finding that heads a matrix's column, and its role if it says: "Sign: rales"."""
    text = folded(heading)
    if tagged := _TAG_FIRST.fullmatch(text) or _TAG_LAST.fullmatch(text):
        return tagged["name"].strip(), f"{tagged['kind']}s"
    return text, None


def columns_called(name: str, headings: Sequence[Cell]) -> list[int]:
    """The columns with this heading, or else with it and a number."""
    words = words_of(name)
    exact = [at for at, heading in enumerate(headings) if words and folded(heading) == folded(name)]
    if exact or not words:
        return exact
    stems = enumerate(map(words_of, headings))
    return [at for at, own in stems if own[:-1] == words and own[-1].isdigit()]
