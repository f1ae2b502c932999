"""Our command, lm-eval and Inspect, each putting the same prompts to a chat server."""

import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from commands import measure

SETTINGS = {"max_tokens": 32, "temperature": 0.0, "seed": 0}
TIMEOUT = 3600
ARGUMENTS = f"""
import json, sys
prompts, address, concurrency = sys.argv[1], sys.argv[2], int(sys.argv[3])
settings, timeout = {SETTINGS}, {TIMEOUT}
"""
# Without its task index and its bootstrap.
LM_EVAL = """
from lm_eval import simple_evaluate
from lm_eval.loggers import EvaluationTracker
from lm_eval.tasks import TaskManager

task = {
    "task": "tables",
    "dataset_path": "json",
    "dataset_kwargs": {"data_files": {"test": prompts}},
    "test_split": "test",
    "output_type": "generate_until",
    "generation_kwargs": {"until": [], **settings},
    "doc_to_text": "input",
    "doc_to_target": "target",
    "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
}
model = {
    "model": "model", "base_url": f"{address}/chat/completions",
    "num_concurrent": concurrency, "timeout": timeout,
}
tracker = EvaluationTracker(output_path="results")
results = simple_evaluate(
    "local-chat-completions", model, tasks=[task], apply_chat_template=True,
    task_manager=TaskManager(include_defaults=False),
    evaluation_tracker=tracker, log_samples=True, bootstrap_iters=0,
)
samples = results.pop("samples")
tracker.save_results_aggregated(results=results, samples=samples)
tracker.save_results_samples(task_name="tables", samples=samples["tables"])
"""
# With no display and no live log, and with samples made ready while others hold the connections.
INSPECT = """
from inspect_ai import Task, eval
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import exact

(log,) = eval(
    Task(dataset=json_dataset(prompts), scorer=exact()),
    model="openai-api/local/model", model_base_url=address,
    model_args={"api_key": "none", "client_timeout": timeout},
    max_connections=concurrency, max_samples=2 * concurrency,
    display="none", score_display=False, log_realtime=False, ctl_server=False, **settings,
)
assert log.status == "success", log.error
"""
PEERS = {"lm-eval": LM_EVAL, "Inspect": INSPECT}


class Clients:
    """Each starts from an empty cache. Ours goes first, as its run gives the peers' prompts."""

    def __init__(self, suite: str, data: Path, questions: Sequence[str], concurrency: int) -> None:
        """`questions` are those in `data`, in its order."""
        self._selection = ("--suite", suite, "--data", data)
        self.questions, self.concurrency = questions, concurrency
        self.prompts: list[dict[str, str]] = []

    def seconds(self, name: str, address: str, count: int) -> float:
        """For the whole command. A peer asks only the first `count` questions."""
        with tempfile.TemporaryDirectory() as empty:
            if name == "ours":
                return self._ours(address, Path(empty))
            prompts = Path(empty, "prompts.jsonl")
            prompts.write_text("".join(f"{json.dumps(each)}\n" for each in self.prompts[:count]))
            call = ("-c", ARGUMENTS + PEERS[name], prompts, address, self.concurrency)
            homes = {"HF_HOME": empty, "XDG_DATA_HOME": empty}
            return measure("python", *call, folder=Path(empty), HF_HUB_OFFLINE="1", **homes).seconds

    def check(self, name: str, bodies: Sequence[dict[str, Any]], count: int) -> None:
        """That a server got each prompt once, with the same settings."""
        sent = [(m["role"], m["content"]) for body in bodies for m in body["messages"]]
        meant = [("user", prompt["input"]) for prompt in self.prompts[:count]]
        has_settings = all(SETTINGS.items() <= body.items() for body in bodies)
        if sorted(sent) != sorted(meant) or not has_settings:
            sys.exit(f"{name} did not send the {count} requests that it should have.")

    def _ours(self, address: str, folder: Path) -> float:
        options = {"base_url": address, "concurrency": self.concurrency, "timeout": TIMEOUT}
        options["max_tokens"] = SETTINGS["max_tokens"]
        model = ("--model", "openai:model", *(f"-M{key}={each}" for key, each in options.items()))
        cost = measure("tabqa-bench", "run", *model, *self._selection, folder=folder)
        (path,) = folder.glob("results/*/predictions.jsonl")
        records = [json.loads(line) for line in path.read_bytes().splitlines()]
        if errors := [record["error"] for record in records if "error" in record]:
            sys.exit(f"{len(errors)} of our questions failed, such as with: {errors[0]}")
        places = {question: place for place, question in enumerate(self.questions)}
        self.prompts = []
        for record in sorted(records, key=lambda record: places[record["question"]]):
            (call,) = record["calls"]
            (message,) = call["messages"]
            assert call["settings"] == SETTINGS, call["settings"]
            self.prompts.append({"input": message["content"], "target": record["answer"]})
        return cost.seconds
