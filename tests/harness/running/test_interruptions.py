"""Interruptions, damage and company leave the right records, or a clear message."""

import resource
import signal
from pathlib import Path

import pytest

from conftest import logged, write_model

SMALL = ("--limit", 3)
STOPS_ONCE = """
def revision(self): return {revision!r}
calls = 0
def predict(self, queries):
    for query in queries:
        self.calls += 1
        if self.calls == 40 and not Path("stopped").exists():
            Path("stopped").touch()
            os.kill(os.getpid(), {signal})
        log("asked")
        yield query.table.diagnoses[len(query.question) % 4].name
"""
LEARNER = """
def revision(self): return "1"
def training_size(self, available, profile): return 5
def fit(self, examples, context):
    assert not any(context.checkpoint.iterdir())
    log("fit")
    (context.checkpoint / "answer").write_text("half")
    if Path("die").exists():
        Path("die").unlink()
        os.kill(os.getpid(), 9)
    time.sleep(float(os.environ.get("FIT_SECONDS", 0)))
    (context.checkpoint / "answer").write_text("whole answer")
def load(self, context):
    self.answer = (context.checkpoint / "answer").read_text()
def predict(self, queries):
    return [self.answer] * len(queries)
"""


def predictions(cli):
    return {record["prediction"] for record in cli.records()}


@pytest.mark.parametrize("revision", ["1", None])
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_carries_on_to_the_same_records(cli, stop, revision):
    call = (*write_model(STOPS_ONCE.format(revision=revision, signal=int(stop))), *SMALL)
    process = cli.start(*call)
    _, stderr = process.communicate()
    assert process.returncode != 0 and cli.runs() == []
    if stop != signal.SIGKILL:
        assert process.returncode == 130
        assert "Traceback" not in stderr and ("--resume" in stderr) == (revision is None)
    logged()
    cli.ok(*call, *([] if revision else ["--resume"]))
    assert len(logged()) == 66 - (4 + 8 + 16)
    assert len(list(Path("results").iterdir())) == 1
    cli.ok(*call, "--no-cache", "--out", "unbroken")
    assert cli.records() == cli.records("unbroken")


def test_batches_are_sized_by_time(cli, monkeypatch):
    clock = "import tabqa_bench.running.asking as asking\nasking.time.now += 0.2 * len(queries)"
    fake = type("Clock", (), {"now": 0.0, "perf_counter": lambda self: self.now})()
    monkeypatch.setattr("tabqa_bench.running.asking.time", fake)
    body = f"{clock}\nlog(len(queries))\nreturn [None] * len(queries)".replace("\n", "\n    ")
    cli.ok(*write_model(f"def predict(self, queries):\n    {body}"), *SMALL)
    assert max(map(int, logged())) == 7


def test_a_half_written_checkpoint_is_never_loaded(cli):
    call = (*write_model(LEARNER, base="Trainable"), *SMALL)
    Path("die").touch()
    assert cli.start(*call).wait() == -9
    cli.ok(*call)
    assert logged() == ["fit", "fit"] and predictions(cli) == {"whole answer"}


@pytest.mark.parametrize("name", ["checkpoint/answer", "checkpoint.json"])
def test_a_damaged_checkpoint_is_trained_again(cli, name):
    call = write_model(LEARNER, base="Trainable")
    cli.ok(*call, "--limit", 1)
    (path,) = Path("cache").glob(f"models/*/*/{name}")
    path.write_text("whale answer")
    cli.ok(*call, "--limit", 2)
    assert logged() == ["fit", "fit"] and predictions(cli) == {"whole answer"}


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"not a database" * 100,
        lambda content: content[: len(content) // 2],
        lambda content: content[:4096] + b"\xff" * (len(content) - 4096),
        lambda content: content.replace(b"whole answer", b"whale answer"),
        lambda content: content.replace(b"checksum", b"check\xffum"),
        lambda content: b"",
    ],
)
def test_a_damaged_cache_file_gives_the_right_answers(cli, damage):
    call = write_model(LEARNER, base="Trainable")
    cli.ok(*call)
    (path,) = Path("cache").glob("models/*/*/answers.sqlite")
    path.write_bytes(damage(path.read_bytes()))
    cli.ok(*call, "--out", "again")
    assert cli.records("again") == cli.records()


