"""Text stays text in every format, and every format fits its page."""

import csv
import io
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from made_runs import AWKWARD, chance, make_run
from tabqa_bench import printable
from tabqa_leaderboards.analysis.naming import PAPER_PERTURBATIONS
from tabqa_leaderboards.analysis.sheets import Report, Sheet, column, plain
from tabqa_leaderboards.render.formats import as_csv, as_markdown
from tabqa_leaderboards.render.latex import escape

TEXT = st.text("ab1 _*`\\|[]<>&:;~$#!=+-@()\"',\n\t\x1bé", min_size=1).filter(
    lambda t: t == t.strip()
)
VIEWS = ("model", "task", "perturbation")


@pytest.fixture
def awkward(cli):
    perturbed = dict.fromkeys(PAPER_PERTURBATIONS, chance(0.4))
    for number, name in enumerate(AWKWARD):
        folder = Path(f"results/{number}")
        make_run(folder, chance(0.5, name), perturbed, model=name, wrong=name, questions=4)
    return cli


def report_of(text):
    return Report([Sheet("", [column("a"), column("b")], [{"a": plain(text), "b": plain(1)}])], [])


@given(TEXT)
def test_markdown_renders_as_the_text(text):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(as_markdown(report_of(text)))
    first, second = [token.children for token in tokens if token.type == "inline"][-2:]
    assert {child.type for child in first} <= {"text", "code_inline"}
    assert "".join(child.content for child in first) == printable(text)
    assert second[0].content == "1"


@given(TEXT)
def test_csv_never_holds_a_formula(text):
    (row,) = csv.DictReader(io.StringIO(as_csv(report_of(text))))
    assert row["a"] in (printable(text), f"'{printable(text)}") and row["a"][0] not in "=+-@"


def test_json_and_csv_keep_names_and_negative_numbers(awkward):
    (table,) = json.loads(awkward.ok("leaderboard", "--format", "json").stdout)["tables"]
    assert {row["model"] for row in table["rows"]} == set(AWKWARD)
    result = awkward.ok("leaderboard", "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert "'=1+1" in {row["model"] for row in rows} and len(rows) == len(AWKWARD)
    assert min(float(row["change_repeat"]) for row in rows) < 0
    assert "--profile paper" in result.stderr


def test_the_terminal_shows_names_and_answers_as_text(awkward, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    board = awkward.ok("leaderboard").stdout
    for number, name in enumerate(AWKWARD):
        miss = awkward.ok("show", number, "--wrong", "--limit", 1).stdout
        pair = awkward.ok("compare", number, (number + 1) % len(AWKWARD)).stdout
        assert all(printable(name) in text and "\x1b" not in text for text in (board, miss, pair))


def test_every_view_fits_80_columns_without_losing_a_figure(awkward, monkeypatch):
    make_run(Path("results/long"), chance(0.5), options={"backbone": "x" * 90}, questions=4)

    def figures(text):
        return sorted(re.findall(r"\d\.\d{3}", text))

    for call in [*(["leaderboard", "--by", by] for by in VIEWS), ["compare", 0, 1], ["show", 0]]:
        monkeypatch.setenv("COLUMNS", "1000")
        wide = awkward.ok(*call).stdout
        monkeypatch.setenv("COLUMNS", "80")
        narrow = awkward.ok(*call).stdout
        assert max(map(cell_len, narrow.splitlines())) <= 80
        assert figures(narrow) == figures(wide) != []


def test_latex_escapes():
    assert escape("50% & a_b --x é中") == r"50\% \& a\_b -{}-x é{[}U+4E2D{]}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_fits_the_page(awkward):
    tables = [awkward.ok("leaderboard", "--by", by, "--paper", "--format", "latex") for by in VIEWS]
    body = "\\clearpage\n".join(result.stdout for result in tables)
    body += escape(" ".join(map(chr, [*range(32, 0x180), *range(0x1E00, 0x1F00)])))
    Path("t.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], capture_output=True, input=b"")
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log
    assert "Float too large" not in log
