"""WikiTableQuestions, from a copy of its repository or release."""

import csv
import io
import re
from pathlib import Path

from tabqa_bench import (
    ITEM_SEPARATOR,
    AnswerKind,
    Corpus,
    Question,
    QuestionList,
    Sources,
    Suite,
    Table,
    UsageError,
    printable,
)
from tabqa_tasks.datasets.wtq_accuracy import unescape
from tabqa_tasks.user_files.wording import counted, quoted

# The file under data/ lacks the canonical values that the official scoring needs.
TEST_QUESTIONS = Path("tagged/data/pristine-unseen-tables.tagged")
PROMPT = "Answer the question from the table. Separate several answers with |."
_FIELDS = ("id", "utterance", "context", "targetValue", "targetCanon")
_CELL = r'"(?:[^"\\]|\\.)*+"'
_AS_PUBLISHED = re.compile(rf"(?:{_CELL}(?:,{_CELL})*+(?:\n|\Z))++", re.DOTALL)


class WikiTableQuestions(Suite):
    """The WikiTableQuestions test set, from the folder that --data names."""

    takes = ("data",)
    revision = "1.0.2"
    licence = "CC BY-SA 4.0"
    citation = (
        "Pasupat and Liang, Compositional Semantic Parsing on Semi-Structured Tables, ACL 2015"
    )

    def load(self, sources: Sources) -> Corpus:
        if sources.data is None:
            raise UsageError(
                "it needs --data FOLDER, a copy of github.com/ppasupat/WikiTableQuestions."
            )
        return wtq_corpus(sources.data)


def wtq_corpus(data: Path) -> Corpus:
    """Ask the test questions in the folder `data`, or those of the .tagged file that it names."""
    is_tagged = data.suffix == ".tagged"
    path = data if is_tagged else data / TEST_QUESTIONS
    if not path.is_file():
        raise UsageError(
            f"There is no {path}. --data must be a copy of github.com/ppasupat/WikiTableQuestions: "
            "the folder that holds csv/ and tagged/."
        )
    folder = path.absolute().parent.parent.parent
    tables: dict[str, Table] = {}
    questions = []
    lines = csv.DictReader(_text(path), delimiter="\t", quoting=csv.QUOTE_NONE)
    if missing := [name for name in _FIELDS if name not in (lines.fieldnames or ())]:
        raise UsageError(
            f"{path} has no column {missing[0]}. It must be a file from tagged/data/, with its "
            "header line and its tabs as published."
        )
    ids: set[str] = set()
    for line in lines:
        if not any(isinstance(text, str) and text.strip() for text in line.values()):
            continue
        if missing := [name for name in _FIELDS if not line.get(name)]:
            raise UsageError(f"{path}, line {lines.line_num}: there is no {missing[0]}.")
        if line["id"] in ids:
            raise UsageError(f"{path}, line {lines.line_num}: {quoted(line['id'])} is repeated.")
        ids.add(line["id"])
        context = line["context"]
        if context not in tables:
            if Path(context).parts[0] != "csv" or ".." in Path(context).parts:
                raise UsageError(
                    f"{path}, line {lines.line_num}: {quoted(context)} is not in csv/."
                )
            tables[context] = read_table(folder / context)
        answers = tuple(dict.fromkeys((line["targetValue"], line["targetCanon"])))
        kind: AnswerKind = "list" if ITEM_SEPARATOR in answers[0] else "text"
        question = Question(unescape(line["utterance"]), answers, id=line["id"], kind=kind)
        questions.append((context, question))
    if not questions:
        raise UsageError(f"{path} has no questions.")
    note = f"{counted(len(questions), 'question')} about {counted(len(tables), 'table')}"
    return Corpus(
        test=tables,
        written={"wtq": QuestionList(questions, PROMPT)},
        metric="wtq_accuracy",
        notes=(f"{printable(path.name)}: {note}.",),
    )


def read_table(path: Path) -> Table:
    """Read one of the data set's CSV files, which escape with a backslash, a cell to a line."""
    text = _text(path).read().strip()
    refusal = UsageError(
        f"{path} is not a table as WikiTableQuestions writes them: a header and rows, with every "
        "cell in quotes. If another program saved it, restore the published file."
    )
    # Saved as ordinary CSV, its quotes and backslashes would be misread with no error.
    if not _AS_PUBLISHED.fullmatch(text):
        raise refusal
    reader = csv.reader(io.StringIO(text), escapechar="\\", doublequote=False, strict=True)
    try:
        header, *rows = (tuple(" ".join(cell.split()) for cell in row) for row in reader)
        table = Table(header, tuple(rows))
    except (csv.Error, UsageError) as error:
        raise refusal from error
    if not rows:
        raise refusal
    return table


def _text(path: Path) -> io.StringIO:
    try:
        return io.StringIO(path.read_text("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8 text.") from error
