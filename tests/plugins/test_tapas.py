"""TAPAS, on tiny checkpoints whose weights say which cells they select."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from transformers import (
    BertConfig,
    TapasConfig,
    TapasForQuestionAnswering,
    TapasForSequenceClassification,
    TapasModel,
    TapasTokenizer,
)

from tabqa_bench.testing import check_model
from tabqa_plugins.tapas import Tapas

OPERATIONS = {0: "NONE", 1: "SUM", 2: "AVERAGE", 3: "COUNT"}
LETTERS = "abcdefghijklmnopqrstuvwxyz0123456789"
WORDS = ["[PAD]", "[EMPTY]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *LETTERS]


def config_of(**changes):
    sizes = {"hidden_size": 4, "num_attention_heads": 1, "intermediate_size": 4}
    usual = {"num_hidden_layers": 0, "num_aggregation_labels": 4, "aggregation_labels": OPERATIONS}
    return TapasConfig(
        vocab_size=len(WORDS), no_aggregation_label_index=0, **sizes | usual | changes
    )


def save(model, **tokenizer):
    Path("vocab.txt").write_text("\n".join(WORDS) + "\n")
    TapasTokenizer("vocab.txt", **tokenizer).save_pretrained("tiny")
    model.save_pretrained("tiny")


def selecting(rows, operation="NONE", **config):
    """A model that selects these rows of the second column, counting from 1."""
    model = TapasForQuestionAnswering(config_of(**config)).requires_grad_(False)
    for weights in model.parameters():
        weights.zero_()
    embeddings = model.tapas.embeddings
    embeddings.LayerNorm.weight.fill_(1)
    by_column, by_row = (getattr(embeddings, f"token_type_embeddings_{n}").weight for n in (1, 2))
    by_row[:] = torch.tensor([-1.0, 1, 0, 0])
    by_row[list(rows)] *= -1
    by_column[:] = torch.tensor([0, 0, -1.0, 1])
    by_column[2] *= -1
    model.output_weights[0] = model.column_output_weights[2] = 10
    if model.config.num_aggregation_labels:
        model.aggregation_classifier.bias[list(OPERATIONS.values()).index(operation)] = 1
    return model


def column(*cells):
    return {"columns": ["a", "b"], "rows": [["x", cell] for cell in cells]}


def command(*tables, question="q"):
    lines = (
        {"id": str(at), "question": question, "answer": "7", "table": table}
        for at, table in enumerate(tables)
    )
    Path("qa.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return "run", "--model", "tapas:tiny", "--suite", "qa", "--data", "qa.jsonl"


def records(cli, *tables, **options):
    cli(*command(*tables, **options))
    return sorted(cli.records(), key=lambda record: record["id"])


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("NONE", ["1,000|2.5", "0.1|0.2", "$3|$-7", "Oslo|4", "$1|€2", "07", None]),
        ("SUM", ["1002.5", "0.3", "-4", "Oslo|4", "$1|€2", "7", None]),
        ("AVERAGE", ["501.25", "0.15", "-2", "Oslo|4", "$1|€2", "7", None]),
        ("COUNT", ["2", "2", "2", "2", "2", "1", "0"]),
    ],
)
def test_the_answer_is_what_the_model_means(cli, operation, expected):
    save(selecting([2, 4], operation))
    pairs = [("1,000", "2.5"), ("0.1", "0.2"), ("$3", "$-7"), ("Oslo", "4"), ("$1", "€2")]
    tables = [column("9", first, "8", second) for first, second in pairs]
    found = records(cli, *tables, column("9", "07"), column("9"))
    assert [record["prediction"] for record in found] == expected
    assert not any(record.get("error") for record in found)
    assert found[1]["raw"] == f"{operation} > 0.1, 0.2".removeprefix("NONE > ")


def test_odd_headings_and_list_cells_without_an_operation_head(cli):
    save(selecting([1], num_aggregation_labels=0, aggregation_labels=None))
    tables = [
        {"columns": ["a", "a", "a"], "rows": [["1", "2", "3"]]},
        {"columns": ["", "", "c"], "rows": [["", "Oslo", ""]]},
        column(["fever", "cough"]),
    ]
    assert [r["prediction"] for r in records(cli, *tables)] == ["2", "Oslo", "fever, cough"]


def test_empty_cells_are_shown_to_the_model(cli):
    save(selecting([1, 2, 3, 4], "COUNT"))
    assert records(cli, column("", " ", "-", "1"))[0]["prediction"] == "4"


def test_a_table_is_read_whole_or_is_an_error(cli):
    save(selecting([1, 63]), model_max_length=200, cell_trim_length=2)

    def wide(columns):
        return {"columns": ["c"] * columns, "rows": [["7"] * columns]}

    # Besides the long cell there are three cells, the question and two marks.
    longest = " ".join("w" * 194)
    fitting = [column(*"1" * 62, "2"), wide(31), column(longest)]
    found = records(cli, *fitting, column(*"1" * 64), wide(32), column(f"{longest} w"))
    assert [record["prediction"] for record in found] == ["1|2", "7", longest, None, None, None]
    for record, size in zip(found[3:], ("64 rows", "32 columns", "201 tokens"), strict=True):
        assert size in record["error"]
    assert cli.runs()[0].info.errors == 3


def test_a_long_cell_is_read_to_its_end(cli):
    model = selecting([])
    model.tapas.embeddings.word_embeddings.weight[WORDS.index("z")] = torch.tensor([9.0, -9, 0, 0])
    save(model, cell_trim_length=2)
    assert records(cli, column("a a a a", "a a z z z"))[0]["prediction"] == "a a z z z"


def test_a_question_that_the_tokenizer_would_skip_is_an_error(cli):
    save(selecting([1]), max_question_length=2)
    assert "question of 3 tokens" in records(cli, column("7"), question="a b c")[0]["error"]


def test_broken_weights_do_not_count_zero_cells(cli):
    model = selecting([1], "COUNT")
    model.output_bias.fill_(float("nan"))
    save(model)
    assert "not numbers" in records(cli, column("7"))[0]["error"]


def test_it_runs_in_fp32_and_says_so(cli):
    save(selecting([1]).to(torch.bfloat16))
    cli.ok(*command(column("7")), "--device", "cpu", "--precision", "bf16")
    info = cli.runs()[0].info
    assert (info.correct, info.device, info.precision) == (1, "cpu", "fp32")


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: TapasModel(config_of()), "no trained question-answering head"),
        (lambda: TapasForSequenceClassification(config_of()), "no trained"),
        (
            lambda: TapasForQuestionAnswering(config_of(init_cell_selection_weights_to_zero=True)),
            "no trained",
        ),
        (lambda: selecting([1], "SUM", aggregation_labels=None), "aggregation_labels"),
        (lambda: selecting([1], aggregation_labels=OPERATIONS | {3: "MAX"}), "aggregation_labels"),
        (BertConfig, "is a bert model, not TAPAS"),
    ],
)
def test_a_checkpoint_whose_answers_would_mean_nothing_is_refused(cli, make, advice):
    save(make())
    assert advice in cli.error(*command(column("7")), status=2)


def test_without_pandas_it_says_what_to_install(cli, monkeypatch):
    save(selecting([1]))
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert "[tapas]" in cli.error(*command(column("7")), status=2)


def test_an_answer_does_not_depend_on_its_batch(cli):
    torch.manual_seed(0)
    config = config_of(num_hidden_layers=1, initializer_range=1.0)
    save(TapasForQuestionAnswering(config), model_max_length=1024)
    check_model(lambda: Tapas("tiny"), questions=2)


def test_importing_it_is_cheap():
    code = "import sys, tabqa_plugins.tapas; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "torch", "transformers"}.intersection(loaded)


@pytest.mark.gpu
def test_on_a_gpu(cli):
    save(selecting([1, 2], "SUM"))
    cli.ok(*command(column("3", "4")), "--device", "cuda")
    info = cli.runs()[0].info
    assert (info.correct, info.device, info.precision) == (1, "cuda", "fp32")
