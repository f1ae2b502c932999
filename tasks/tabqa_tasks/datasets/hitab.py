"""HiTab, as first published and with the corrections of October 2025."""

from typing import Annotated

from msgspec import Meta, Struct

from tabqa_bench import ITEM_SEPARATOR, Part, Question
from tabqa_tasks.datasets.contents import PartContents
from tabqa_tasks.datasets.copies import Copy, Upstream
from tabqa_tasks.datasets.hitab_files import read_tables
from tabqa_tasks.datasets.public_suite import PublicSuite

DEV, TEST = "data/dev_samples.jsonl", "data/test_samples.jsonl"
CORRECTED = "data/test_samples_qualitycheck.jsonl"


class _Sample(Struct):
    id: str
    table_id: str
    table_source: str
    question: str | tuple[str]
    answer: Annotated[list[str | float], Meta(min_length=1)]
    aggregation: list[str]


class HiTab(PublicSuite):
    """HiTab: questions about statistical tables with headings of several levels."""

    name = "hitab"
    size = "1,584 test questions"
    revision = "1"
    licence = "Computational Use of Data Agreement 1.0"
    citation = (
        "Cheng et al., HiTab: A Hierarchical Table Dataset for Question Answering and Natural "
        "Language Generation, ACL 2022"
    )
    upstream = Upstream(
        "microsoft/HiTab",
        "e04267b2ce641163dfafd907c46afd378a8f40ac",
        questions={"train": "data/train_samples.jsonl", "dev": DEV, "test": TEST},
        checksums={
            DEV: "567530ce270422d1f1bde767a732f5cb44ef2c717eacdfe43cb3ca6f990c2475",
            TEST: "cfb8296a23d4481757e1e9f63874085c90bc498386aa0b522c9ef3df65c1f339",
            CORRECTED: "3d0580481dd0727f54c8939cb61e44174941b11fc420fc8990cfb093fd38e325",
            "dev tables": "72c2c763fce8341d9d0cfd68dc01efa7f6de733830723674640b455a5ed2f5ea",
            "test tables": "d3ba737206ec0f79b0f423aadd2bae1ba59c09dbe6f1c7f0da4fa9204bb13645",
        },
    )
    prompt = (
        "Answer the question from the table. Give a number without its unit, and of a heading "
        "with several levels (a > b) only the level that is asked for. Separate several answers "
        "with |. Give a number that you calculate to six decimal places, and a share that you "
        "calculate as a fraction of 1."
    )
    metrics = ("hitab_accuracy",)

    def read(self, copy: Copy, path: str, part: Part) -> PartContents:
        contents = PartContents()
        samples = copy.json_lines(path, _Sample)
        names = (sample.table_id for sample in samples)
        for name, grid, title in read_tables(copy, names, f"{part} tables"):
            contents.add_table(name, grid, title)
        for sample in samples:
            items = [
                item if isinstance(item, str) else repr(item).removesuffix(".0")
                for item in sample.answer
            ]
            if not isinstance(text := sample.question, str):
                (text,) = text
                contents.notes.append(
                    f"{self.name}: the question {sample.id} is published as {list(sample.question)}"
                    ", and is asked in those words."
                )
            question = Question(
                text,
                (ITEM_SEPARATOR.join(items),),
                id=sample.id,
                kind="list" if len(items) > 1 else "text",
                metadata={
                    "source": sample.table_source,
                    "aggregation": next(iter(sample.aggregation), "none"),
                },
            )
            contents.ask(sample.table_id, question)
        return contents


class CorrectedHiTab(HiTab):
    """HiTab with the test questions and answers that its authors corrected in 2025."""

    name = "hitab_corrected"
    shares_files_with = "hitab"
    revision = "2025-10"
    upstream = HiTab.upstream._replace(questions={**HiTab.upstream.questions, "test": CORRECTED})
