"""Grids on a real Dask scheduler and worker processes, all on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest
from distributed import Client

from conftest import logged, write_model, write_plugin
from tabqa_bench.running import hardware
from tabqa_bench.running.workers import dispatch

LEARNER = """
reads = ("question", "table")
def revision(self): return "1"
def training_size(self, available, profile): return 10
def fit(self, examples, context):
    log("fit")
    (context.checkpoint / "shift").write_text(str(len(examples[0].query.question)))
def load(self, context):
    self.shift = int((context.checkpoint / "shift").read_text())
def predict(self, queries):
    import helper
    for query in queries:
        helper.hook(query)
        log(f"asked {os.getpid()}")
        yield query.table.diagnoses[(self.shift + len(query.question)) % 2].name
"""


def write_learner(hook="pass", first_line=""):
    Path("helper.py").write_text(f"import os, time, pathlib\ndef hook(query):\n    {hook}\n")
    return write_model(first_line + LEARNER, base="Trainable")


class Cluster:
    """Its processes work in a folder of their own, and so see none of the caller's by name."""

    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")
        self.client = stack.enter_context(
            Client(scheduler_file=folder / "at", set_as_default=False)
        )
        self.option = ("--scheduler", self.client.scheduler.address)

    def start(self, *args, env=None):
        common = ("--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", "at")
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *args, *common],
            cwd=self.folder,
            env=os.environ | {"TABQA_CACHE": "unused"} | (env or {}),
            stderr=subprocess.DEVNULL,
        )
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)

    def grow_to(self, workers, env=None):
        for _ in range(workers - len(self.client.nthreads())):
            options = ("--no-nanny", "--nthreads", "1", "--dashboard-address", "127.0.0.1:0")
            self.start("worker", *options, env=env)
        self.client.wait_for_workers(workers, timeout=120)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


def by_run(cli, folder):
    return {run.path.name: list(run.predictions()) for run in cli.runs(folder)}


def assert_as_in_one_process(cli, *call):
    cli(*call, "--no-cache", "--out", "alone")
    assert by_run(cli, "results") == by_run(cli, "alone") != {}


def test_a_grid_trains_each_checkpoint_once_and_divides_the_questions(cli, cluster):
    cluster.grow_to(2)
    call = (*write_learner("time.sleep(0.003)", "per_task = True"), "--task", 1, "--task", 8)
    call += ("--split", 1, "--split", 2, "--limit", 60, "--perturb", "repeat")
    cli.ok(*call, *cluster.option)
    lines = logged()
    assert lines.count("fit") == 2 and len(lines) == 2 + 120
    assert len(set(lines) - {"fit", f"asked {os.getpid()}"}) == len(set(lines)) - 1 == 2
    assert_as_in_one_process(cli, *call)


def test_a_killed_worker_loses_nothing(cli, cluster):
    cluster.grow_to(2)
    once = Path("once").absolute()
    once.touch()
    hook = f"if 'friend' in query.question and os.system('rm {once} 2>&-') == 0: os._exit(9)"
    call = (*write_learner(hook), "--limit", 3)
    cli.ok(*call, *cluster.option)
    assert not once.exists() and len(cluster.client.nthreads()) == 1
    assert_as_in_one_process(cli, *call)


def test_a_run_begun_on_two_workers_carries_on_in_one_process(cli, cluster):
    cluster.grow_to(2)
    log = Path("log").absolute()
    stop = f"if os.path.exists('at') and os.path.getsize('{log}') > 600: raise TabqaError('stop')"
    call = (*write_learner(f"from tabqa_bench import TabqaError\n    {stop}"), "--limit", 6)
    assert "stop" in cli.error(*call, *cluster.option) and cli.runs() == []
    cli.ok(*call)
    lines = logged()
    assert lines.count("fit") == 1 and 0 < lines.count(f"asked {os.getpid()}") < 132
    assert_as_in_one_process(cli, *call)


@pytest.mark.parametrize("questions", [7, 2])
def test_each_of_the_users_questions_is_answered_exactly_once_on_three_workers(
    cli, cluster, questions, monkeypatch
):
    cluster.grow_to(3)
    rows = (f"Disease {n},ache {n}a;itch {n}b;cough {n}c" for n in range(4))
    Path("own.csv").write_text("\n".join(["diagnosis,symptoms", *rows]))
    call = (*write_learner(), "--tables", "own.csv", "--task", 1, "--limit", questions)
    files = [Path(name) for name in ("mine.py", "helper.py", "own.csv")]

    drain = dispatch._Dispatcher.drain

    def drain_without_the_files(*arguments):
        hidden = [path.rename(f"{path}.hidden") for path in files]
        drain(*arguments)
        for path in hidden:
            path.rename(path.stem)

    monkeypatch.setattr(dispatch._Dispatcher, "drain", drain_without_the_files)
    cli.ok(*call, *cluster.option)
    assert len(logged()) == 1 + questions == 1 + len({record["id"] for record in cli.records()})
    assert_as_in_one_process(cli, *call)


def test_failures_on_workers_are_counted_and_not_asked_again(cli, cluster):
    cluster.grow_to(3)
    call = (*write_learner("assert 'friend' not in query.question"), "--limit", 2)
    assert cli(*call, *cluster.option).exit_code == 1 and cli.runs()[0].info.errors == 2
    assert f"asked {os.getpid()}" not in logged()
    assert_as_in_one_process(cli, *call)


def test_a_model_that_stops_on_workers_leaves_the_others_to_finish(cli, cluster):
    cluster.grow_to(2)
    call = write_model("def load(self, context): raise OSError('gone')\ndef predict(self, q): ...")
    line = cli.error(*call, "--model", "overlap", "--limit", 1, *cluster.option, status=1)
    assert "gone" in line and [run.info.model for run in cli.runs()] == ["overlap"]


