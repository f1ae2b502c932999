"""What a column's heading says that it holds."""

import re

from tabqa_bench import Cell
from tabqa_tasks.user_files.cells import clean, mark

FINDING_ROLES = ("symptoms", "signs", "findings")

_SYNONYMS = {
    "diagnosis": "diagnosis diagnoses disease diseases condition conditions prognosis illness "
    "illnesses disorder disorders dx ddx",
    "symptoms": "symptom symptoms complaint complaints sx",
    "signs": "sign signs exam examination",
    "findings": "finding findings feature features phenotype phenotypes manifestation "
    "manifestations presentation",
    "table": "table",
    "kind": "type kind category",
    "present": "present presence value has",
}
_ROLE_OF_WORD = {word: role for role, words in _SYNONYMS.items() for word in words.split()}
_FILLERS = frozenset(
    {"key", "main", "common", "typical", "clinical", "physical", "medical", "associated"}
    | {"presenting", "primary", "differential", "name", "names", "label", "labels", "term"}
    | {"terms", "list", "of", "on", "and", "or", "is", "s", "es", "other", "additional"}
)
_NOT_THE_THING_ITSELF = frozenset(
    {"id", "ids", "code", "codes", "cui", "count", "number", "num", "n", "total", "score", "url"}
    | {"severity", "duration", "frequency", "onset", "weight", "type", "category", "group"}
    | {"absent", "negative", "negated", "excluded", "excluding", "no", "not", "without"}
    | {"description", "definition", "notes", "source", "date", "time", "by", "status", "qualifier"}
)
_PRESENCE_OF_WORD = {
    **dict.fromkeys(("present", "presence", "has", "value", "observed"), "present"),
    **dict.fromkeys(("absent", "absence", "negated", "negation", "excluded", "not"), "absent"),
    **dict.fromkeys(("status", "qualifier", "polarity", "assertion", "result"), "either"),
}
_WORD = re.compile(r"[^\W\d]+|\d+")
_CAMEL_CASE_JOINT = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")


def words_of(heading: Cell) -> list[str]:
    """The words and numbers of a heading, in lower case."""
    return _WORD.findall(_CAMEL_CASE_JOINT.sub(" ", clean(heading)).lower())


def role_of(heading: Cell) -> str | None:
    """The role of a heading that says nothing else, such as "Key signs" or "Symptom_12"."""
    words = [word for word in words_of(heading) if word not in _FILLERS]
    if words in (["table", "id"], ["table", "no"], ["table", "number"]):
        return "table"
    is_numbered = len(words) > 1 and (words[-1].isdigit() or len(words[-1]) == 1)
    role = _joint_role(set(map(_ROLE_OF_WORD.get, words[:-1] if is_numbered else words)))
    if role == "findings" and "physical" in words_of(heading):
        return "signs"
    # "Symptom 2" is a column, whereas "Disease 2" is a value.
    return None if is_numbered and role not in FINDING_ROLES else role


def role_mentioned_in(heading: Cell) -> str | None:
    """The role of a heading that says more, such as "Symptoms (comma-separated)"."""
    words = set(words_of(heading))
    if words & _NOT_THE_THING_ITSELF:
        return None
    roles = {_ROLE_OF_WORD.get(word) for word in words} & {"diagnosis", *FINDING_ROLES}
    return _joint_role(roles)


def presence_role_of(heading: Cell) -> str | None:
    """Whether a yes under a heading such as "Negated (Y/N)" means present, absent or either."""
    words = [
        word
        for word in words_of(clean(heading).partition("(")[0])
        if word not in _FILLERS and _ROLE_OF_WORD.get(word) not in FINDING_ROLES
        if mark(word) is None or word in _PRESENCE_OF_WORD
    ]
    roles = set(map(_PRESENCE_OF_WORD.get, words))
    if not roles or None in roles:
        return None
    return roles.pop() if len(roles) == 1 else "either"


def _joint_role(roles: set[str | None]) -> str | None:
    if None in roles or not roles:
        return None
    findings = roles & set(FINDING_ROLES)
    if findings and "kind" in roles:
        return "kind"
    if findings and roles - findings <= {"diagnosis"}:  # "Symptoms of disease"
        specific = findings - {"findings"}
        return specific.pop() if len(specific) == 1 else "findings"
    return next(iter(roles)) if len(roles) == 1 else None
