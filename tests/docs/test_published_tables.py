"""The tables in the README and the docs are what the reference runs give.

Such a table stands between `<!-- tabqa-bench COMMAND -->` and `<!-- end -->`. After changing the
reference runs, run this file to write the tables again.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tabqa_leaderboards.analysis.sources import reference_runs

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"<!-- (tabqa-bench [^\n]+) -->\n.*?<!-- end -->", re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def fresh(block):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as empty:
        table = subprocess.check_output(
            block[1], shell=True, cwd=empty, env=os.environ | {"PATH": path}, encoding="utf-8"
        )
    return f"<!-- {block[1]} -->\n{table}\n<!-- end -->"


@pytest.mark.skipif(not reference_runs(), reason="there are no reference runs")
def test_published_tables_equal_the_reference_runs():
    assert BLOCK.search(PAGES[0].read_text(encoding="utf-8")), "the README has no marked table"
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        assert text == BLOCK.sub(fresh, text), f"{page.name} is stale: run python {__file__}"


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(BLOCK.sub(fresh, page.read_text(encoding="utf-8")), encoding="utf-8")
