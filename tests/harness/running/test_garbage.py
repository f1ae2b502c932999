"""A run changes the garbage collector's pace for its own work alone."""

import gc

import pytest

from conftest import logged, write_model
from tabqa_bench.running.garbage import NEW_OBJECTS_PER_COLLECTION, collecting_seldom

USERS_PACE = (1234, 7, 9)


@pytest.fixture(autouse=True)
def users_pace():
    before = gc.get_threshold()
    gc.set_threshold(*USERS_PACE)
    yield
    gc.set_threshold(*before)


def test_models_and_the_session_keep_the_users_pace(cli):
    body = """
    def training_size(self, available, profile): return 1
    def fit(self, examples, context): log(str(gc.get_threshold()[0]))
    def predict(self, queries):
        log(str(gc.get_threshold()[0]))
        return ["x"] * len(queries)
    """
    call = (*write_model(body, base="Trainable", head="import gc"), "--limit", 1)
    cli.ok(*call, "--task", 1)
    cli.error(*call, "--task", "unknown", status=2)
    assert logged() == ["1234", "1234"] and gc.get_threshold() == USERS_PACE


def test_two_threads_that_overlap_leave_the_users_pace():
    first, second = collecting_seldom(), collecting_seldom()
    first.__enter__()
    second.__enter__()
    assert gc.get_threshold()[0] == NEW_OBJECTS_PER_COLLECTION
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    assert gc.get_threshold() == USERS_PACE


def test_a_collector_that_is_off_stays_off():
    gc.set_threshold(0)
    with collecting_seldom():
        assert gc.get_threshold()[0] == 0
