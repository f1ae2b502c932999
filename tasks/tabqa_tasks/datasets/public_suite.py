"""What the public data sets share: finding the files, and making a corpus of the parts in use."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Literal

from tabqa_bench import Corpus, Part, QuestionList, Sources, Suite, UsageError, cache_root, say
from tabqa_tasks.arrangement import changes_that_keep
from tabqa_tasks.datasets.contents import PartContents
from tabqa_tasks.datasets.copies import Copy, Upstream
from tabqa_tasks.wording import counted, named, some


class PublicSuite(Suite):
    """A data set in a GitHub repository, with one written task of the suite's name."""

    takes = ("data",)
    name: ClassVar[str]
    shares_files_with: ClassVar[str | None] = None
    upstream: ClassVar[Upstream]
    prompt: ClassVar[str]
    metrics: ClassVar[tuple[str, ...]] = ("exact_match",)
    """The first ranks."""
    average: ClassVar[Literal["tasks", "questions"]] = "questions"

    @abstractmethod
    def read(self, copy: Copy, path: str, part: Part) -> PartContents:
        """One part, whose questions are in the file `path`."""

    def load(self, sources: Sources) -> Corpus:
        return self.corpus(self._copy(sources.data), sources.parts)

    def corpus(self, copy: Copy, parts: tuple[Part, ...]) -> Corpus:
        """Of those `parts` that the data set has."""
        self._say_licence_once()
        files = copy.upstream.questions
        read = {part: self.read(copy, files[part], part) for part in parts if part in files}
        for part, contents in read.items():
            if not contents.questions:
                raise copy.refusal(files[part], "there are no questions")
        train, dev, test = (read.get(part, PartContents()) for part in ("train", "dev", "test"))
        notes = list(self._notes(copy, read))
        if train.tables:
            tables, questions = train.drop_copies_of([*dev.tables.values(), *test.tables.values()])
            if tables:
                notes.append(
                    f"{self.name}: left out of training, as copies of tested tables: "
                    f"{counted(tables, 'table')} with {counted(questions, 'question')}."
                )
        task = QuestionList(
            test.questions, self.prompt, train.questions, dev.questions, changes_that_keep
        )
        return Corpus(
            train=train.tables,
            dev=dev.tables,
            test=test.tables,
            written={self.name: task},
            metric=self.metrics[0],
            other_metrics=self.metrics[1:],
            average=self.average,
            notes=tuple(notes),
            is_as_published=not copy.differing,
        )

    def _notes(self, copy: Copy, read: Mapping[Part, PartContents]) -> Iterator[str]:
        for contents in read.values():
            yield from contents.notes
            if contents.uneven:
                yield (
                    f"{self.name}: headings and cells differ in number in {named(contents.uneven)}"
                    ", so empty ones were added at the end."
                )
        if copy.differing:
            yield (
                f"Warning: this is not the official {self.name}, and its scores are not comparable "
                f"with published ones. {copy.folder} differs from commit "
                f"{self.upstream.commit[:7]} in {some(copy.differing)}."
            )

    @property
    def _cache(self) -> Path:
        folder = cache_root() / "data" / (self.shares_files_with or self.name)
        return folder / self.upstream.commit[:7]

    def _copy(self, data: Path | None) -> Copy:
        if data is None:
            return Copy(self.upstream, self._cache, is_local=False)
        files = self.upstream.questions
        folders = [data, data / self.name, data / (self.shares_files_with or self.name)]
        for folder in folders:
            if any((folder / path).is_file() for path in files.values()):
                return Copy(self.upstream, folder, is_local=True)
        raise UsageError(
            f"There is no {data / files['test']}. --data must be a copy of "
            f"github.com/{self.upstream.repository}, or a folder that holds one as {self.name}/."
        )

    def _say_licence_once(self) -> None:
        if (said := self._cache / ".licence-said").exists():
            return
        say(f"{self.name} is under the licence {self.licence}. Please cite: {self.citation}.")
        with suppress(OSError):  # a local copy needs no cache
            said.parent.mkdir(parents=True, exist_ok=True)
            said.touch()
