"""Loading plugins, and finding what they provide by name."""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import pluggy

from tabqa_bench.contracts.errors import TabqaError, UsageError, blame, describe, unknown_name
from tabqa_bench.contracts.hooks import PROJECT, Hooks
from tabqa_bench.contracts.metrics import WholeRunMetric
from tabqa_bench.contracts.models import Model
from tabqa_bench.contracts.questions import Task
from tabqa_bench.contracts.suites import Split, Suite
from tabqa_bench.contracts.text import short_hash
from tabqa_bench.loading.libraries import OUR_PACKAGES, package_of
from tabqa_bench.loading.user_modules import ModuleFile, UserModules
from tabqa_bench.messages import say, stdout_diverted


def is_async(thing: object) -> bool:
    """Whether calling it gives something to await."""
    return inspect.iscoroutinefunction(thing) or inspect.iscoroutinefunction(type(thing).__call__)


_EXPECTED: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "model": ("a subclass of Model", lambda it: isinstance(it, type) and issubclass(it, Model)),
    "strategy": ("an async function", is_async),
    "task": ("a Task", lambda it: isinstance(it, Task)),
    "split": ("a Split", lambda it: isinstance(it, Split)),
    "suite": ("a Suite", lambda it: isinstance(it, Suite)),
    "perturbation": ("a function", callable),
    "metric": (
        "a function or a WholeRunMetric",
        lambda it: callable(it) or isinstance(it, WholeRunMetric),
    ),
}
PLURALS = {kind: f"{kind}s" for kind in _EXPECTED} | {"strategy": "strategies"}
"""By kind of thing. Its hook is `tabqa_` and the plural."""


@dataclass(frozen=True)
class Plugin:
    """A module that has loaded whole."""

    label: str
    module: str
    file: ModuleFile
    distribution: metadata.Distribution | None
    """`None` for a plugin that is not installed, but named with `--plugin`."""
    things: Mapping[str, Mapping[str, Any]]
    """By kind, then by name."""

    @property
    def is_ours(self) -> bool:
        return package_of(self.module) in OUR_PACKAGES


class Registry:
    """Everything that the plugins provide."""

    def __init__(self, plugins: Iterable[Plugin], user_modules: UserModules) -> None:
        self.plugins = tuple(plugins)
        self.user_modules = user_modules
        self.modules_at_start = frozenset([*sys.modules, *user_modules.imported])

    def names(self, kind: str) -> list[str]:
        """The names of one kind, in the order in which they were registered."""
        return list(dict.fromkeys(name for p in self.plugins for name in p.things[kind]))

    def provider(self, kind: str, name: str) -> Plugin:
        """The one plugin that provides a name."""
        claims = [plugin for plugin in self.plugins if name in plugin.things[kind]]
        if not claims:
            raise unknown_name(kind, name, self.names(kind))
        if len(claims) > 1:
            owners = " and ".join(plugin.label for plugin in claims)
            raise UsageError(f"The {kind} {name!r} is claimed by {owners}. Rename one.")
        return claims[0]

    def get(self, kind: str, name: str) -> Any:
        """The thing with this name."""
        return self.provider(kind, name).things[kind][name]

    def plugin_versions(self) -> dict[str, str]:
        """The version of each installed plugin, and a hash of each one that is a file."""
        versions = {}
        for plugin in self.plugins:
            if plugin.distribution is None:
                versions[plugin.file.path.name] = f"#{short_hash(repr(plugin.file.content))}"
            elif not plugin.is_ours:
                versions[plugin.distribution.name] = plugin.distribution.version
        return versions


@contextmanager
def open_registry(files: Iterable[str | Path] = ()) -> Iterator[Registry]:
    """Load the installed plugins and these files. Until it closes, plugins print to stderr."""
    with stdout_diverted(), closing(UserModules()) as modules:
        named = {}
        for file in map(Path, files):
            if not file.is_file():
                raise UsageError(f"Plugin {file}: there is no such file.")
            named[file.resolve()] = file
        plugins = list(_load_installed(modules))
        installed = {plugin.file.content for plugin in plugins}
        for path, file in named.items():
            if path.read_bytes() not in installed:
                plugins.append(_load(str(file), partial(modules.import_file, path), modules, None))
        yield Registry(plugins, modules)


def _load_installed(modules: UserModules) -> Iterator[Plugin]:
    # Not pluggy's loader: it stops at a broken plugin, and skips a repeated name in silence.
    for entry in {entry.value: entry for entry in metadata.entry_points(group=PROJECT)}.values():
        if package_of(entry.module) not in OUR_PACKAGES:
            modules.watch()
        label = f"{entry.dist.name} ({entry.name})" if entry.dist else entry.name
        try:
            yield _load(label, entry.load, modules, entry.dist)
        except TabqaError as error:
            say(f"{error} The other plugins still work.")


def _load(
    label: str,
    load: Callable[[], Any],
    modules: UserModules,
    distribution: metadata.Distribution | None,
) -> Plugin:
    with blame(f"Plugin {label}"):
        plugin = load()
        module = getattr(plugin, "__module__", None) or plugin.__name__
        return Plugin(label, module, modules.file_of(module), distribution, _call_hooks(plugin))


def _call_hooks(plugin: object) -> dict[str, dict[str, Any]]:
    manager = pluggy.PluginManager(PROJECT)
    manager.add_hookspecs(Hooks)
    try:
        manager.register(plugin)
    except pluggy.PluginValidationError as error:
        raise UsageError(f"a hook takes no arguments. {describe(error)}") from error
    hooks = [f"tabqa_{plural}" for plural in PLURALS.values()]
    defined = [caller.name for caller in manager.get_hookcallers(plugin) or ()]
    for name in defined:
        if name not in hooks:
            raise unknown_name("hook", name, hooks)
    for name in hooks:
        if hasattr(plugin, name) and name not in defined:
            raise UsageError(f"{name} needs @hookimpl on the line above it.")
    if not defined:
        raise UsageError(f"it defines no hook. Put @hookimpl on one of: {', '.join(hooks)}.")
    return {
        kind: _checked(kind, next(iter(getattr(manager.hook, hook)()), None))
        if hook in defined
        else {}
        for kind, hook in zip(PLURALS, hooks, strict=True)
    }


def _checked(kind: str, things: object) -> dict[str, Any]:
    expected, is_valid = _EXPECTED[kind]
    hook = f"tabqa_{PLURALS[kind]}"
    if not isinstance(things, Mapping):
        got = type(things).__name__
        raise UsageError(f"{hook} must return a dict of name to {kind}, not {got}.")
    checked = {}
    for name, thing in things.items():
        if not (isinstance(name, str) and name):
            raise UsageError(f"{hook} must use text for names, not {name!r}.")
        if isinstance(thing, type) and issubclass(thing, Task | Suite | WholeRunMetric):
            thing = thing()
        if not is_valid(thing):
            raise UsageError(f"the {kind} {name!r} must be {expected}, not {thing!r}.")
        checked[name] = thing
    return checked
