"""The main command and every local model on CUDA.

`make test` runs these on a pretend card, with tiny models. `make test-gpu` runs them on a real one,
with real models, and fails where there is none.
"""

from pathlib import Path

import pytest
import torch
import transformers

from conftest import TINY_BERT
from made_models import SMOL
from pretend_gpu import pretend_gpu

FLAN = "google/flan-t5-small"
REAL_MODELS = {
    "encoder": TINY_BERT,
    "sentences": "sentence-transformers/all-MiniLM-L6-v2",
    "squad": "distilbert/distilbert-base-cased-distilled-squad",
    "causal": SMOL,
    "seq2seq": FLAN,
}
# Answers that are the same everywhere would show nothing, so the weights are far from zero.
SIZES = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}
LAYER = {"intermediate_size": 16, "initializer_range": 0.5}


@pytest.fixture(scope="module")
def tiny_models(tmp_path_factory):
    """A folder of random weights for each of the real models."""

    def save(kind, architecture, tokenizer, **settings):
        folder = tmp_path_factory.mktemp(architecture)
        settings = {"vocab_size": len(tokenizer)} | SIZES | settings
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(architecture, **settings)
        getattr(transformers, f"AutoModelFor{kind}").from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    bert, smol, flan = map(transformers.AutoTokenizer.from_pretrained, (TINY_BERT, SMOL, FLAN))
    encoder = save("QuestionAnswering", "bert", bert, **LAYER)
    tapas = transformers.TapasTokenizer(_vocabulary(bert, tmp_path_factory.mktemp("words")))
    return dict.fromkeys(("encoder", "sentences", "squad"), encoder) | {
        "causal": save("CausalLM", "llama", smol, **LAYER),
        "seq2seq": save("Seq2SeqLM", "t5", flan, d_ff=16, d_kv=8, decoder_start_token_id=0),
        "tapas": save("TableQuestionAnswering", "tapas", tapas, **LAYER),
    }


def _vocabulary(tokenizer, folder):
    words = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    (folder / "vocab.txt").write_text("\n".join(words).replace("[unused0]", "[EMPTY]"), "utf-8")
    return folder / "vocab.txt"


@pytest.fixture(params=["pretend", pytest.param("real", marks=pytest.mark.gpu)])
def models(request, tiny_models):
    """The models that suit the card on which the test then runs."""
    if request.param == "real":
        yield tiny_models | REAL_MODELS
    else:
        with pretend_gpu():
            yield tiny_models


def answers(cli, *options):
    cli.ok("run", *options)
    return [record["prediction"] for record in cli.records()]


def score(run, group):
    tallies = [t for t in run.tallies if (t.perturbation, t.group) == ("none", group)]
    return sum(sum(t.correct) / sum(t.asked) for t in tallies) / len(tallies)


@pytest.mark.parametrize(
    "model",
    [
        "stm -M backbone={encoder} -M examples=4",
        "inmtm -M backbone={encoder} -M examples=4 -M epochs=1 --profile paper",
        "rowreader -M backbone={sentences} -M examples=8",
        "tfidf -M examples=200",
    ],
)
def test_fp32_answers_equal_the_cpus_from_the_same_checkpoint(cli, models, model):
    call = ("--model", *model.format(**models).split(), "--task", 1, "--limit", 4)
    on_gpu = answers(cli, *call, "--precision", "fp32")
    assert cli.runs()[0].info.device == "cuda"
    # The device is not in the key, so the CPU loads the checkpoint that the GPU trained.
    for path in Path("cache").glob("models/*/*/answers.sqlite*"):
        path.unlink()
    result = cli.ok("run", *call, "--precision", "fp32", "--device", "cpu")
    assert "Training" not in result.stderr and "cpu" in cli.runs()[-1].info.device
    assert [record["prediction"] for record in cli.records()] == on_gpu


UNTRAINED = [
    "hf-qa:{squad}",
    "tapas:{tapas}",
    "hf:{causal} -M max_tokens=4",
    "hf:{causal} -M mode=choice",
    "hf:{causal} -M max_tokens=4 -M temperature=1",
    "hf:{seq2seq} -M max_tokens=4 -M max_length=1024",
    "hf:{seq2seq} -M mode=choice -M max_length=1024",
]


@pytest.mark.parametrize("model", UNTRAINED)
def test_untrained_models_answer_as_on_the_cpu_and_run_in_half_precision(cli, models, model):
    call = ("run", "--model", *model.format(**models).split(), "--task", 1, "--limit", 2)
    replies = []
    for device, precision in (("cpu", "fp32"), ("cuda", "fp32"), ("cuda", "auto")):
        cli.ok(*call, "--no-cache", "--device", device, "--precision", precision)
        assert cli.runs()[-1].info.device == device
        replies.append([(record["prediction"], record.get("raw")) for record in cli.records()])
    assert replies[0] == replies[1] and any(map(any, replies[0]))


@pytest.mark.parametrize(("capability", "precision"), [((8, 6), "bf16"), ((7, 5), "fp16")])
def test_the_main_command_takes_the_cards_best_precision(cli, tiny_models, capability, precision):
    small = ("-M", f"backbone={tiny_models['encoder']}", "-M", "examples=4", "--limit", 1)
    with pretend_gpu(capability):
        cli.ok("run", "--model", "inmtm", "--task", 1, "--perturb", "random_words", *small)
    info = cli.runs()[0].info
    assert (info.device, info.precision, info.processor) == ("cuda", precision, "pretend card")


def test_a_card_with_half_the_memory_gives_the_same_answers(cli, tiny_models):
    call = ("--model", f"hf-qa:{tiny_models['squad']}", "--task", 1, "--limit", 4, "--no-cache")
    with pretend_gpu() as roomy:
        expected = answers(cli, *call, "--precision", "fp32")
    with pretend_gpu() as cramped:
        cramped.memory = roomy.peak / 2
        assert answers(cli, *call, "--precision", "fp32") == expected


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["auto", "fp16"])
def test_the_main_command_learns(cli, precision):
    call = ("run", "--model", "inmtm", "--split", 1, "--perturb", "random_words")
    cli.ok(*call, "--device", "cuda", "--precision", precision)
    (run,) = cli.runs()
    assert run.info.device == "cuda" and score(run, "iid") >= 0.85 and score(run, "cross") >= 0.75


@pytest.mark.gpu
def test_half_precision_scores_as_fp32_does(cli):
    cli.ok("run", "--model", "mtm", "--limit", 1, "--device", "cuda")
    (checkpoint,) = Path("cache").glob("models/*/*/checkpoint")
    for precision in ("fp32", "auto"):
        options = ("--limit", 200, "--device", "cuda", "--precision", precision)
        cli.ok("run", "--model", f"hf-qa:{checkpoint}", *options)
    full, half = (run.info for run in cli.runs()[1:])
    assert half.precision != "fp32"
    assert abs(full.correct - half.correct) / full.predictions <= 0.005


@pytest.mark.gpu
def test_a_small_card_gets_smaller_micro_batches(cli):
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(2.2e9 / total)
    try:
        options = ("--profile", "paper", "-M", "examples=64", "-M", "batch_size=64", "--limit", 20)
        cli.ok("run", "--model", "inmtm", *options, "--device", "cuda")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert cli.runs()[0].info.errors == 0
