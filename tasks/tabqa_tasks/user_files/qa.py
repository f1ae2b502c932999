"""A user's own questions, and the tables that they are about."""

import json
import pickle
import re
import sys
from collections import Counter, UserList, defaultdict
from hashlib import blake2b
from pathlib import Path
from typing import Any, get_args

import tabqa_bench
from tabqa_bench import Corpus, Query, Question, QuestionList, Sources, Table, UsageError
from tabqa_tasks.arrangement import changes_that_keep
from tabqa_tasks.user_files.answers import answers_of
from tabqa_tasks.user_files.entries import Entries
from tabqa_tasks.user_files.fields import TABLE_ROLES, Fields
from tabqa_tasks.user_files.files import UserFile
from tabqa_tasks.user_files.grids import Grid, Options, Source
from tabqa_tasks.user_files.json_tables import FORMS, table_of, text_of, texts_of, value_in
from tabqa_tasks.user_files.layout import Layout
from tabqa_tasks.wording import counted, named, quoted

PROMPT = "Answer the question from the table."
_KINDS, _FORMATS = get_args(tabqa_bench.AnswerKind), get_args(tabqa_bench.TableFormat)
_DETAILS = frozenset({"kind", "labels", "passages", "metadata"})
_NO_DETAILS: dict[str, Any] = {}
_TABLE_FILE = re.compile(r"[^\0\n]*\.(?:[ct]sv|xlsx?|ods|jsonl?|parquet)", re.IGNORECASE)
_IN_PLACE = Source("its table", "", "row")


class _Tables:
    """Reads each table once, in whatever form. No answer has any say in how it is read."""

    def __init__(self, folder: Path, options: Options) -> None:
        self.by_id: dict[str, Table] = {}
        self._folder, self._options = folder, options
        self._by_form: dict[str | bytes, tuple[Table, str]] = {}
        self._id_of_digest: dict[str, str] = {}
        self._chosen = {r: name for r, name in options.sources.columns.items() if r in TABLE_ROLES}

    def tested(self, line: dict[str, Any]) -> tuple[str, Table]:
        """The id of a line's table, and the table."""
        table, path = self.read(line)
        if (table_id := self._id_of_digest.get(table.digest)) is None:
            label = line.get("table_id")
            table_id = str(label) if isinstance(label, str | int) else path
            if not table_id or table_id in self.by_id:
                table_id = f"qa:{table.digest[:12]}"
            self._id_of_digest[table.digest], self.by_id[table_id] = table_id, table
        return table_id, table

    def read(self, line: dict[str, Any]) -> tuple[Table, str]:
        """A line's table, and its path if it is in a file."""
        form, caption = line["table"], line.get("caption")
        key = form if type(form) is bytes and not caption else pickle.dumps((form, caption))
        if (known := self._by_form.get(key)) is not None:
            return known
        form = value_in(json.loads(form) if isinstance(form, bytes) else form)
        path = form.strip().replace("\\", "/") if isinstance(form, str) else ""
        # A question file may come from anyone, and what it names is sent to the model.
        if path and not _TABLE_FILE.fullmatch(path):
            raise UsageError(f"the table {quoted(path)} is not {FORMS}.")
        table = UserFile(self._folder / path, self._options).table()[1] if path else table_of(form)
        caption = tabqa_bench.heading_path(texts_of(caption)) or table.caption
        if self._chosen:  # as `--tables` would read it
            grid = Grid(_IN_PLACE, enumerate(map(list, (table.columns, *table.rows)), 1))
            by_label = Entries(Layout(grid, self._chosen), self._options).tables
            table = Table.of_diagnoses(row for rows in by_label.values() for row in rows)
        return self._by_form.setdefault(key, (Table(table.columns, table.rows, caption), path))


class _Questions(UserList[Any]):
    """One task's questions, each made when it is needed: a million would double the memory."""

    def __getitem__(self, at: Any) -> Any:
        table_id, text, answers, id, instruction, details = self.data[at]
        return table_id, Question(text, answers, id=id, instruction=instruction, **details)


class QuestionFile:
    """The questions of one file."""

    def __init__(self, path: Path, sources: Sources) -> None:
        self._name, self._options = tabqa_bench.printable(path.name), Options(sources)
        self._fields = Fields(sources.columns)
        self._tables = _Tables(path.parent, self._options)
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
        tasks, tables, keeps = self._tasks, self._tables.by_id, changes_that_keep
        written = {name: QuestionList(tasks[name], prompt, keeps_answers=keeps) for name in tasks}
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
        if not id:
            content = "\0".join((task, table.digest, text, instruction or "", *answers))
            id = blake2b(content.encode(errors="surrogatepass"), digest_size=7).hexdigest()
            if id in self._ids:
                self._repeats[id] += 1
                id += f"-{self._repeats[id] + 1}"
        if id in self._ids:
            raise UsageError(f"an earlier question has the id {quoted(id)} too.")
        self._ids.add(id)
        self._tasks[task].data.append((table_id, text, answers, id, instruction, details))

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
