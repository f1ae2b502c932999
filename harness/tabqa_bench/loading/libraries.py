"""The installed libraries, by the name that each is imported under."""

import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path

from tabqa_bench.contracts.text import short_hash

OUR_PACKAGES = frozenset({"tabqa_bench", "tabqa_tasks", "tabqa_plugins", "tabqa_leaderboards"})


@dataclass
class Library:
    """A top-level package or module that an installer has put in a folder."""

    package: str
    folder: Path
    records: dict[metadata.Distribution, str]
    """The installer's list of files and their hashes, for each distribution that has a part."""

    @cached_property
    def digest(self) -> str:
        """Changes with the version, and with any file of a version that is installed again."""
        parts = []
        for distribution, record in self.records.items():
            parts.append(distribution.read_text("METADATA") or "")
            own = (line for line in record.splitlines() if line.startswith(self.package))
            parts += (line for line in own if ".pyc," not in line and ".dist-info/" not in line)
        return short_hash("\n".join(sorted(parts)))

    @cached_property
    def versions(self) -> dict[str, str]:
        """By the name of the distribution."""
        stated = (each.metadata for each in self.records if each.read_text("METADATA"))
        return {each["Name"]: each["Version"] for each in stated}


def package_of(module: str) -> str:
    """The top-level name: `torch` for `torch.nn`."""
    return module.partition(".")[0]


def library_of(package: str) -> Library | None:
    """The library that provides a top-level name, if one does."""
    found = (_libraries_in(Path(folder).absolute()).get(package) for folder in sys.path)
    return next(filter(None, found), None)


# Read once, as a process keeps running the version that it first imported.
@cache
def _libraries_in(folder: Path) -> dict[str, Library]:
    # Not packages_distributions(): it takes a second, and counts an editable install's sources.
    records: defaultdict[str, dict[metadata.Distribution, str]] = defaultdict(dict)
    for distribution in metadata.distributions(path=[str(folder)]):
        record = distribution.read_text("RECORD") or ""
        for top in {line.partition("/")[0] for line in record.splitlines()}:
            records[top.partition(".")[0]][distribution] = record
    return {package: Library(package, folder, parts) for package, parts in records.items()}
