"""Which changes to a table a task allows."""

import pytest

from conftest import write_model, write_plugin

COUNTS_ROWS = """
class Count(Task):
    DECLARATION
    def questions(self, table, rng): yield Question("How many rows?", str(len(table.rows)))
@hookimpl
def tabqa_tasks(): return {"count": Count}
"""
PERFECT = "def predict(self, queries): return [str(len(q.table.rows)) for q in queries]"


def call(declaration, perturbation):
    plugin = write_plugin(COUNTS_ROWS.replace("DECLARATION", declaration))
    return *write_model(PERFECT), *plugin, "--task", 1, "--task", "count", "--perturb", perturbation


@pytest.mark.parametrize("declaration", ["", "keeps_answers = ('row_order',)"])
def test_rows_are_not_added_under_a_task_that_has_not_allowed_it(cli, declaration):
    line = cli.error(*call(declaration, "add_rows"), status=2)
    assert "task count" in line and "'added_rows'" in line and cli.runs() == []


def test_a_change_that_the_task_allows_costs_a_perfect_model_nothing(cli):
    cli.ok(*call("keeps_answers = ('row_order',)", "shuffle_rows"))
    counted = [record for record in cli.records() if record["task"] == "count"]
    assert len(counted) == 40 and all(record["correct"] for record in counted)


def test_perturbed_tables_are_not_all_held_at_once(cli):
    rows = (f"Disease {n},ache {n};itch {n};rash {n},t" for n in range(500))
    with open("large.csv", "w") as file:  # noqa: PTH123
        print("diagnosis,symptoms,table", *rows, sep="\n", file=file)
    body = """
        def predict(self, queries):
            import gc
            tables = [it for it in gc.get_objects() if type(it) is Table and len(it.rows) == 500]
            return [str(len(tables))] * len(queries)
        """
    options = (
        "--tables",
        "large.csv",
        "--task",
        1,
        "--limit",
        250,
        "--perturb",
        "shuffle_findings",
    )
    cli.ok(*write_model(body), *options)
    assert max(int(record["prediction"]) for record in cli.records()) < 150