@pytest.mark.parametrize("room", [6_000, 60_000])
def test_a_full_disk_is_a_message_and_leaves_the_earlier_run_whole(cli, room):
    call = write_model("def predict(self, queries): return ['x'] * len(queries)")
    cli.ok(*call)
    before = cli.records()
    # A limit on file sizes fails writes as a full disk does: first the cache's, then the results'.
    process = cli.start(
        *call, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    stdout, stderr = process.communicate()
    assert (process.returncode, stdout) == (1, "")
    assert stderr.splitlines()[-1].startswith("Error: Cannot") and "Traceback" not in stderr
    assert len(list(Path("results").iterdir())) == 1 and cli.records() == before
    cli.ok(*call, "--resume")
    assert cli.records() == before


def test_a_stop_says_how_to_keep_the_work_of_a_model_without_a_revision(cli):
    call = write_model(
        """
        def predict(self, queries):
            if len(queries) > 4 and Path("quota").exists():
                raise TabqaError("out of quota.")
            for query in queries:
                log("asked")
                yield None
        """
    )
    Path("quota").touch()
    assert "--resume" in cli.error(*call, *SMALL)
    Path("quota").unlink()
    cli.ok(*call, *SMALL, "--resume")
    assert len(logged()) == 66


def test_resuming_is_not_advised_while_it_would_bring_back_an_older_run(cli):
    body = LEARNER.replace('def revision(self): return "1"', "").replace(
        "return 5", "raise KeyboardInterrupt"
    )
    result = cli(*write_model(body, base="Trainable"))
    assert result.exit_code == 130 and "--resume" not in result.stderr


def test_a_model_may_change_the_working_directory(cli, tmp_path):
    body = """
        def load(self, context): os.chdir(os.environ["TABQA_CACHE"])
        def predict(self, queries): return [None] * len(queries)
        """
    cli.ok(*write_model(body), *SMALL)
    assert len(cli.records(tmp_path / "results")) == 66


@pytest.mark.parametrize("scores_only", [False, True])
def test_a_rerun_with_errors_leaves_the_earlier_run_whole(cli, scores_only):
    call = write_model(
        """
        def predict(self, queries):
            for query in queries:
                assert not (Path("down").exists() and "friend" in query.question)
                yield query.table.diagnoses[0].name
        """
    )
    cli.ok(*call, *SMALL)
    (before,) = cli.runs()
    if scores_only:
        (before.path / "predictions.jsonl").unlink()
    Path("down").touch()
    assert cli(*call, *SMALL).exit_code == 1
    assert cli.runs()[0] == before
    assert scores_only or len(list(before.predictions())) == 66


@pytest.mark.parametrize("name", ["predictions.jsonl", "scores.jsonl", "run.json"])
def test_a_torn_last_line_is_named_and_a_rerun_stands_in_for_it(cli, name):
    cli.ok("run", "--model", "overlap", *SMALL)
    before, path = cli.records(), cli.runs()[0].path
    (path / name).write_bytes((path / name).read_bytes()[:-20])
    assert path.name in cli.error("show", path)
    cli.ok("run", "--model", "overlap", *SMALL)
    assert cli.records() == before and cli.runs()[-1].path != path
    cli.ok("show", "overlap")


def test_two_runs_at_once_train_once_and_both_end_right(cli):
    call = (*write_model(LEARNER, base="Trainable"), "--format", "csv")
    processes = [cli.start(*call, env={"FIT_SECONDS": "1.5"}) for _ in range(2)]
    for process in processes:
        process.communicate()
    assert [process.returncode for process in processes] == [0, 0] and logged() == ["fit"]
    assert len(list(Path("results").iterdir())) == 1
    assert len(cli.records()) == 440 and predictions(cli) == {"whole answer"}
