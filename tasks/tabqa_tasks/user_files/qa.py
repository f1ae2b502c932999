"""A user's own questions, and the tables that they are about."""

import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Any, get_args

import tabqa_bench
from tabqa_bench import Corpus, Query, Question, QuestionList, Sources, UsageError
from tabqa_tasks.arrangement import changes_that_keep
from tabqa_tasks.user_files.answers import answers_of
from tabqa_tasks.user_files.fields import Fields
from tabqa_tasks.user_files.files import UserFile
from tabqa_tasks.user_files.grids import Options
from tabqa_tasks.user_files.json_tables import text_of, texts_of
from tabqa_tasks.user_files.qa_tables import QuestionTables
from tabqa_tasks.wording import counted, named, quoted

PROMPT = "Answer the question from the table."
_KINDS, _FORMATS = get_args(tabqa_bench.AnswerKind), get_args(tabqa_bench.TableFormat)
_DETAILS = frozenset({"kind", "labels", "passages", "metadata"})
_NO_DETAILS: dict[str, Any] = {}


class _Questions(Sequence[Any]):
    """One task's questions, each made when it is needed: a million would double the memory."""

    FIELDS = 6

    def __init__(self) -> None:
        self._fields: list[Any] = []  # end to end, which takes half the room of a tuple each

    def add(
        self, table_id: str, text: str, answers: Any, id: str, instruction: Any, details: Any
    ) -> None:
        self._fields += (table_id, text, answers, id, instruction, details)

    def __len__(self) -> int:
        return len(self._fields) // self.FIELDS

    def __getitem__(self, at: Any) -> Any:
        start = range(len(self))[at] * self.FIELDS
        table_id, text, answers, id, instruction, details = self._fields[
            start : start + self.FIELDS
        ]
        return table_id, Question(text, answers, id=id, instruction=instruction, **details)


class QuestionFile:
    """The questions of one file."""

    def __init__(self, path: Path, sources: Sources) -> None:
        self._name, self._options = tabqa_bench.printable(path.name), Options(sources)
        self._fields = Fields(sources.columns)
        self._tables = QuestionTables(path.parent, self._options)
        self._tasks: dict[str, _Questions] = defaultdict(_Questions)
        self._perturbed: dict[str, dict[str, Query]] = {}
        self._ids: set[str] = set()
        self._repeats: Counter[str] = Counter()
        self._details: dict[str, dict[str, Any]] = {}  # one copy of each, to save memory
        self._answers: dict[Any, Any] = {}  # likewise
        # A table that is left as bytes is parsed once, and not for each question about it.
        unparsed = "" if "table." in " ".join(sources.columns.values()) else "table"
        source, records = UserFile(path, self._options, "JSONL").records(unparsed)
        for number, record in records:
            try:
                self._add(record)
            except UsageError as error:
                raise source.error(number, error) from error
        if not self._tasks:
            raise UsageError(f"{path} has no questions.")
        for name, role in self._fields.never_found.items():
            raise UsageError(f"{path}: no question has {name!r}, for --column {role}.")

    def corpus(self) -> Corpus:
        # One prompt for the whole file, so that it does not say which answers are lists.
        has_lists = any(details.get("kind") == "list" for details in self._details.values())
        prompt = f"{PROMPT} Separate several answers with |." if has_lists else PROMPT
        tasks, tables = self._tasks, self._tables.by_id
        written = {
            name: QuestionList(questions, prompt, keeps_answers=changes_that_keep)
            for name, questions in tasks.items()
        }
        note = f"{self._name}: {counted(len(self._ids), 'question')} in "
        note += f"{counted(len(tasks), 'task')}, about {counted(len(tables), 'table')}"
        if self._repeats:
            note += f"; {counted(self._repeats.total(), 'is a repeat', 'are repeats')}, asked again"
        if self._fields.ignored:
            note += f"; ignored {named(self._fields.ignored, 8)}"
        return Corpus(
            test=tables,
            written=written,
            perturbed=self._perturbed,
            notes=(f"{note}.",),
            average="questions",
            unused_options=self._options.unused(),
        )

    def _add(self, record: dict[str, Any]) -> None:
        line = self._fields.by_role(record)
        if type(text := line.get("question")) is not str or not text.strip():
            raise _missing("question", record)
        if line.get("table") in (None, b"null"):
            raise _missing("table", record)
        text, id = text_of(text), text_of(line["id"]) if "id" in line else ""
        if (instruction := line.get("instruction")) is not None:
            instruction = sys.intern(text_of(instruction))  # many lines have the same
        if line.get("perturbation") not in (None, "", tabqa_bench.CONTROL):
            return self._add_perturbed(line, text, id, instruction)
        table_id, table = self._tables.tested(line)
        answers, is_list = answers_of(line, table, self._options)
        if not answers:
            raise _missing("answer", record)
        answers, details = self._answers.setdefault(answers, answers), _NO_DETAILS
        if is_list or not _DETAILS.isdisjoint(line):
            answers, details = self._with_details(line, answers, is_list)
        task = (text_of(line["task"]).strip() if "task" in line else "") or "qa"
        id = id or self._id_from(task, table.digest, text, instruction or "", *answers)
        if id in self._ids:
            raise UsageError(f"an earlier question has the id {quoted(id)} too.")
        self._ids.add(id)
        self._tasks[task].add(table_id, text, answers, id, instruction, details)

    def _id_from(self, *content: str) -> str:
        """A hash, with a number after it if the question is a repeat."""
        id = blake2b("\0".join(content).encode(errors="surrogatepass"), digest_size=7).hexdigest()
        if id not in self._ids:
            return id
        self._repeats[id] += 1
        return f"{id}-{self._repeats[id] + 1}"

    def _with_details(self, line: dict[str, Any], answers: Any, is_list: bool) -> tuple[Any, Any]:
        """The answers as a `Question` holds them, and its optional fields."""
        details: dict[str, Any] = {key: texts_of(line.get(key)) for key in ("labels", "passages")}
        kind = "list" if is_list else line.get("kind")
        if kind in _KINDS or (kind and "kind" in self._options.sources.columns):
            details["kind"] = kind
        if isinstance(metadata := line.get("metadata"), dict):
            single = {k: v for k, v in metadata.items() if isinstance(v, str | int | float)}
            details["metadata"] = {key: value for key, value in single.items() if value == value}
        answers = [[each] for each in answers] if is_list else answers
        try:
            question = Question("", answers, **details)
        except (TypeError, ValueError) as error:
            raise UsageError(f"{error}.") from error
        return question.answers, self._details.setdefault(repr(details), details)

    def _add_perturbed(self, line: dict[str, Any], text: str, id: str, instruction: Any) -> None:
        """As `data export` writes it: after its control, whose id it has with `@NAME`."""
        name, format = text_of(line["perturbation"]), line.get("table_format")
        queries, id = self._perturbed.setdefault(name, {}), id.removesuffix(f"@{name}")
        if id not in self._ids or id in queries or instruction is None:
            cause = "a perturbed question needs its control above it, as `data export` writes them."
            raise UsageError(f"{cause} To ask it by itself, give --column ignore=perturbation.")
        if format not in (None, *_FORMATS):
            raise tabqa_bench.unknown_name("table_format", str(format), _FORMATS)
        passages = texts_of(line.get("passages"))
        queries[id] = Query(text, self._tables.read(line)[0], instruction, passages, format)


def _missing(role: str, record: dict[str, Any]) -> UsageError:
    advice = f"If it is one of {named(record, 10)}, give --column {role}=NAME."
    return UsageError(f"the {role} is missing or empty. {advice}")
