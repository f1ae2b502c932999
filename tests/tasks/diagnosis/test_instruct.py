"""The `instruct` suite, solved again from the text of its prompts and questions."""

import csv
import json
import re
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

import pytest

from conftest import TINY_BERT, logged, write_model
from tabqa_leaderboards.paper.findings import INSTRUCT_SPLITS
from tabqa_tasks.diagnosis.instruct import QUICK_EXAMPLES, SPLITS

OBEYS = r"""
def predict(self, queries):
    import re
    for query in queries:
        prompt = re.match("Prompt: (.*?)( Question: |$)", query.instruction)
        yield prompt and self.answer(prompt[1], query.question.lower(), query.table.diagnoses)

def answer(self, prompt, question, rows):
    import re
    has = [{symptom.lower() for symptom in row.symptoms} for row in rows]
    text = question.removesuffix(", what is the answer?")
    if text.startswith("i have "):
        pairs = [{f"i have {a} and {b}" for a in own for b in own} for own in has]
        fitting = [at for at, said in enumerate(pairs) if text in said]
    else:
        named = re.split("(?:^|, | and )my (?:first complaint|second|third|fourth) is ", text)[1:]
        ordinal = "(first|second|third|fourth)(?! symptom| sign| of its| for| in the entry)"
        (place,) = re.findall(ordinal, prompt)
        one = named[["first", "second", "third", "fourth"].index(place)]
        if re.search(" but | lacks | except | other than | missing", prompt):
            fitting = [at for at, own in enumerate(has) if set(named) - own == {one}]
        else:
            fitting = [at for at, own in enumerate(has) if one in own]
    (at,) = fitting
    if re.search("after|next|below|follows|down", prompt):
        at += 1
    if re.search("before|previous|above|precedes|move up", prompt):
        at -= 1
    assert at >= 0
    if not (kind := re.search("symptom|sign", prompt)):
        return rows[at].name
    return getattr(rows[at], f"{kind[0]}s")[-1 if "last" in prompt else 0]
"""
LOGS_ITS_EXAMPLES = """
def training_size(self, available, profile, suggested): return SIZE
def fit(self, examples, context):
    for example in examples:
        log(f"{example.query.table.digest} {example.query.question}|{example.query.instruction}")
def predict(self, queries): return [None] * len(queries)
"""


def rows(cli, *args):
    (table,) = cli.tables(*args, "--suite", "instruct")
    return {row["perturbation"]: row for row in table["rows"]}


def test_a_model_that_follows_the_prompt_gets_every_task_right(cli):
    tasks = {name for split in SPLITS.values() for name in split.train + split.cross}
    tasks |= {re.sub("_.$", f"_{wording}", name) for name in tasks for wording in (4, 5)}
    chosen = [f"--task={name}" for name in tasks]
    cli.ok(*write_model(OBEYS), "--suite", "instruct", "--limit", 200, *chosen)
    records = cli.records()
    assert Counter(record["task"] for record in records) == dict.fromkeys(tasks, 200)
    assert all(record["correct"] for record in records)


def test_obedience_is_told_from_error(cli):
    names = ["mismatched", "mismatched_prompt", "mismatched_example", "paraphrase", "no_prompt"]
    found = rows(cli, *write_model(OBEYS), *(f"--perturb={name}" for name in names))
    figures = {
        name: (row["cross"]["value"], row["cross_consistency"], row["cross_obedience"])
        for name, row in found.items()
    }
    assert figures == {
        "none": (1, 1, None),
        "mismatched": (0, 0, 1),
        "mismatched_prompt": (0, 0, 1),
        "mismatched_example": (1, 1, None),
        "paraphrase": (1, 1, None),
        "no_prompt": (0, 0, None),
    }
    (run,) = cli.runs()
    cli.ok("score", run.path)
    assert cli.runs()[-1].tallies == run.tallies
    (board,) = cli.tables("leaderboard", "--no-reference")
    assert board["rows"][0]["iid_consistency"] == board["rows"][0]["obedience_mismatched"] == 1


