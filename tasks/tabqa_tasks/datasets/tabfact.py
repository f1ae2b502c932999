"""TabFact."""

from typing import Literal

from tabqa_bench import Part, Question
from tabqa_tasks.datasets.contents import PartContents
from tabqa_tasks.datasets.copies import Copy, Upstream
from tabqa_tasks.datasets.public_suite import PublicSuite

LABELS = ("entailed", "refuted")
TABLES = "data/all_csv/"
SIMPLE, SMALL = "data/simple_test_id.json", "data/small_test_id.json"
DEV, TEST = "tokenized_data/val_examples.json", "tokenized_data/test_examples.json"
Examples = dict[str, tuple[list[str], list[Literal[0, 1]], str]]
"""By table: its statements, whether each is entailed, and its caption."""


class TabFact(PublicSuite):
    """TabFact: statements that a Wikipedia table entails or refutes."""

    name = "tabfact"
    size = "12,779 test statements"
    revision = "1"
    licence = "MIT"
    citation = (
        "Chen et al., TabFact: A Large-scale Dataset for Table-based Fact Verification, ICLR 2020"
    )
    upstream = Upstream(
        "wenhuchen/Table-Fact-Checking",
        "2ab782ba42b5808076ac91fec846473aa5315a79",
        questions={"train": "tokenized_data/train_examples.json", "dev": DEV, "test": TEST},
        checksums={
            DEV: "a01c1b3fee6eab8138bc91bcb2f7a35f13b4c04c83f3b2dc37c17f501374f74e",
            TEST: "28cdc15c36d6126bba96eaaac735ed45c3e9747a49acab6d012b5d39b6bd648e",
            SIMPLE: "cfbaef7739aba48ff3ca39c59b85011895297a721f96cf1a26dd59afb314878f",
            SMALL: "f3d81380b005dc781a8e42c13fb182ea90de3ccc6f5835726f9bbe2916573dfe",
            "dev tables": "c920d230df4c617a7a5ca0d2ec1c226c4171777dfd15bc773cd3993633f6a705",
            "test tables": "85b99d14654f0d41124386a1966c9268b3d665f5bddaecd7955b6b93c38ed289",
        },
    )
    prompt = "Is the statement entailed or refuted by the table? Answer entailed or refuted."

    def read(self, copy: Copy, path: str, part: Part) -> PartContents:
        contents = PartContents()
        examples = copy.json(path, Examples)
        texts = copy.texts((TABLES + name for name in examples), f"{part} tables")
        # Every test table that is not simple is in upstream's list of complex ones.
        simple, small = (
            copy.json(ids, set[str]) if part == "test" else set() for ids in (SIMPLE, SMALL)
        )
        for name, (statements, verdicts, caption) in examples.items():
            if len(statements) != len(verdicts):
                raise copy.refusal(path, f"{name} does not have one label for each statement")
            grid = [line.split("#") for line in texts[TABLES + name].split("\n") if line.strip()]
            if len(set(map(len, grid))) > 1 and part != "train":
                raise copy.refusal(TABLES + name, "its rows differ in their number of # signs")
            contents.add_table(name, grid, caption)
            slices: dict[str, str | bool] = {}
            if part == "test":
                slices = {
                    "level": "simple" if name in simple else "complex",
                    "small": name in small,
                }
            for at, (text, is_entailed) in enumerate(zip(statements, verdicts, strict=True)):
                question = Question(
                    text,
                    ("entailed" if is_entailed else "refuted",),
                    id=f"{name}:{at}",
                    kind="label",
                    labels=LABELS,
                    metadata=slices,
                )
                contents.ask(name, question)
        return contents
