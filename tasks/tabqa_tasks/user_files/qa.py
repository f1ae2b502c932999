"""A user's own questions."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any, get_args

from tabqa_bench import (
    CONTROL,
    AnswerKind,
    Corpus,
    Instruction,
    Query,
    Question,
    QuestionList,
    Sources,
    TableFormat,
    UsageError,
    printable,
    unknown_name,
)
from tabqa_tasks.arrangement import changes_that_keep
from tabqa_tasks.user_files.answers import answers_of
from tabqa_tasks.user_files.fields import Fields
from tabqa_tasks.user_files.files import read_records
from tabqa_tasks.user_files.grids import Options
from tabqa_tasks.user_files.json_tables import text_of
from tabqa_tasks.user_files.qa_tables import QuestionTables
from tabqa_tasks.wording import counted, named, quoted

DEFAULT_TASK = "qa"
PROMPT = "Answer the question from the table."
_DETAILS = frozenset({"kind", "labels", "passages", "metadata", "answers_needed", "answers"})


class _Questions(Sequence[tuple[str, Question]]):
    """One task's questions, each made when it is needed: a million would double the memory."""

    def __init__(self) -> None:
        self.rows: list[tuple[Any, ...]] = []

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[tuple[str, Question]]:
        return starmap(_question, self.rows)

    def __getitem__(self, at: Any) -> Any:
        rows = self.rows[at]
        return list(starmap(_question, rows)) if isinstance(at, slice) else _question(*rows)


def _question(
    table_id: str, text: str, answers: Any, id: str, details: dict[str, Any]
) -> tuple[str, Question]:
    if details.get("kind") == "list":
        answers = [[each] for each in answers]
    return table_id, Question(text, answers, id=id, **details)


class _Reader:
    """Collects the questions of one file."""

    def __init__(self, folder: Path, sources: Sources) -> None:
        self.options, self.fields = Options(sources), Fields(sources.columns)
        self.tables = QuestionTables(folder, self.options)
        self.tasks: dict[str, _Questions] = defaultdict(_Questions)
        self.perturbed: dict[str, dict[str, Query]] = defaultdict(dict)
        self.ids: set[str] = set()
        self.repeats: Counter[str] = Counter()
        self.has_lists = sources.answers == "all"
        self._shared: dict[Any, Any] = {}

    def add(self, line: dict[str, Any]) -> None:
        text = line.get("question")
        if type(text) is not str or not text.strip():
            raise self._lacks("question")
        if line.get("table") in (None, b"null"):
            raise self._lacks("table")
        text, instruction = text_of(text), line.get("instruction")
        if line.get("perturbation") not in (None, "", CONTROL):
            self._add_perturbed(line, text)
            return
        table_id, table = self.tables.tested(line)
        answer = line.get("answer")
        if (
            type(answer) is str
            and type(instruction) in (str, type(None))
            and _DETAILS.isdisjoint(line)
        ):
            key = answer, instruction  # the usual line, which says the same of any table
            if key not in self._shared:
                self._shared[key] = self._answers_and_details(line, table_id)
            answers, details = self._shared[key]
        else:
            answers, details = self._answers_and_details(line, table_id)
        task = text_of(line["task"]).strip() or DEFAULT_TASK if "task" in line else DEFAULT_TASK
        if "id" in line and (id := text_of(line["id"])):
            if id in self.ids:
                raise UsageError(f"an earlier question has the id {quoted(id)} too.")
        else:
            content = "\0".join((task, table.digest, text, details["instruction"] or "", *answers))
            id = hashlib.blake2b(content.encode(errors="surrogatepass"), digest_size=7).hexdigest()
            if id in self.ids:
                self.repeats[id] += 1
                id += f"-{self.repeats[id] + 1}"
        self.ids.add(id)
        self.tasks[task].rows.append((table_id, text, answers, id, details))

    def _answers_and_details(self, line: dict[str, Any], table_id: str) -> tuple[Any, Any]:
        answers, is_list = answers_of(line, self.tables.by_id[table_id], self.options)
        if not answers:
            raise self._lacks("answer")
        details = _details(line)
        if is_list:
            details["kind"], self.has_lists = "list", True
        elif (kind := line.get("kind")) in get_args(AnswerKind):
            details["kind"] = kind
        elif kind and "kind" in self.options.sources.columns:
            raise unknown_name("kind of answer", kind, get_args(AnswerKind))
        if details.get("kind") == "label" and not set(answers) <= set(details.get("labels", ())):
            raise UsageError(f"the answer {named(answers)} is not among the question's labels.")
        return self._shared.setdefault((answers,), answers), self._shared.setdefault(
            repr(details), details
        )

    def _add_perturbed(self, line: dict[str, Any], text: str) -> None:
        """As `data export` writes it: after its control, whose id it has with `@NAME`."""
        name, details = text_of(line["perturbation"]), _details(line)
        id = text_of(line.get("id")).removesuffix(f"@{name}")
        if id not in self.ids or id in self.perturbed[name]:
            raise UsageError(
                "a perturbed question needs its control above it, and that one's id with "
                f"{quoted('@' + name)}. To ask it by itself, give --column ignore=perturbation."
            )
        if (format := line.get("table_format")) not in (None, *get_args(TableFormat)):
            raise unknown_name("table_format", format, get_args(TableFormat))
        instruction, table = details["instruction"], self.tables.read(line)[0]
        instruction = str(Instruction(PROMPT)) if instruction is None else instruction
        instruction = self._shared.setdefault((None, instruction), instruction)
        passages = details.get("passages", ())
        self.perturbed[name][id] = Query(text, table, instruction, passages, format)

    def _lacks(self, role: str) -> UsageError:
        advice = f"If it has another name, give --column {role}=NAME."
        return UsageError(f"the {role} is missing or empty. {self.fields.listed()} {advice}")


