"""A data set's files, in the user's folder or downloaded, compared with the pinned ones."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from tabqa_bench import Part, TabqaError, UsageError
from tabqa_tasks.datasets.downloading import download
from tabqa_tasks.wording import quoted

Shape = TypeVar("Shape")


class Upstream(NamedTuple):
    """Where a data set is published."""

    repository: str
    commit: str
    questions: Mapping[Part, str]
    """The file of each part that it has."""
    checksums: Mapping[str, str]
    """SHA-256, by the path of a file or the name of a group of files, with LF as the line end.

    That of a group covers its files one after another, in the order of their paths.
    """


@dataclass
class Copy:
    """A folder with upstream's layout."""

    upstream: Upstream
    folder: Path
    is_local: bool
    """Whether it is the user's. Otherwise it is in the cache, and is filled as it is read."""
    differing: list[str] = field(default_factory=list)
    """What has been read from the user's folder that is not as published."""

    def text(self, path: str) -> str:
        """One file."""
        return self.texts([path], path)[path]

    def json(self, path: str, shape: type[Shape]) -> Shape:
        """A file of one JSON document."""
        return self.decoded(self.text(path), shape, path)

    def json_lines(self, path: str, shape: type[Shape]) -> list[Shape]:
        """A file with a JSON document on each line."""
        lines = enumerate(self.text(path).split("\n"), 1)
        return [self.decoded(line, shape, f"{path}, line {n}") for n, line in lines if line.strip()]

    def decoded(self, text: str, shape: type[Shape], place: str) -> Shape:
        """JSON that must have this shape."""
        try:
            return msgspec.json.decode(text, type=shape)
        except (msgspec.DecodeError, RecursionError) as error:
            raise self.refusal(place, str(error)) from error

    def refusal(self, place: str, cause: str) -> UsageError:
        """For a file that cannot be read as the data set's."""
        advice = "Restore the published file" if self.is_local else "Delete it to download it again"
        return UsageError(f"{self.folder / place}: {cause}. {advice}.")

    def texts(
        self,
        paths: Iterable[str],
        group: str,
        commit: str | None = None,
        essence: Callable[[str, str], bytes] | None = None,
    ) -> dict[str, str]:
        """Files that share a checksum: of their text, or else of `essence(path, text)`."""
        paths = list(dict.fromkeys(paths))
        for path in paths:
            # A table's name comes from a file, and must not lead out of the folder.
            if Path(path).anchor or ".." in Path(path).parts:
                raise UsageError(f"the table {quoted(path)} is outside the data set's folder.")
        if not self.is_local:
            download(self.upstream.repository, commit or self.upstream.commit, paths, self.folder)
        texts = {path: self._read(path) for path in paths}
        self.check(texts, group, essence)
        return texts

    def check(
        self, texts: Mapping[str, str], group: str, essence: Callable[[str, str], bytes] | None
    ) -> None:
        """Compare files with the group's checksum, if it has one."""
        if group not in self.upstream.checksums:
            return
        digest = hashlib.sha256()
        for path, text in sorted(texts.items()):
            digest.update(essence(path, text) if essence else text.encode())
        if digest.hexdigest() == self.upstream.checksums[group]:
            return
        if self.is_local:
            self.differing.append(group)
            return
        for path in texts:
            (self.folder / path).unlink(missing_ok=True)
        raise TabqaError(
            f"the download of {group} has the wrong checksum, and was deleted. Run the command "
            f"again, or give --data FOLDER, a copy of github.com/{self.upstream.repository}."
        )

    def _read(self, path: str) -> str:
        try:
            return (self.folder / path).read_text("utf-8-sig")
        except OSError as error:
            raise UsageError(
                f"Cannot read {self.folder / path}: {error.strerror}. --data must be a copy of "
                f"github.com/{self.upstream.repository} that has the parts in use. "
                "Without --data, they are downloaded."
            ) from error
        except UnicodeError as error:
            raise self.refusal(path, "this is not UTF-8 text") from error
