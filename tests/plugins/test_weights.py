"""Naming weights: folders, revisions, adapters and gated models."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoModelForQuestionAnswering

from conftest import TINY_BERT
from made_models import chain_model
from tabqa_plugins.weights import Weights

ONE = ("--task", 3, "--limit", 1)


@pytest.mark.parametrize("model", ["hf:llm", "hf-qa:bert", "mtm:bert", "rowreader:bert"])
def test_a_folder_without_tokenizer_files_is_refused(cli, model):
    AutoModelForQuestionAnswering.from_pretrained(TINY_BERT).save_pretrained("bert")
    AutoModelForCausalLM.from_pretrained(chain_model("whole")).save_pretrained("llm")
    assert "has no tokenizer files" in cli.error("run", "--model", model, *ONE, status=2)


def test_a_revision_may_follow_the_name(cli):
    commit = Weights(TINY_BERT).revision
    assert Weights(f"{TINY_BERT}@main").revision == commit
    cli.ok("run", "--model", f"mtm:{TINY_BERT}@{commit}", "-Mexamples=2", *ONE)
    assert cli.runs()[0].info.revision == commit
    assert "cannot get" in cli.error("run", "--model", f"hf:{TINY_BERT}@no-such-branch", *ONE)


def test_an_adapter_is_applied_and_its_base_is_part_of_its_revision(cli):
    base = AutoModelForCausalLM.from_pretrained(chain_model("base", [(":", " cold")]))
    torch.manual_seed(0)
    config = LoraConfig(target_modules=["lm_head"], init_lora_weights=False, lora_alpha=400)
    adapted = get_peft_model(base, config).eval()
    adapted.save_pretrained("adapter", save_embedding_layers=False)
    tokenizer = Weights("base").tokenizer()
    expected = tokenizer.decode(
        adapted(**tokenizer(":", return_tensors="pt")).logits[0, -1].argmax()
    )
    run = "run", "--model", "hf:base", "--model", "hf:adapter", "-Mmax_tokens=1", *ONE
    cli.ok(*run)
    plain, tuned = (next(each.predictions())["raw"] for each in cli.runs())
    assert (plain, tuned) == (" cold", expected) and tuned != plain
    before = Weights("adapter").revision
    chain_model("base", [(":", " hot")])
    assert Weights("adapter").revision != before
    shutil.rmtree("base")
    assert "base" in cli.error("run", "--model", "hf:adapter", *ONE)


def test_an_adapter_can_bring_the_answering_head(cli):
    base = AutoModelForQuestionAnswering.from_pretrained(TINY_BERT)
    get_peft_model(base, LoraConfig(task_type="QUESTION_ANS")).save_pretrained("adapter")
    cli.ok("run", "--model", "hf-qa:adapter", *ONE)
    network, _ = Weights("adapter").network(AutoModelForQuestionAnswering, torch.float32)
    assert torch.equal(network.qa_outputs.weight, base.qa_outputs.weight)


def test_a_gated_model_says_to_log_in(cli):
    class Gate(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(401)
            self.send_header("X-Error-Code", "GatedRepo")
            self.end_headers()

        do_GET = do_HEAD

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Gate) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        env = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(Path("hub"))}
        errors = cli.start("run", "--model", "hf:lab/closed", *ONE, env=env).communicate()[1]
        hub.shutdown()
    assert "lab/closed is gated" in errors and "hf auth login" in errors
