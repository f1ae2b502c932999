"""`data export`."""

import json
import os
from pathlib import Path

from tabqa_bench import read_jsonl


def test_export_writes_into_a_pipe_and_leaves_it_a_pipe(cli):
    os.mkfifo("pipe")
    process = cli.start("data", "export", "--limit", 1, "--out", "pipe")
    assert len(Path("pipe").read_text().splitlines()) == 22
    assert process.wait() == 0 and Path("pipe").is_fifo()


def test_the_squad_file_has_the_papers_count_and_right_offsets(cli):
    cli.ok("data", "export", "--limit", 1, "--out", "test.jsonl", "--squad", "train.json")
    paragraphs = [
        p for a in json.loads(Path("train.json").read_text())["data"] for p in a["paragraphs"]
    ]
    assert sum(len(paragraph["qas"]) for paragraph in paragraphs) == 155_158
    for paragraph in paragraphs:
        for (answer,) in (question["answers"] for question in paragraph["qas"]):
            before = paragraph["context"][: answer["answer_start"]]
            assert paragraph["context"].startswith(f"{before}{answer['text']}, Key symptoms")
    tested = {question["context"] for _, question in read_jsonl(Path("test.jsonl"))}
    assert len(tested) > 10 and not tested & {paragraph["context"] for paragraph in paragraphs}
