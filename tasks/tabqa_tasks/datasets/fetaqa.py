"""FeTaQA."""

from msgspec import Struct

from tabqa_bench import Part, Question, heading_path
from tabqa_tasks.datasets.contents import PartContents
from tabqa_tasks.datasets.copies import Copy, Upstream
from tabqa_tasks.datasets.public_suite import PublicSuite

DEV, TEST = "data/fetaQA-v1_dev.jsonl", "data/fetaQA-v1_test.jsonl"


class _Example(Struct):
    feta_id: int
    table_page_title: str
    table_section_title: str
    table_array: list[list[str]]
    question: str
    answer: str


class FeTaQa(PublicSuite):
    """FeTaQA: questions about Wikipedia tables, answered in a sentence."""

    name = "fetaqa"
    size = "2,003 test questions"
    revision = "1"
    licence = "CC BY-SA 4.0"
    citation = "Nan et al., FeTaQA: Free-form Table Question Answering, TACL 2022"
    upstream = Upstream(
        "Yale-LILY/FeTaQA",
        "bbc441be807212d736c8c35a18146b530dde11d0",
        questions={"train": "data/fetaQA-v1_train.jsonl", "dev": DEV, "test": TEST},
        checksums={
            DEV: "94ec2dcc2eaec580f4127958cb8847022c6db68ed58cf2c7c16222416d2f117e",
            TEST: "3d4b9b1fd91bd5aef656b7bb8aa2a27ddb3a87c0c05afcc13018ae375ee0a6e4",
        },
    )
    prompt = "Answer the question from the table, in a full sentence."
    metrics = ("fetaqa_bleu",)

    def read(self, copy: Copy, path: str, part: Part) -> PartContents:
        contents = PartContents()
        # Each example has its own copy of a table. It is named after the first that has it.
        names: dict[object, str] = {}
        for each in copy.json_lines(path, _Example):
            caption = heading_path([each.table_page_title, each.table_section_title])
            name = names.setdefault((caption, *map(tuple, each.table_array)), str(each.feta_id))
            contents.add_table(name, each.table_array, caption)
            question = Question(
                each.question, (each.answer,), id=str(each.feta_id), kind="free_text"
            )
            contents.ask(name, question)
        return contents
