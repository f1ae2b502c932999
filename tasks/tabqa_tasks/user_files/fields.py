"""Which field of a question file has which role."""

from collections.abc import Mapping
from typing import Any

from tabqa_bench import UsageError, unknown_name
from tabqa_tasks.user_files.json_tables import value_in
from tabqa_tasks.wording import named

ROLES = (
    *("question", "table", "answer", "answers", "answers_needed", "id", "task", "instruction"),
    *("kind", "labels", "caption", "passages", "metadata", "table_id"),
    *("perturbation", "table_format"),
)
TABLE_ROLES = ("diagnosis", "symptoms", "signs")
"""These name columns of the tables, and no fields."""
_SEVERAL = ("caption", "passages", "metadata", "ignore")
_ONLY_EXPORTED = ("group", "context")

Plan = list[tuple[str, str, str, list[str]]]
"""A role, the user's name for it, the record's key, and the keys nested under that."""


class Fields:
    """Renames a record's fields to their roles. `chosen` is `--column`, by role."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        self._chosen: list[tuple[str, str]] = []
        for role, names in chosen.items():
            if role not in (*ROLES, *TABLE_ROLES, "ignore"):
                raise unknown_name("--column role", role, (*ROLES, *TABLE_ROLES, "ignore"))
            if role not in TABLE_ROLES:
                several = names.split(",") if role in _SEVERAL else [names]
                self._chosen += ((role, name.strip()) for name in several)
        self._missing = dict.fromkeys(self._chosen)
        self._plans: dict[tuple[str, ...], Plan | None] = {}
        self.ignored: dict[str, None] = {}

    def by_role(self, record: dict[str, Any]) -> dict[str, Any]:
        """A role that may have several fields, and is chosen, gets a list or an object of them."""
        if (keys := tuple(record)) not in self._plans:
            self._plans[keys] = self._plan(keys)
        if (plan := self._plans[keys]) is None:
            return record
        line: dict[str, Any] = {}
        for role, name, key, path in plan:
            if (value := _nested(record[key], path)) is None:
                continue
            self._missing.pop((role, name), None)
            if role == "metadata":
                line.setdefault(role, {}).update(value if type(value) is dict else {name: value})
            elif role in _SEVERAL:
                line.setdefault(role, []).extend(value if type(value) is list else [value])
            else:
                line[role] = value
        return line

    def refuse_missing(self) -> None:
        for role, name in self._missing:
            if role != "ignore" or not any(name in keys for keys in self._plans):
                raise UsageError(f"no question has {name!r}, for --column {role}. {self.listed()}")

    def listed(self) -> str:
        """A sentence for an error."""
        keys = dict.fromkeys(key for keys in self._plans for key in keys)
        return f"The file has {named(keys, 10) or 'no fields'}."

    def _plan(self, keys: tuple[str, ...]) -> Plan | None:
        """`None` if every role is under its own name."""
        spelt = {key.strip().lower(): key for key in keys} | {key: key for key in keys}
        plan: Plan = []
        for role, name in self._chosen:
            first, *path = [name] if name in spelt else name.split(".")
            if key := spelt.get(first) or spelt.get(first.lower()):
                plan.append((role, name, key, path))
        settled = {role for role, _ in self._chosen} | {key for _, _, key, path in plan if not path}
        if not {"answer", "answers"}.isdisjoint(role for role, _ in self._chosen):
            settled |= {"answer", "answers"}
        own = (role for role in ROLES if role in spelt and settled.isdisjoint((role, spelt[role])))
        plan += ((role, role, spelt[role], []) for role in own)
        used = {"", *_ONLY_EXPORTED, *(key for _, _, key, _ in plan)}
        self.ignored.update(dict.fromkeys(key for key in keys if key not in used))
        return plan if self._chosen or any(role != key for role, _, key, _ in plan) else None


def _nested(value: Any, path: list[str]) -> Any:
    """Through a list of objects, a path gives a list."""
    if not path:
        return value
    value = value_in(value) if isinstance(value, str) else value
    if isinstance(value, list):
        return [_nested(each, path) for each in value]
    return _nested(value.get(path[0]), path[1:]) if isinstance(value, dict) else None
