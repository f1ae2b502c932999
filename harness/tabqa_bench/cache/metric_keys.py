"""Telling whether two runs were scored by the same metric."""

import ast
import re

from tabqa_bench.cache.keys import fingerprint
from tabqa_bench.loading.libraries import OUR_PACKAGES, library_of, package_of
from tabqa_bench.loading.registry import Plugin, Registry
from tabqa_bench.version import VERSION


def metric_fingerprint(registry: Registry, name: str) -> str:
    """The metric's `revision`; or a hash of its plugin's code, and of whatever that imports.

    Call it after scoring, when the metric has imported all that it needs.
    """
    if revision := getattr(registry.get("metric", name), "revision", None):
        return str(revision)
    plugin = registry.provider("metric", name)
    modules = registry.user_modules.loaded()
    modules.pop(plugin.module, None)
    texts = [_without_models(plugin)]
    parts: dict[str, object] = {"": texts[0]}
    while texts:
        lines = (line for line in texts.pop().splitlines() if "import" in line)
        named = {package_of(plugin.module), *re.findall(r"\w+", " ".join(lines))}
        if not named.isdisjoint({"normalize", "tabqa_plugins", "tabqa_tasks"}):
            parts["tabqa-bench"] = VERSION  # it builds on our rules of matching
        for package in named - OUR_PACKAGES:
            if library := library_of(package):
                parts[package] = library.versions
        for module in [module for module in modules if package_of(module) in named]:
            texts.append(modules.pop(module).content.decode(errors="replace"))
            parts[module] = texts[-1].splitlines()
    return fingerprint(parts)[:16]


def _without_models(plugin: Plugin) -> str:
    """A model is edited often, and that must not part its runs, unless other code uses it."""
    left_out = {"tabqa_models", *(model.__name__ for model in plugin.things["model"].values())}
    sources = [
        (getattr(s, "name", ""), ast.unparse(s)) for s in ast.parse(plugin.file.content).body
    ]
    while True:
        kept = "\n".join(source for name, source in sources if name not in left_out)
        if not (used := left_out.intersection(re.findall(r"\w+", kept))):
            return kept
        left_out -= used
