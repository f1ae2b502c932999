"""The code that some work depended on: whatever had been imported when it was done.

That is more than the model needs, so the rule errs toward doing the work again.
"""

import hashlib
import os
import platform
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

from tabqa_bench.cache.keys import fingerprint
from tabqa_bench.loading.libraries import OUR_PACKAGES, library_of, package_of
from tabqa_bench.loading.model_spec import ModelSpec
from tabqa_bench.version import VERSION

ABSENT = "absent"
"""The digest of a module that an optional import did not find."""


class Dependency(Struct, frozen=True, order=True):
    """Python, our own code, a library, or one of the user's modules."""

    name: str
    digest: str
    versions: tuple[tuple[str, str], ...] = ()
    """For people: the name and version that it was installed under."""
    path: str = ""
    """A user's module's file, from the plugin's folder if it lies in there."""
    place: str = ""
    """A hash of all that led an import to that file."""


def imported_so_far(spec: ModelSpec) -> frozenset[Dependency]:
    """What the model's work in this process may have depended on."""
    found = list(foundations().values())
    for package in {package_of(name) for name in list(sys.modules)} - OUR_PACKAGES:
        if not package.startswith("__") and (library := library_of(package)):
            found.append(Dependency(package, library.digest, tuple(library.versions.items())))
    folder = spec.home.file.path.parent
    for name, file in spec.registry.user_modules.helpers().items():
        # Our own models import nothing that came before them, nor what a strategy imports.
        is_foreign = spec.prompting or name in spec.registry.modules_at_start
        if not (spec.home.is_ours and is_foreign):
            path = os.path.relpath(file.path, folder) if folder in file.path.parents else file.path
            found.append(Dependency(name, _digest(file.content), (), str(path), place_of(spec)))
    if not spec.home.is_ours:
        missing = spec.registry.user_modules.not_found - sys.modules.keys()
        found += (Dependency(name, ABSENT) for name in missing)
    return frozenset(found)


def changed_since(dependencies: frozenset[Dependency], spec: ModelSpec) -> list[str]:
    """The names of those that are not now what they were."""
    loaded = spec.registry.user_modules.loaded()

    def digest_now(dependency: Dependency) -> str | None:
        name = dependency.name
        if dependency.digest == ABSENT:
            return None if name in loaded or spec.registry.user_modules.locate(name) else ABSENT
        if not dependency.path:
            current = foundations().get(name) or library_of(name)
            return current.digest if current and name not in shadowed else None
        if name in loaded:
            return _digest(loaded[name].content)
        # It is imported only as the model runs, and from another place that may find another file.
        path = spec.home.file.path.parent / dependency.path
        is_there = dependency.place == place_of(spec) and path.is_file()
        return _digest(path.read_bytes()) if is_there else None

    shadowed = loaded.keys() - {each.name for each in dependencies if each.path}
    return sorted({each.name for each in dependencies if digest_now(each) != each.digest})


def place_of(spec: ModelSpec) -> str:
    """Changes if the plugin is moved or copied, or is run from elsewhere."""
    return fingerprint(spec.home.file.path, spec.registry.user_modules.place)[:16]


@cache
def foundations() -> dict[str, Dependency]:
    """Python and our own code, as they were when this process began to use them."""
    specs = map(find_spec, sorted(OUR_PACKAGES - {"tabqa_leaderboards"}))
    folders = (Path(spec.origin).parent for spec in specs if spec and spec.origin)
    sources = (path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py")))
    python = platform.python_version()
    return {
        name: Dependency(name, digest, ((name, version),))
        for name, digest, version in (
            ("tabqa-bench", _digest(b"\0".join(sources)), VERSION),
            ("python", python, python),
        )
    }


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
