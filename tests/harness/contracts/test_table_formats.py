"""Each format reads back to the same cells."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import SHARED_DATA
from table_readers import READERS, grid_of
from tabqa_bench import Sources, Table
from tabqa_bench.contracts.table_formats import TABLE_WRITERS
from tabqa_tasks.datasets import tabqa_suites

pieces = st.sampled_from([*"a1 |\\&%$#_{}~^<>\"',;*[-é\n", "<br>", "&amp;", "</td>", " & "])
cells = st.lists(pieces, max_size=5).map(lambda parts: "".join(parts).strip())


@st.composite
def tables(draw):
    width = draw(st.integers(2, 3))
    row = st.lists(cells, min_size=width, max_size=width)
    return Table(draw(row), draw(st.lists(row, min_size=1, max_size=3)))


def test_every_format_has_a_reader():
    assert READERS.keys() == TABLE_WRITERS.keys()


@pytest.mark.parametrize("name", sorted(READERS.keys() - {"paper"}))
@given(tables())
def test_awkward_cells(name, table):
    assert READERS[name](TABLE_WRITERS[name](table), table.columns) == grid_of(table)


@pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="needs the public data sets")
@pytest.mark.parametrize("suite", tabqa_suites())
def test_every_test_table_of_a_public_data_set(cli, suite):
    corpus = tabqa_suites()[suite].load(Sources(SHARED_DATA, parts=("test",)))
    for table_id, table in corpus.test.items():
        for name, read in READERS.items():
            assert read(TABLE_WRITERS[name](table), table.columns) == grid_of(table), (
                name,
                table_id,
            )
