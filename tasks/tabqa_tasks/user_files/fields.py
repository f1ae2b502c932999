"""Which field of a question file has which role."""

from collections.abc import Mapping
from typing import Any

from tabqa_bench import unknown_name
from tabqa_tasks.user_files.json_tables import as_list, value_in

TABLE_ROLES = ("diagnosis", "symptoms", "signs")  # these name the tables' columns, and no fields
_SEVERAL = ("caption", "passages", "metadata", "ignore")  # these may have several fields
_ROLES = frozenset(
    {"question", "table", "answer", "answers", "answers_needed", "id", "task", "instruction"}
    | {"kind", "labels", "table_id", "perturbation", "table_format", *_SEVERAL}
)


class Fields:
    """Renames a record's fields to their roles. `chosen` is `--column`, by role."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        self._chosen: list[tuple[str, str]] = []
        for role, names in chosen.items():
            if role in _ROLES:
                several = names.split(",") if role in _SEVERAL else [names]
                self._chosen += ((role, name) for name in several)
            elif role not in TABLE_ROLES:
                raise unknown_name("--column role", role, sorted({*_ROLES, *TABLE_ROLES}))
        taken = {each.lower() for pair in self._chosen for each in pair}
        if "answer" in chosen or "answers" in chosen:
            taken |= {"answer", "answers"}
        self._unchanged = _ROLES - taken
        self._read = self._unchanged | {"", *(each.partition(".")[0] for each in taken)}
        self.never_found = {name: role for role, name in self._chosen}
        self.ignored: dict[str, None] = {}

    def by_role(self, record: dict[str, Any]) -> dict[str, Any]:
        if not self._chosen and _ROLES.issuperset(record):
            return record
        fields = {key.strip().lower(): value for key, value in record.items()}
        self.ignored.update((key, None) for key in fields if key not in self._read)
        line = {key: value for key, value in fields.items() if key in self._unchanged}
        for role, name in self._chosen:
            key, *path = [name] if name.lower() in fields else name.split(".")
            if (value := _nested(fields.get(key.strip().lower()), path)) is None:
                continue
            self.never_found.pop(name, None)
            if role == "metadata":
                line.setdefault(role, {}).update(value if type(value) is dict else {name: value})
            elif role in _SEVERAL:
                line.setdefault(role, []).extend(as_list(value))
            else:
                line[role] = value
        return line


def _nested(value: Any, path: list[str]) -> Any:
    """Through a list of objects, a path gives a list."""
    if not path:
        return value
    if isinstance(value := value_in(value), list):
        return [_nested(each, path) for each in value]
    return _nested(value.get(path[0]), path[1:]) if isinstance(value, dict) else None
