"""Query keys, and the store of answers."""

import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from tabqa_bench import Answer, Query, Table
from tabqa_bench.cache.entries import CacheEntry
from tabqa_bench.cache.keys import query_key
from tabqa_bench.cache.stores import Store, TimedAnswer
from tabqa_bench.contracts.queries import QUERY_FIELDS

# A small alphabet, so that near misses such as ("ab", "") and ("a", "b") come up.
texts = st.text("a1:, ", max_size=2)
cells = texts | st.lists(texts, max_size=2).map(tuple)
tables = st.builds(Table, st.tuples(texts), st.lists(st.tuples(cells), max_size=2), texts)
passages = st.lists(texts, max_size=2).map(tuple)
queries = st.builds(Query, texts, tables, texts, passages, st.sampled_from([None, "csv"]))
readings = st.sets(st.sampled_from(QUERY_FIELDS)).map(tuple)


@given(st.lists(queries, min_size=8), readings)
def test_keys_are_equal_exactly_when_the_model_sees_the_same(some, reads):
    pairs = {(query_key(query, reads), query.view(reads)) for query in some}
    assert len(pairs) == len({key for key, _ in pairs}) == len({view for _, view in pairs})


@given(st.text(min_size=1), st.data())
def test_moving_text_between_fields_changes_the_key(text, data):
    cut, table = data.draw(st.integers(0, len(text) - 1)), Table((), ())
    moved = Query(text[:cut], table, text[cut:])
    assert query_key(Query(text, table, ""), QUERY_FIELDS) != query_key(moved, QUERY_FIELDS)


@given(st.dictionaries(st.binary(min_size=1), st.tuples(st.none() | st.text(), st.booleans())))
def test_the_store_returns_what_was_put_except_errors(answers):
    timed = {
        key: TimedAnswer(Answer(text, raw=text, error="failed" if failed else None), 0.5)
        for key, (text, failed) in answers.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        entry = CacheEntry(Path(folder))
        entry.add_answers(timed)
        assert entry.known_answers(list(timed)) == {
            k: o for k, o in timed.items() if not o.answer.error
        }


def test_two_runs_replace_a_damaged_store_once(tmp_path):
    path, value = tmp_path / "store", TimedAnswer(Answer("a"), 0)
    first, second = Store(path, TimedAnswer), Store(path, TimedAnswer)
    with first.kept_open(), second.kept_open():
        for store in (first, second):
            store.put([(b"before", value)])
        with path.open("r+b") as file:
            file.write(b"damage" * 20)
        for key, store in zip([b"1", b"2", b"3", b"4"], [first, second] * 2, strict=True):
            store.put([(key, value)])
    assert sorted(first.stored_keys()) == [b"1", b"2", b"3", b"4"]
