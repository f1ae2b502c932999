"""Importing the user's modules afresh, and keeping the text that each one ran from.

Python trusts a compiled file whose source has the same size and modification time, and never
reloads a module. Either would store an old model's answers under the hash of a new one's source.
"""

import importlib.util
import os
import sys
import sysconfig
import traceback
from collections.abc import Sequence
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import NamedTuple

from tabqa_bench.contracts.errors import UsageError
from tabqa_bench.loading.libraries import OUR_PACKAGES, library_of, package_of

PLUGIN_FILE_PREFIX = "tabqa_plugin_"
_NOT_THE_USERS = sys.stdlib_module_names | OUR_PACKAGES | {"__main__", "__mp_main__"}


class ModuleFile(NamedTuple):
    """A module's file, as it was when it ran."""

    path: Path
    content: bytes


class UserModules:
    """The user's modules are all that belong neither to Python, nor to us, nor to a library."""

    def __init__(self) -> None:
        self.imported: dict[str, ModuleFile] = {}
        self.not_found: set[str] = set()
        """What the user's modules tried to import in vain."""
        self._plugin_folders: list[str] = []
        self._set_aside: dict[str, ModuleType] = {}
        self._usual_code = SourceFileLoader.get_code
        self._search_path = list(sys.path)
        self.place = (os.getcwd(), *sys.path)  # noqa: PTH109
        """What decides the file that an import finds."""

    def watch(self) -> None:
        """From now until `close`, every import of a user's module reads its source."""
        if self not in sys.meta_path:
            self._set_aside = _unload()
            sys.meta_path.insert(0, self)
            # On the loader itself, to see a file that is loaded by its path as well.
            SourceFileLoader.get_code = lambda loader, name: self._code(loader, name)  # type: ignore
            importlib.invalidate_caches()

    def close(self) -> None:
        """Leave the process with the modules and the search path that it had."""
        if self in sys.meta_path:
            sys.meta_path.remove(self)
            SourceFileLoader.get_code = self._usual_code  # type: ignore
            _unload()
            sys.modules.update(self._set_aside)
            sys.path[:] = self._search_path

    def loaded(self) -> dict[str, ModuleFile]:
        """The user's modules that have run so far, by name."""
        others = {name: path for name, path in _users_files().items() if name not in self.imported}
        return {name: _as_first_read(path) for name, path in others.items()} | self.imported

    def helpers(self) -> dict[str, ModuleFile]:
        """Those that a plugin could import, which leaves out the plugin files themselves."""
        loaded = self.loaded().items()
        return {name: file for name, file in loaded if not name.startswith(PLUGIN_FILE_PREFIX)}

    def file_of(self, name: str) -> ModuleFile:
        """Of any module that has been imported."""
        return self.imported.get(name) or _as_first_read(Path(sys.modules[name].__file__ or ""))

    def import_file(self, path: Path) -> ModuleType:
        """Run a plugin file. It may import modules beside it, which no library can."""
        self.watch()
        if str(path.parent) not in self._plugin_folders:
            self._plugin_folders.append(str(path.parent))
        for package in {package_of(name) for name in self.imported}:
            self._beside_a_plugin(package)  # refuses a second module of that name
        name = f"{PLUGIN_FILE_PREFIX}{path.stem}".replace(".", "_")
        while name in self.imported:
            name += "_"
        loader = SourceFileLoader(name, str(path))
        spec = importlib.util.spec_from_file_location(name, path, loader=loader)
        assert spec
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        loader.exec_module(module)
        return module

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """The import system's hook."""
        if path is not None or not self._user_is_importing():
            return None
        if (spec := self.locate(name)) is None:
            self.not_found.add(name)
        return spec

    def locate(self, name: str) -> ModuleSpec | None:
        """What a user's module would get if it imported this top-level name."""
        beside = self._beside_a_plugin(name)
        # A folder of data, which has no origin, must not hide the library that has its name.
        if beside and beside.origin:
            return beside
        finders = (finder for finder in sys.meta_path if not isinstance(finder, UserModules))
        return next(filter(None, (finder.find_spec(name, None) for finder in finders)), beside)

    def _code(self, loader: SourceFileLoader, name: str) -> CodeType | None:
        path = Path(loader.path).absolute()
        is_plugin_file = name.startswith(PLUGIN_FILE_PREFIX)
        if not (is_plugin_file or (_can_reload(path) and _is_users(name, path))):
            return self._usual_code(loader, name)
        while name in self.imported and self.imported[name].path != path:
            name += "_"  # files that are loaded by path may all be given one name
        file = self.imported[name] = ModuleFile(path, path.read_bytes())
        return loader.source_to_code(file.content, loader.path)

    def _user_is_importing(self) -> bool:
        callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
        machinery = (__name__, "importlib", "_frozen_importlib")
        return next((c for c in callers if not c.startswith(machinery)), None) in self.imported

    def _beside_a_plugin(self, name: str) -> ModuleSpec | None:
        if name in _NOT_THE_USERS:
            return None
        specs = filter(None, (PathFinder.find_spec(name, [each]) for each in self._plugin_folders))
        if len(rivals := [spec.origin for spec in specs if spec.origin]) > 1:
            raise UsageError(f"{' and '.join(rivals)} are both the module {name!r}. Rename one.")
        return PathFinder.find_spec(name, self._plugin_folders)


def _path_of(name: str) -> Path | None:
    # Through the dictionary, because asking a lazy module for an attribute imports more.
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return Path(file) if isinstance(file, str) else None


def _is_users(name: str, path: Path) -> bool:
    package = package_of(name)
    if package in _NOT_THE_USERS or path.parent == Path(sysconfig.get_path("stdlib")):
        return False
    library = library_of(package)
    home = _path_of(package) or path
    return not (library and library.folder in home.parents[: name.count(".") + 2])


def _can_reload(path: Path) -> bool:
    """Compiled code cannot be run twice, and what lies among the libraries may be in our use."""
    return path.suffix == ".py" and {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def _users_files() -> dict[str, Path]:
    # A package's own file settles it for thousands of a library's modules at once.
    names = list(sys.modules)
    packages = {package_of(name) for name in names} - _NOT_THE_USERS
    packages = {name for name in packages if not (path := _path_of(name)) or _is_users(name, path)}
    paths = {name: _path_of(name) for name in names if package_of(name) in packages}
    return {
        name: path
        for name, path in paths.items()
        if path and _is_users(_own_name(name), path) and path.is_file()
    }


def _own_name(name: str) -> str:
    """SciPy also registers some of its compiled modules under names outside its package."""
    return str(vars(sys.modules[name]).get("__name__", name))


def _unload() -> dict[str, ModuleType]:
    """Take out of `sys.modules` each of the user's packages that can be imported again."""
    files = _users_files()
    fixed = {package_of(name) for name, path in files.items() if not _can_reload(path)}
    packages = {package_of(name) for name in files} - fixed
    whole = {package for package in packages if package in files or not library_of(package)}
    return {
        name: sys.modules.pop(name)
        for name in list(sys.modules)
        if (package := package_of(name)) in whole or (package in packages and name in files)
    }


@cache
def _as_first_read(path: Path) -> ModuleFile:
    return ModuleFile(path.absolute(), path.read_bytes())
