"""The study that the manual opens with, from its file to a paper's table and to the page."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from chat_stub import completion, serving
from conftest import ROOT
from tasks.datasets.made_data_sets import MADE, write

WTQ = {
    "csv/1-csv/0.csv": '"City","Size"\n"Oslo","12"\n"Rome","9"\n',
    "tagged/data/pristine-unseen-tables.tagged": "id\tutterance\tcontext\ttargetValue\t"
    "targetCanon\nq-1\twhich is small?\tcsv/1-csv/0.csv\tRome\tRome\n",
}


def reply(prompt):
    """Right on wtq under cot and sql, and on tatqa under cot alone."""
    if "SQLite" in prompt:
        return completion("```sql\nSELECT 'Rome'\n```")
    if "step by step" in prompt:
        return completion(f"So.\nAnswer: {'1,200.5 million' if 'sales' in prompt else 'Rome'}")
    return completion("No idea")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_one_command_gives_a_table_that_fits_a_page_and_the_web_page(cli, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    write("data/wtq", WTQ)
    write("data/tatqa", MADE["tatqa"])
    study = re.search(r"```toml\n(.*?)```", (ROOT / "docs/studies.md").read_text(), re.S)[1]
    call = "run", "--config", "study.toml", "--data", "data", "--limit", 1, "--format"
    with serving() as stub:
        stub.reply = reply
        Path("study.toml").write_text(study.replace("http://localhost:11434/v1", stub.url))
        latex = cli.ok(*call, "latex").stdout
        page = cli.ok(*call, "html").stdout
    # The control is one of the seven formats, and the second command asked nothing.
    assert len(stub.prompts) == 3 * (22 + 1 + 1) * 7 and len(cli.runs()) == 3 * 3 + 1

    table = cli.ok("leaderboard", "--by", "suite", "--no-reference", "--format", "latex").stdout
    for text in (latex, table):
        assert text.count(r"\begin{tabular}") == 1
        overall = overall_by_model(text)
        scores = [overall[f"Llama strategy={name}"][:5] for name in ("direct", "sql", "cot")]
        assert scores == ["0.000", "0.333", "0.667"] and overall["Word overlap"] == ""
        assert_fits_a_page(text)

    assert page.lower().startswith("<!doctype html>")
    assert all(name in page for name in ("Word overlap", "Llama strategy=cot", "tatqa", "as_csv"))
    assert all(str(stub.server_port) + "/v1" not in text for text in (latex, table, page))


def overall_by_model(latex):
    plain = re.sub(r"\\rightskip0pt plus1fil|\\[a-z]+|[{}]", "", latex)
    lines = (line.split("&") for line in plain.splitlines() if "&" in line)
    header, *rows = ([cell.strip() for cell in cells] for cells in lines)
    return {row[header.index("model")]: row[header.index("overall")] for row in rows}


def assert_fits_a_page(latex):
    preamble = r"\documentclass{article}\usepackage{booktabs}"
    Path("t.tex").write_text(rf"{preamble}\begin{{document}}{latex}\end{{document}}")
    done = subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], capture_output=True, input=b"")
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0 and "(1 page" in log, log
    assert "Overfull" not in log and "Float too large" not in log
