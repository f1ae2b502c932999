"""A user's own questions, one to a line of JSON."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any, get_args, overload

from tabqa_bench import (
    CONTROL,
    AnswerKind,
    Corpus,
    Question,
    QuestionList,
    Table,
    UsageError,
    cell_text,
    printable,
    read_jsonl,
)
from tabqa_tasks.arrangement import changes_that_keep
from tabqa_tasks.user_files.files import codec_for
from tabqa_tasks.user_files.json_tables import text_of
from tabqa_tasks.user_files.numbers import values_of
from tabqa_tasks.user_files.qa_tables import QuestionTables
from tabqa_tasks.wording import counted, named, quoted

DEFAULT_TASK = "qa"
PROMPT = "Answer the question from the table."
_KEYS = frozenset({"question", "table", "answer", "answers", "task", "instruction", "id"})
_OPTIONAL_KEYS = frozenset({"kind", "labels", "passages", "metadata"})
_NO_FIELDS: dict[str, Any] = {}
_KINDS = get_args(AnswerKind)
_EXPORTED_KEYS = frozenset({"table_id", "group", "perturbation"})


class _Questions(Sequence[tuple[str, Question]]):
    """One task's questions, kept by column: a million objects would double the memory."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.texts: list[str] = []
        self.table_ids: list[str] = []
        self.answers: list[tuple[str, ...]] = []
        self.instructions: list[str | None] = []
        self.optional_fields: list[dict[str, Any]] = []

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, at: int) -> tuple[str, Question]: ...
    @overload
    def __getitem__(self, at: slice) -> list[tuple[str, Question]]: ...
    def __getitem__(self, at: int | slice) -> tuple[str, Question] | list[tuple[str, Question]]:
        if isinstance(at, slice):
            return [self[each] for each in range(len(self))[at]]
        return self.table_ids[at], Question(
            self.texts[at],
            self.answers[at],
            id=self.ids[at],
            instruction=self.instructions[at],
            **self.optional_fields[at],
        )


class _Reader:
    """Collects the lines of one file."""

    def __init__(self, tables: QuestionTables) -> None:
        self.tables = tables
        self.tasks: dict[str, _Questions] = defaultdict(_Questions)
        self.ids: set[str] = set()
        self.repeats: Counter[str] = Counter()
        self.keys: set[str] = set()
        self.used_keys = set(_KEYS | _EXPORTED_KEYS)
        self._shared: dict[Any, Any] = {}
        self._number_cells = cache(_number_cells)

    def add(self, line: dict[str, Any]) -> None:
        text, form = line.get("question"), line.get("table")
        if not isinstance(text, str) or not text.strip():
            raise UsageError(
                f"'question' must be text. The line has {named(line, 8) or 'no keys'}."
            )
        if form is None:
            raise UsageError(f"there is no 'table'. The line has {named(line, 8)}.")
        text = text_of(text)
        table_id = self.tables.id_of(form, line.get("table_id"))
        table = self.tables.by_id[table_id]
        answers = self._answers(line, table)
        self.tables.note_answers(table_id, answers)
        task = text_of(line["task"]).strip() or DEFAULT_TASK if "task" in line else DEFAULT_TASK
        if "perturbation" in line and (name := text_of(line["perturbation"])) not in ("", CONTROL):
            task += f"@{name}"
        instruction = line.get("instruction")
        if instruction is not None:
            instruction = self._shared.setdefault(instruction := text_of(instruction), instruction)

        if "id" in line and (question_id := text_of(line["id"])):
            if question_id in self.ids:
                raise UsageError(f"an earlier line has the id {quoted(question_id)} too.")
        else:
            content = "\0".join((task, table.digest, text, instruction or "", *answers))
            encoded = content.encode(errors="surrogatepass")
            question_id = hashlib.blake2b(encoded, digest_size=7).hexdigest()
            if question_id in self.ids:
                self.repeats[question_id] += 1
                question_id += f"-{self.repeats[question_id] + 1}"
        self.ids.add(question_id)
        self.keys.update(line)

        questions = self.tasks[task]
        questions.ids.append(question_id)
        questions.texts.append(text)
        questions.table_ids.append(table_id)
        questions.answers.append(self._shared.setdefault(answers, answers))
        questions.instructions.append(instruction)
        questions.optional_fields.append(self._optional_fields(line, text, answers))

    def _optional_fields(
        self, line: dict[str, Any], text: str, answers: tuple[str, ...]
    ) -> dict[str, Any]:
        if _OPTIONAL_KEYS.isdisjoint(line):
            return _NO_FIELDS
        fields = _in_exported_form(line)
        try:
            Question(text, answers, **fields)
        except (TypeError, ValueError) as error:
            raise UsageError(f"{error}.") from error
        self.used_keys.update(fields)
        shared: dict[str, Any] = self._shared.setdefault((None, repr(fields)), fields)
        return shared

    def _answers(self, line: dict[str, Any], table: Table) -> tuple[str, ...]:
        answers: dict[str, None] = {}
        for given in (line.get("answer"), line.get("answers")):
            for value in given if isinstance(given, list) else () if given is None else (given,):
                if not (text := text_of(value)).strip():
                    continue
                answers[text] = None
                if type(value) in (int, float):
                    # JSON does not keep a number's spelling: 2.50 arrives as 2.5.
                    answers[text.removesuffix(".0")] = None
                    answers.update(self._number_cells(table).get(Decimal(text), ()))
        if not answers:
            raise UsageError(f"'answer' or 'answers' is missing or empty: it has {named(line, 8)}.")
        return tuple(answers)