def test_a_perturbations_own_kind_of_table_reaches_the_workers(cli, cluster):
    cluster.grow_to(2)
    plugin = write_plugin(
        """
        class Short(Table):
            def __str__(self): return "short"
        @hookimpl
        def tabqa_perturbations():
            return {"short": lambda q, _: replace(q, table=Short(q.table.columns, q.table.rows))}
        """
    )
    call = write_model("def predict(self, queries): return [str(q.table)[:5] for q in queries]")
    cli.ok(*call, *plugin, "--perturb", "short", "--limit", 1, *cluster.option)
    assert {record["prediction"] for record in cli.records()} == {"Row 1", "short"}


def test_workers_on_the_same_disk_find_the_data_beside_a_plugin(cli, cluster):
    cluster.grow_to(2)
    Path("rules.txt").write_text("rule")
    rules = "Path(__file__).with_name('rules.txt').read_text()"
    call = write_model(f"def predict(self, queries): return [{rules}] * len(queries)")
    cli.ok(*call, "--limit", 1, *cluster.option)
    assert {record["prediction"] for record in cli.records()} == {"rule"}


def test_a_fit_stops_with_its_caller_and_carries_on_from_its_state(cli, cluster):
    cluster.grow_to(2)
    call = write_model(
        """
        def revision(self): return "1"
        def training_size(self, available, profile): return 1
        def fit(self, examples, context):
            for step in range(len(list(context.scratch.glob("step*"))), 15):
                context.progress(step, 15)
                log(step)
                (context.scratch / f"step{step}").touch()
                time.sleep(0.2)
        def predict(self, queries): return [None] * len(queries)
        """,
        base="Trainable",
    )
    call += ("--limit", 1, *cluster.option)
    process = cli.start(*call, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while not Path("log").exists() and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    cli.ok(*call)
    assert logged() == [str(step) for step in range(15)]


def test_a_worker_with_another_version_is_an_error(cli, cluster, tmp_path):
    info = tmp_path / "older" / "tabqa_bench-0.0.1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: tabqa-bench\nVersion: 0.0.1\n")
    before = set(cluster.client.nthreads())
    cluster.grow_to(len(before) + 1, env={"PYTHONPATH": str(info.parent)})
    assert "tabqa-bench 0.0.1" in cli.error("run", "--model", "overlap", *cluster.option)
    cluster.client.retire_workers(list(set(cluster.client.nthreads()) - before))


def test_an_unreachable_scheduler_is_an_error(cli, monkeypatch):
    monkeypatch.setattr("tabqa_bench.running.workers.cluster.CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert address in cli.error("run", "--model", "overlap", "--scheduler", address)


PRETEND_GPUS = """
from tabqa_bench.running import hardware
hardware.gpu_count = lambda: len(os.environ["CUDA_VISIBLE_DEVICES"].split(","))
hardware.has_kernels = lambda number: True
hardware._cuda = lambda device: hardware.Hardware(device, "bf16", "pretend card")
"""


@pytest.mark.parametrize(("device", "cards"), [("cuda", ["5", "7"]), ("cuda:1", ["7"])])
def test_each_local_worker_sees_its_own_card_alone(cli, monkeypatch, device, cards):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")  # as Slurm would
    for name in ("gpu_count", "has_kernels", "_cuda"):  # to undo what the plugin does here
        monkeypatch.setattr(hardware, name, getattr(hardware, name))
    call = write_model(
        """
        def load(self, context):
            import psutil
            at_start = psutil.Process().environ()["CUDA_VISIBLE_DEVICES"]
            log(f"{context.device} {at_start} {os.environ['CUDA_VISIBLE_DEVICES']}")
        def predict(self, queries):
            time.sleep(0.1)
            return ["x"] * len(queries)
        """,
        head=PRETEND_GPUS,
    )
    result = cli.ok(*call, "--limit", 2, "--device", device, "--workers", 4)
    assert f"starting {len(cards)} and not 4" in result.stderr
    assert sorted(logged()) == [f"cuda {card} {card}" for card in cards]
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "5,7"


def test_a_dead_cuda_context_on_a_worker_stops_the_run(cli):
    call = write_model(
        """
        def load(self, context):
            import sys, unittest.mock
            torch = sys.modules["torch"] = unittest.mock.Mock()
            torch.cuda.synchronize.side_effect = RuntimeError("CUDA error: misaligned address")
            sys.modules["tabqa_bench.running.hardware"].gpu_count = lambda: 1
        def predict(self, queries): raise RuntimeError("CUDA error")
        """
    )
    line = cli.error(*call, "--limit", 1, "--device", "cpu", "--workers", 1, status=1)
    assert "the GPU has failed" in line and "on the worker" in line and cli.runs() == []


def test_local_workers_listen_on_loopback_only_and_keep_stdout_clean(cli):
    call = (*write_learner("print('noise')"), "--limit", 2)
    process, hosts = cli.start(*call, "--workers", 2, "--format", "json"), set()
    while not Path("log").exists() and process.poll() is None:
        family = [
            psutil.Process(process.pid),
            *psutil.Process(process.pid).children(recursive=True),
        ]
        for member in family:
            with suppress(psutil.NoSuchProcess):  # a short-lived child may have ended
                hosts |= {c.laddr.ip for c in member.net_connections() if c.status == "LISTEN"}
    assert json.loads(process.communicate()[0]) and hosts == {"127.0.0.1"}
    assert_as_in_one_process(cli, *call)
