from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from tabqa_leaderboards.render.answers import answer_texts

CELLS = st.text("ab [/]表é", max_size=120)


def grid_lines(columns, rows, **facts):
    grid = {"columns": tuple(columns), "rows": tuple(map(tuple, rows))}
    answer = {"task": "1", "id": "q", "kind": "wrong_row", "grid": grid, **facts}
    (text,) = answer_texts([answer], with_calls=False)
    return text.splitlines()[1:-1]


def test_the_rows_of_the_answer_and_the_prediction_are_marked():
    rows = [["Flu", ("fever", "cough")], ["Cold\x1b[2J", ()], ["Gout", ("pain",)]]
    assert grid_lines(["Name", "Signs"], rows, answer_row=1, predicted_row=3) == [
        "        Name         Signs",
        "─" * 33,
        "answer  Flu          fever, cough",
        "        Cold\\x1b[2J",
        "said    Gout         pain",
    ]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.tuples(CELLS, CELLS, CELLS, CELLS), min_size=1, max_size=3))
def test_a_table_fits_the_terminal_and_loses_no_text(rows):
    lines = grid_lines(rows[0], rows[1:])
    assert max(map(cell_len, lines)) <= 80
    shown, cells = "".join(lines).replace("─", ""), "".join(map("".join, rows))
    assert sorted(shown.replace(" ", "")) == sorted(cells.replace(" ", ""))