def qa_corpus(path: Path, sources: Sources) -> Corpus:
    """Ask the questions in `path`."""
    reader = _Reader(path.parent, sources)
    # A table that is left as bytes is parsed once, and not for each question about it.
    table_field = sources.columns.get("table", "table")
    is_entered = any(f"{table_field}." in names for names in sources.columns.values())
    source, records = read_records(path, reader.options, "" if is_entered else table_field)
    for number, record in records:
        try:
            reader.add(reader.fields.by_role(record))
        except UsageError as error:
            raise source.error(number, error) from error
    if not reader.tasks:
        raise UsageError(f"{path} has no questions.")
    reader.fields.refuse_missing()
    if sources.parts != ("train",):  # there, an option may be meant for the tested file
        reader.options.refuse_unused()
    # One prompt for the whole file, so that it does not say which answers are lists.
    prompt = f"{PROMPT} Separate several answers with |." if reader.has_lists else PROMPT
    return Corpus(
        test=reader.tables.by_id,
        written={
            task: QuestionList(questions, prompt, keeps_answers=changes_that_keep)
            for task, questions in reader.tasks.items()
        },
        perturbed=dict(reader.perturbed),
        average="questions",
        notes=tuple(f"{printable(path.name)}: {note}." for note in _notes(reader)),
    )


def _details(line: dict[str, Any]) -> dict[str, Any]:
    """Optional fields of a `Question`."""
    instruction = line.get("instruction")
    details: dict[str, Any] = {"instruction": None if instruction is None else text_of(instruction)}
    for key in ("labels", "passages"):
        if texts := line.get(key):
            details[key] = tuple(map(text_of, texts if type(texts) is list else [texts]))
    if isinstance(metadata := line.get("metadata"), dict):
        details["metadata"] = {
            name: value
            for name, value in metadata.items()
            if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
        }
    return details


def _notes(reader: _Reader) -> Iterator[str]:
    yield (
        f"{counted(len(reader.ids), 'question')} in {counted(len(reader.tasks), 'task')}, "
        f"about {counted(len(reader.tables.by_id), 'table')}"
    )
    if reader.fields.ignored:
        yield f"ignored {named(reader.fields.ignored, 8)}"
    if reader.repeats:
        repeats = counted(reader.repeats.total(), "question repeats", "questions repeat")
        yield f"{repeats} an earlier one, and each is asked and counted"
