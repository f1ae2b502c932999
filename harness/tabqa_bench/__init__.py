"""A benchmark harness for table question answering. These names are the public API."""

from tabqa_bench.contracts.errors import TabqaError, UsageError, unknown_name
from tabqa_bench.contracts.hooks import hookimpl
from tabqa_bench.contracts.instructions import Instruction
from tabqa_bench.contracts.jsonl import read_jsonl
from tabqa_bench.contracts.metrics import Metric, WholeRunMetric
from tabqa_bench.contracts.models import Context, Estimate, Model, Trainable
from tabqa_bench.contracts.perturbations import (
    CONTROL,
    ROW_LOOKUP,
    Perturbation,
    PerturbationContext,
    TableChange,
)
from tabqa_bench.contracts.queries import Answer, Example, Query
from tabqa_bench.contracts.questions import (
    ITEM_SEPARATOR,
    AnswerKind,
    ContrastSet,
    Question,
    QuestionList,
    Task,
)
from tabqa_bench.contracts.suites import ALL, Corpus, Sources, Split, Suite
from tabqa_bench.contracts.table_formats import TableFormat
from tabqa_bench.contracts.tables import (
    DIAGNOSIS_COLUMNS,
    ROW_SEPARATOR,
    Cell,
    Diagnosis,
    Table,
    cell_text,
    heading_path,
)
from tabqa_bench.contracts.text import normalize, printable
from tabqa_bench.results.reading import Run, find_runs, read_run
from tabqa_bench.results.records import CONSISTENCY, OBEDIENCE, Prediction, RunInfo, Tally
from tabqa_bench.running.api import run

__all__ = [
    "ALL",
    "CONSISTENCY",
    "CONTROL",
    "DIAGNOSIS_COLUMNS",
    "ITEM_SEPARATOR",
    "OBEDIENCE",
    "ROW_LOOKUP",
    "ROW_SEPARATOR",
    "Answer",
    "AnswerKind",
    "Cell",
    "Context",
    "ContrastSet",
    "Corpus",
    "Diagnosis",
    "Estimate",
    "Example",
    "Instruction",
    "Metric",
    "Model",
    "Perturbation",
    "PerturbationContext",
    "Prediction",
    "Query",
    "Question",
    "QuestionList",
    "Run",
    "RunInfo",
    "Sources",
    "Split",
    "Suite",
    "Table",
    "TableChange",
    "TableFormat",
    "TabqaError",
    "Tally",
    "Task",
    "Trainable",
    "UsageError",
    "WholeRunMetric",
    "cell_text",
    "find_runs",
    "heading_path",
    "hookimpl",
    "normalize",
    "printable",
    "read_jsonl",
    "read_run",
    "run",
    "unknown_name",
]