@pytest.mark.parametrize("split", SPLITS)
def test_no_model_that_ignores_the_instruction_passes_a_quarter(cli, split):
    models = [f"--model={name}" for name in ("overlap", "random", "first_row")]
    (table,) = cli.tables("run", *models, "--suite", "instruct", "--split", split, "--limit", 7)
    for row in table["rows"]:
        assert max(row["iid"]["value"], row["cross"]["value"]) <= 0.25
        assert row["iid_consistency"] == row["cross_consistency"] == 0


@pytest.mark.parametrize(("limit", "asked"), [(1, 4), (7, 4), (8, 8)])
def test_a_limit_keeps_every_question_with_all_its_instructions(cli, limit, asked):
    printed = cli.ok("data", "export", "--suite", "instruct", "--split", 3, "--limit", limit).stdout
    lines = list(map(json.loads, printed.splitlines()))
    assert set(Counter(line["task"] for line in lines).values()) == {asked}
    by_question = defaultdict(list)
    for line in lines:
        by_question[line["contrast_set"], line["question"], line["context"]].append(line)
    for same in by_question.values():
        assert len({each["instruction"] for each in same}) == 4
        assert len({each["answers"][0] for each in same}) == 4
        assert all(each["answers"][0] in each["context"] for each in same)


@pytest.mark.parametrize(("size", "given"), [("10", 8), ("1", 4), ("suggested", QUICK_EXAMPLES)])
def test_training_has_whole_sets_and_no_held_out_wording(cli, size, given):
    model = write_model(LOGS_ITS_EXAMPLES.replace("SIZE", size), base="Trainable")
    cli.ok(*model, "--suite", "instruct", "--limit", 1, "--train-perturb", "paraphrase")
    questions, instructions = zip(*(line.split("|") for line in logged()), strict=True)
    assert len(questions) == given
    assert all(len(set(questions[at : at + 4])) == 1 for at in range(0, given, 4))
    held_out = {
        r["instruction"].split(" Question")[0] for r in cli.records() if r["group"] == "cross"
    }
    assert held_out and held_out.isdisjoint(each.split(" Question")[0] for each in instructions)


def test_each_split_holds_out_what_it_says(cli):
    def seen_and_new(split, fact):
        printed = cli.ok("data", "export", "--suite", "instruct", "--split", split).stdout
        lines = list(map(json.loads, printed.splitlines()))
        assert len({line["task"] for line in lines}) == INSTRUCT_SPLITS[split][1]
        return ({r["metadata"][fact] for r in lines if r["group"] == g} for g in ("iid", "cross"))

    seen, new = seen_and_new("1", "wording")
    assert seen.isdisjoint(new)
    seen, new = seen_and_new("1", "rule")
    assert seen == new
    for split, has_seen_every_part in (("2", False), ("3", True)):
        seen, new = seen_and_new(split, "rule")
        parts = {part for rule in seen for part in rule.split(", ")}
        assert seen.isdisjoint(new)
        assert {set(rule.split(", ")) <= parts for rule in new} == {has_seen_every_part}
    assert "1, 2, 3" in cli.error("run", "--model", "overlap", "--suite", "instruct", "--split", 4)


def test_a_change_that_would_move_the_answer_is_refused(cli):
    command = *write_model(OBEYS), "--suite", "instruct"
    for name in ("shuffle_rows", "shuffle_findings", "add_rows"):
        assert "could change the answers" in cli.error(*command, "--perturb", name)
        cli.ok(*command, "--perturb", name, "--task", "has_1", "--task", "lacks_1")
        assert mean(record["correct"] for record in cli.records()) == 1


def test_reproduce_tests_the_findings_that_can_show(cli):
    tiny = "-M", f"backbone={TINY_BERT}", "-M", "examples=4", "--limit", 4
    printed = cli.ok("reproduce", "--suite", "instruct", *tiny).stdout
    assert "Finding 1, cannot show here" in printed and "Finding 2, preliminary" in printed
    claims = list(csv.DictReader(Path("results/report/verdicts.csv").read_text().splitlines()))
    assert [claim["finding"] for claim in claims] == ["2", "3", "3", "3", "4", "4"]
    assert all(claim["effect"] for claim in claims)
