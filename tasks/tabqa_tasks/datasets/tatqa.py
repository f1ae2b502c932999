"""TAT-QA."""

from typing import Literal

from msgspec import Struct

from tabqa_bench import AnswerKind, Part, Question
from tabqa_tasks.datasets.contents import PartContents
from tabqa_tasks.datasets.copies import Copy, Upstream
from tabqa_tasks.datasets.public_suite import PublicSuite
from tabqa_tasks.datasets.tatqa_scores import answer_text

# Upstream's unlabelled test file has other ids.
DEV, TEST = "dataset_raw/tatqa_dataset_dev.json", "dataset_raw/tatqa_dataset_test_gold.json"
KINDS: dict[str, AnswerKind] = {"arithmetic": "number", "count": "number", "multi-span": "list"}


class _Table(Struct):
    uid: str
    table: list[list[str]]


class _Paragraph(Struct):
    text: str


class _Question(Struct):
    uid: str
    question: str
    answer: list[str] | str | int | float
    answer_type: Literal["span", "multi-span", "arithmetic", "count"]
    answer_from: str
    scale: Literal["", "thousand", "million", "billion", "percent"]


class _Context(Struct):
    table: _Table
    paragraphs: list[_Paragraph]
    questions: list[_Question]


class TatQa(PublicSuite):
    """TAT-QA: questions about the tables and text of financial reports."""

    name = "tatqa"
    size = "1,663 test questions"
    revision = "1"
    licence = "CC BY 4.0"
    citation = (
        "Zhu et al., TAT-QA: A Question Answering Benchmark on a Hybrid of Tabular and Textual "
        "Content in Finance, ACL 2021"
    )
    upstream = Upstream(
        "NExTplusplus/TAT-QA",
        "870accc41953dcde885aabeb963d94aabdc0fbc3",
        questions={"train": "dataset_raw/tatqa_dataset_train.json", "dev": DEV, "test": TEST},
        checksums={
            DEV: "8da095a819af6db3c14877c6df2d4d29960e41d1a63dd1fa853507bd2a616af5",
            TEST: "c4d08418359c1d76468dec420ee748a37f48c06b63cb8ec2766f19d5d314b597",
        },
    )
    prompt = (
        "Answer the question from the table and the text. Separate several answers with |. "
        "Round a calculated number to two decimal places. If the answer has a scale (thousand, "
        "million, billion or percent), write it once, after the answer, as in 1,234.5 million."
    )
    metrics = ("tatqa_exact_match", "tatqa_f1")

    def read(self, copy: Copy, path: str, part: Part) -> PartContents:
        contents = PartContents()
        for context in copy.json(path, list[_Context]):
            contents.add_table(context.table.uid, context.table.table)
            passages = tuple(paragraph.text for paragraph in context.paragraphs)
            for each in context.questions:
                spans = each.answer if isinstance(each.answer, list) else [str(each.answer)]
                question = Question(
                    each.question,
                    (answer_text(spans, each.scale),),
                    id=each.uid,
                    kind=KINDS.get(each.answer_type, "text"),
                    passages=passages,
                    metadata={"answer_type": each.answer_type, "answer_from": each.answer_from},
                )
                contents.ask(context.table.uid, question)
        return contents
