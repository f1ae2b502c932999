"""Small invented copies of the data sets, in upstream's layout, and ways to score predictions."""

import json
from pathlib import Path

import pytest

from conftest import SHARED_DATA


def needs(name):
    return pytest.mark.skipif(
        not (SHARED_DATA / name).exists(), reason=f"needs a copy of the data set {name}"
    )


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").split("\n") if line]


def write(folder, files):
    """Text as it is, a list in a .jsonl file as lines, and anything else as JSON."""
    for name, content in files.items():
        if not isinstance(content, str):
            documents = content if name.endswith(".jsonl") else [content]
            content = "".join(json.dumps(each) + "\n" for each in documents)
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(content, "utf-8", newline="")


def exported(cli, suite, *options):
    cli.ok("data", "export", "--suite", suite, *options, "--out", "questions.jsonl")
    return lines_of("questions.jsonl")


def scored(cli, suite, predictions, *options, data=SHARED_DATA):
    """The metrics, in per cent, of predictions by id."""
    write(".", {"said.jsonl": [{"id": k, "prediction": v} for k, v in predictions.items()]})
    cli.ok("score", "said.jsonl", "--name", "said", "--suite", suite, "--data", data, *options)
    return metrics(cli)


def metrics(cli):
    (tally,) = cli.runs()[-1].tallies
    assert tally.errors == 0
    return {name: round(100 * value, 2) for name, value in tally.metrics.items()}


def _node(row, column, *children):
    return {"row_index": row, "column_index": column, "children": children}


def _merged(*bounds):
    return dict(zip(("first_row", "last_row", "first_column", "last_column"), bounds, strict=True))


HITAB_TABLE = {
    "title": "otters",
    "texts": [
        ["river", "2020", ""],
        ["", "young", "old"],
        ["", "number", ""],
        ["north", "7", "9"],
        ["upper\nreach", "3", "1,200"],
    ],
    "merged_regions": [_merged(0, 2, 0, 0), _merged(0, 0, 1, 3), _merged(2, 2, 1, 2)],
    "top_root": _node(-1, -1, _node(0, 1, _node(1, 1), _node(1, 2))),
    "left_root": _node(-1, -1, _node(2, 1, _node(3, 0, _node(4, 0)))),
    "top_header_rows_num": 3,
}
_HITAB = {"id": "h", "table_id": "1", "table_source": "nsf", "aggregation": ["none"]}
_CLAIM = {"table_id": "t", "table_caption": "Scores", "table_column_names": ["Model", "F1"]}
FETAQA = {
    "feta_id": 7,
    "table_page_title": "Ada Vale",
    "table_section_title": "Films",
    "table_array": [["Year", "Title"], ["1999", " Low\nTide "]],
    "question": "What did she make?",
    "answer": "Ada Vale made Low Tide in 1999.",
}
MADE = {
    "tabfact": {
        "tokenized_data/test_examples.json": {"a.csv": [["ada win", "bo win"], [1, 0], "cup"]},
        "data/all_csv/a.csv": 'name#place\r\n"ada"#1\r\nbo#2\r\n',
        "data/simple_test_id.json": ["a.csv"],
        "data/small_test_id.json": [],
    },
    "tatqa": {
        "dataset_raw/tatqa_dataset_test_gold.json": [
            {
                "table": {"uid": "t", "table": [["", "2019"], ["Sales", "$  1,200.5"]]},
                "paragraphs": [{"text": "In millions."}],
                "questions": [
                    {
                        "uid": "q",
                        "question": "What were the sales?",
                        "answer": ["$1,200.5"],
                        "answer_type": "span",
                        "answer_from": "table-text",
                        "scale": "million",
                    }
                ],
            }
        ]
    },
    "hitab": {
        "data/test_samples.jsonl": [{**_HITAB, "question": "how many?", "answer": [7.0, 0.25]}],
        "data/test_samples_qualitycheck.jsonl": [{**_HITAB, "question": ["old"], "answer": [9]}],
        "data/tables/raw/1.json": HITAB_TABLE,
    },
    "aitqa": {
        "raw_data/aitqa_tables.jsonl": [
            {
                "id": "tab-0",
                "column_header": [["Year", "2019"], ["2"]],
                "row_header": [["Costs", "Fuel"], ["7"]],
                "data": [["$5,100"]],
            }
        ],
        "raw_data/aitqa_questions.jsonl": [
            {
                "id": "q-0",
                "table_id": "tab-0",
                "question": "What did fuel cost?",
                "answers": ["$5,100 "],
                "type": "KPI-driven",
                "row_hierarchy_needed": "Yes",
            }
        ],
    },
    "fetaqa": {"data/fetaQA-v1_test.jsonl": [FETAQA]},
    "scitab": {
        "dataset/sci_tab.json": [
            {
                **_CLAIM,
                "id": name,
                "claim": "It wins.",
                "label": label,
                "table_content_values": rows,
            }
            for name, label, rows in [
                ("a", "supports", [["ours", "[BOLD] 9"]]),
                ("b", "refutes", [["ours", "1"]]),
                ("c", "not enough info", [["ours", "1"]]),
            ]
        ]
    },
}