def qa_corpus(path: Path, encoding: str | None) -> Corpus:
    """Ask the questions in `path`."""
    reader = _Reader(QuestionTables(path.parent, encoding))
    for number, line in read_jsonl(path, codec_for(encoding or "utf-8")):
        try:
            reader.add(line)
        except UsageError as error:
            raise UsageError(f"{path}, line {number}: {error}") from error
    if not reader.tasks:
        raise UsageError(f"{path} has no questions.")
    try:
        reader.tables.finish()
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from error
    return Corpus(
        test=reader.tables.by_id,
        written={
            task: QuestionList(each, _prompt(each), keeps_answers=changes_that_keep)
            for task, each in reader.tasks.items()
        },
        notes=tuple(f"{printable(path.name)}: {note}." for note in _notes(reader)),
    )


def _prompt(questions: _Questions) -> str:
    """The same for a whole task, so that it does not say which of its answers are lists."""
    has_lists = any(fields.get("kind") == "list" for fields in questions.optional_fields)
    return f"{PROMPT} Separate several answers with |." if has_lists else PROMPT


def _in_exported_form(line: dict[str, Any]) -> dict[str, Any]:
    """The optional fields that look as `data export` writes them. A file may have its own."""
    fields: dict[str, Any] = {}
    if line.get("kind") in _KINDS:
        fields["kind"] = line["kind"]
    for key in ("labels", "passages"):
        if isinstance(texts := line.get(key), list) and all(isinstance(t, str) for t in texts):
            fields[key] = tuple(texts)
    if isinstance(metadata := line.get("metadata"), dict):
        fields["metadata"] = {
            name: value
            for name, value in metadata.items()
            if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
        }
    return fields


def _number_cells(table: Table) -> dict[Decimal, dict[str, None]]:
    """The ways in which a table spells each of its numbers."""
    spellings: dict[Decimal, dict[str, None]] = defaultdict(dict)
    for row in table.rows:
        for cell in map(cell_text, row):
            for number in values_of(cell):
                spellings[number][cell] = None
    return spellings


def _notes(reader: _Reader) -> Iterator[str]:
    tables = reader.tables.by_id
    yield (
        f"{counted(len(reader.ids), 'question')} in {counted(len(reader.tasks), 'task')}, "
        f"about {counted(len(tables), 'table')}"
    )
    if changes := "; ".join(reader.tables.notes()):
        yield changes
    if ignored := sorted(reader.keys - reader.used_keys):
        yield f"ignored {named(ignored, 8)}"
    if reader.repeats:
        repeats = counted(reader.repeats.total(), "line repeats", "lines repeat")
        yield f"{repeats} an earlier one, and each is asked and counted"
