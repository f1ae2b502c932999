"""The tables and questions of one part of a data set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tabqa_bench import Question, Table, UsageError
from tabqa_tasks.wording import quoted


def one_line(text: str) -> str:
    """Without line breaks or outer spaces, which some table formats cannot hold."""
    return " ".join(text.split())


@dataclass
class PartContents:
    """A reader fills it."""

    tables: dict[str, Table] = field(default_factory=dict)
    questions: list[tuple[str, Question]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    uneven: list[str] = field(default_factory=list)
    """The tables whose headings and cells differ in number, and were filled with empty ones."""

    def add_table(self, name: str, grid: Iterable[Sequence[str]], caption: str = "") -> None:
        """The first row of `grid` is the header."""
        rows = [[one_line(cell) for cell in row] for row in grid]
        width = max(map(len, rows), default=0)
        if not width:
            raise UsageError(f"the table {quoted(name)} is empty.")
        if any(len(row) < width for row in rows):
            self.uneven.append(name)
        header, *body = (tuple(row + [""] * (width - len(row))) for row in rows)
        table = Table(header, tuple(body), one_line(caption))
        if self.tables.setdefault(name, table) != table:
            raise UsageError(f"two different tables have the id {quoted(name)}.")

    def ask(self, table: str, question: Question) -> None:
        """Add a question about a table that has been added."""
        if table not in self.tables:
            raise UsageError(f"there is no table {quoted(table)} for the question {question.id}.")
        self.questions.append((table, question))

    def drop_copies_of(self, others: Iterable[Table]) -> tuple[int, int]:
        """Drop tables with the rows of one of `others`. Returns the tables and questions lost."""
        taken = {table.content for table in others}
        tables, questions = len(self.tables), len(self.questions)
        self.tables = {
            name: table for name, table in self.tables.items() if table.content not in taken
        }
        self.questions = [each for each in self.questions if each[0] in self.tables]
        return tables - len(self.tables), questions - len(self.questions)
