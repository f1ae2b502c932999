"""A benchmark harness for table question answering. These names are the public API."""

from tabqa_bench.api import run
from tabqa_bench.cache.model_folders import cache_root
from tabqa_bench.contracts.calls import UNANSWERED, Call, Ending, Message, Reply
from tabqa_bench.contracts.errors import TabqaError, UsageError, unknown_name
from tabqa_bench.contracts.extraction import extract_answer
from tabqa_bench.contracts.hooks import hookimpl
from tabqa_bench.contracts.instructions import Instruction
from tabqa_bench.contracts.jsonl import read_jsonl
from tabqa_bench.contracts.language_models import LanguageModel, Llm, Strategy
from tabqa_bench.contracts.metrics import Metric, WholeRunMetric
from tabqa_bench.contracts.models import Context, Estimate, Model, Trainable
from tabqa_bench.contracts.numbers import Number, as_number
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
from tabqa_bench.contracts.suites import ALL, Corpus, Part, Sources, Split, Suite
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
from tabqa_bench.messages import progress, say
from tabqa_bench.results.reading import Run, find_runs, read_run
from tabqa_bench.results.records import CONSISTENCY, OBEDIENCE, Prediction, RunInfo, Tally

__all__ = [
    "ALL",
    "CONSISTENCY",
    "CONTROL",
    "DIAGNOSIS_COLUMNS",
    "ITEM_SEPARATOR",
    "OBEDIENCE",
    "ROW_LOOKUP",
    "ROW_SEPARATOR",
    "UNANSWERED",
    "Answer",
    "AnswerKind",
    "Call",
    "Cell",
    "Context",
    "ContrastSet",
    "Corpus",
    "Diagnosis",
    "Ending",
    "Estimate",
    "Example",
    "Instruction",
    "LanguageModel",
    "Llm",
    "Message",
    "Metric",
    "Model",
    "Number",
    "Part",
    "Perturbation",
    "PerturbationContext",
    "Prediction",
    "Query",
    "Question",
    "QuestionList",
    "Reply",
    "Run",
    "RunInfo",
    "Sources",
    "Split",
    "Strategy",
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
    "as_number",
    "cache_root",
    "cell_text",
    "extract_answer",
    "find_runs",
    "heading_path",
    "hookimpl",
    "normalize",
    "printable",
    "progress",
    "read_jsonl",
    "read_run",
    "run",
    "say",
    "unknown_name",
]
