"""AIT-QA."""

from itertools import zip_longest
from typing import Annotated, Literal

from msgspec import Meta, Struct

from tabqa_bench import Part, Question, heading_path
from tabqa_tasks.datasets.contents import PartContents
from tabqa_tasks.datasets.copies import Copy, Upstream
from tabqa_tasks.datasets.public_suite import PublicSuite

QUESTIONS, TABLES = "raw_data/aitqa_questions.jsonl", "raw_data/aitqa_tables.jsonl"


class _Table(Struct):
    id: str
    column_header: list[list[str]]
    row_header: list[list[str]]
    data: list[list[str]]


class _Question(Struct):
    id: str
    table_id: str
    question: str
    answers: Annotated[tuple[str, ...], Meta(min_length=1)]
    type: str
    row_hierarchy_needed: Literal["Yes", "No"]


class AitQa(PublicSuite):
    """AIT-QA: questions about airlines' annual reports, with headings of several levels."""

    name = "aitqa"
    size = "515 test questions"
    revision = "1"
    licence = "CDLA-Sharing 1.0"
    citation = (
        "Katsis et al., AIT-QA: Question Answering Dataset over Complex Tables in the Airline "
        "Industry, 2021"
    )
    upstream = Upstream(
        "IBM/AITQA",
        "0efa4da837884479754f76c31202bd27142c2406",
        questions={"test": QUESTIONS},
        checksums={
            QUESTIONS: "323cd1e19562481dc8952c1db3604d0a9c1753a930f9be473fdc3a329b7220c9",
            TABLES: "9a8dbd4082fd2b547c3586fe87d1b9b52de4e1bf1fe9bd18595bc2210901bd77",
        },
    )
    prompt = "Answer the question with one cell or heading of the table, exactly as it is written."

    def read(self, copy: Copy, path: str, part: Part) -> PartContents:
        contents = PartContents()
        for table in copy.json_lines(TABLES, _Table):
            contents.add_table(table.id, _grid(table))
        for each in copy.json_lines(path, _Question):
            question = Question(
                each.question,
                tuple(answer.strip() for answer in each.answers),
                id=each.id,
                metadata={"type": each.type, "row_hierarchy": each.row_hierarchy_needed == "Yes"},
            )
            contents.ask(each.table_id, question)
        return contents


def _grid(table: _Table) -> list[list[str]]:
    """The rows' headings, if there are any, make a first column with no name."""
    header = list(map(heading_path, table.column_header))
    if not table.row_header:
        return [header, *table.data]
    nothing: list[str] = []
    rows = zip_longest(table.row_header, table.data, fillvalue=nothing)
    return [["", *header], *([heading_path(levels), *cells] for levels, cells in rows)]
