"""All the WikiTableQuestions test questions on a seeded sample of its tables."""

import random
from pathlib import Path

from tokenizers import Tokenizer

from llama_server import MODEL
from tabqa_bench import Query, Sources
from tabqa_tasks.datasets.wtq import TEST, WikiTableQuestions
from tabqa_tasks.datasets.wtq_accuracy import unescape


def table_tokens(data: Path) -> dict[str, int]:
    """For each table's file, the length of the table in a prompt."""
    tokenizer = Tokenizer.from_pretrained(MODEL)
    tables = WikiTableQuestions().load(Sources(data, parts=("test",))).test
    return {
        name: len(tokenizer.encode(Query("", table, "").table_text))
        for name, table in tables.items()
    }


def sample_tables(names: list[str], count: int) -> list[str]:
    """A larger sample holds each smaller one."""
    return random.Random(0).sample(sorted(names), len(names))[:count]


def write_sample(data: Path, tables: list[str], folder: Path) -> list[str]:
    """Make `folder` a copy of the data set with only these tables' questions, and return those."""
    header, *lines = (data / TEST).read_text("utf-8").rstrip("\n").split("\n")
    question, table = map(header.split("\t").index, ("utterance", "context"))
    kept = [line for line in lines if line.split("\t")[table] in tables]
    (folder / TEST).parent.mkdir(parents=True)
    (folder / TEST).write_text("\n".join([header, *kept, ""]), "utf-8")
    (folder / "csv").symlink_to(data.resolve() / "csv")
    return [unescape(line.split("\t")[question]) for line in kept]
