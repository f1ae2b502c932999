"""Rules of the source that import-linter cannot hold."""

import ast
from collections import Counter

from conftest import ROOT

CORE = ROOT / "harness/tabqa_bench"


def test_the_core_knows_nothing_of_diagnoses():
    # The package's own __init__.py only passes the contracts' names on.
    allowed = ("contracts/", "cli/", "results/migration.py", "__init__.py")
    files = {path.relative_to(CORE).as_posix(): path.read_text() for path in CORE.rglob("*.py")}
    mentions = [name for name, text in files.items() if "diagnos" in text.lower()]
    assert mentions and [name for name in mentions if not name.startswith(allowed)] == []


def test_no_two_public_classes_share_a_name():
    trees = (ast.parse(path.read_text()) for path in ROOT.glob("[!.]*/tabqa_*/**/*.py"))
    names = Counter(n.name for tree in trees for n in tree.body if isinstance(n, ast.ClassDef))
    assert "Table" in names
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []
