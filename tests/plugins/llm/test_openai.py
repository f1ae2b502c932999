"""`openai:NAME` against a stub on loopback, for what a real server cannot be made to do."""

import json
import signal
import socket
import threading
import time
from itertools import count, groupby
from pathlib import Path

import pytest

from chat_stub import completion, serving
from tabqa_bench import UsageError, read_jsonl
from tabqa_plugins.llm.openai_server import ServedModel, client
from tabqa_plugins.llm.openai_server.addresses import HOSTED

KEY = "sk-test-0123456789abcdef"


def failure(status, message="Broken", **fields):
    return status, {"error": {"message": message, **fields}}


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr(client, "FIRST_WAIT", 0.01)


@pytest.fixture
def stub():
    with serving() as server:
        yield server


def everything_stored():
    return b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())


def test_requests_overlap_and_each_answer_meets_its_question(cli, stub):
    together = threading.Barrier(4, timeout=20)

    def reply(text):
        together.wait()
        return completion(f"<think>Hm.</think>{text.rpartition('Question: ')[2].splitlines()[0]}")

    stub.reply = reply
    cli.ok(*stub.run("concurrency=4", "retries=0", limit=12))
    records = cli.records()
    assert [record["prediction"] for record in records] == [
        record["question"] for record in records
    ]
    assert all(record["raw"].startswith("<think>Hm.") for record in records)
    assert cli.runs()[0].info.usage == {"prompt_tokens": 120, "completion_tokens": 36}
    assert stub.keys == {f"Bearer {KEY}"}
    assert stub.probes[0]["temperature"] == 0


def test_a_server_on_this_machine_is_not_reached_through_a_proxy(cli, stub, monkeypatch):
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        cli.ok(*stub.run("retries=0"))
    assert len(stub.prompts) == 4


def inside_200(**choice):
    return 200, {"choices": [{"message": {"content": "It is"}, **choice}]}


PROVIDERS_FAILURES = [
    failure(200, "Upstream"),
    inside_200(finish_reason="error", error={"code": 502, "message": "Upstream"}),
    inside_200(finish_reason="insufficient_system_resource"),
]


@pytest.mark.parametrize("bad", [failure(429), failure(500), *PROVIDERS_FAILURES])
def test_a_passing_failure_is_retried(cli, stub, bad):
    stub.reply = lambda text: bad if stub.prompts.count(text) < 3 else completion("A")
    cli.ok(*stub.run())
    assert [record["prediction"] for record in cli.records()] == ["A"] * 4
    assert len(stub.prompts) == 12


@pytest.mark.parametrize(
    ("bad", "error"),
    [
        (lambda: failure(500), "HTTP 500: Broken"),
        (lambda: failure(429), "HTTP 429"),
        (lambda: failure(429, code="insufficient_quota"), "HTTP 429"),
        *((lambda bad=bad: bad, "reported a failure") for bad in PROVIDERS_FAILURES),
        (lambda: (200, (time.sleep(0.1) or " " for _ in count())), "did not answer in time"),
        (lambda: failure(400, "Too long"), "HTTP 400: Too long"),
        (lambda: (200, {"choices": []}), "other than a chat completion"),
        (lambda: time.sleep(1.5) or completion("Late"), "did not answer in time"),
    ],
)
def test_a_lasting_failure_is_one_counted_error_that_resume_asks_again(
    cli, stub, monkeypatch, bad, error
):
    monkeypatch.setattr(client, "PATIENCE_SECONDS", 0.3)
    stub.reply = lambda text: bad() if text == stub.prompts[0] else completion("A")
    run = stub.run("retries=1", "timeout=1")
    assert cli(*run).exit_code == 1
    (failed,) = (record for record in cli.records() if "error" in record)
    assert error in failed["error"]
    stub.prompts.clear()
    stub.reply = lambda _: completion("A")
    cli.ok(*stub.run("concurrency=3"), "--resume")
    assert len(stub.prompts) == 1
    assert len([row for row in cli.tables("leaderboard")[0]["rows"] if not row["reference"]]) == 1


@pytest.mark.parametrize(
    "body",
    [
        [],
        {"choices": [None]},
        {"choices": [{"message": "Gout"}]},
        {"choices": [{"message": {"content": 7}}]},
        {"choices": [{"message": {"content": [7]}}], "usage": []},
        "{",
    ],
)
def test_a_malformed_reply_costs_its_neighbours_nothing(cli, stub, body):
    stub.reply = lambda text: (200, body) if text == stub.prompts[0] else completion("A")
    assert "failed on 1 of 16" in cli.error(*stub.run(limit=16), status=1)
    assert len(stub.prompts) == 16


def test_replies_are_scored_for_what_they_mean(cli, stub):
    cases = [case for _, case in read_jsonl(Path(__file__).with_name("replies.jsonl"))]
    table = {"columns": ["A"], "rows": [["a"]]}
    lines = [
        {"question": f"#{n}#", "table": table, "answer": c["answer"]} for n, c in enumerate(cases)
    ]
    Path("q.jsonl").write_text("\n".join(map(json.dumps, lines)))
    stub.reply = lambda text: completion(cases[int(text.split("#")[1])]["reply"])
    cli.ok(*stub.run()[:5], "--suite", "qa", "--data", "q.jsonl")
    assert [
        case | {"right": r["correct"]} for case, r in zip(cases, cli.records(), strict=True)
    ] == cases


def test_a_rate_limit_is_outlasted_without_using_up_the_retries(cli, stub):
    refusals = iter(range(40))
    stub.reply = lambda _: completion("A") if next(refusals, None) is None else failure(429)
    assert "Slowing down" in cli.ok(*stub.run("retries=1")).stderr


def test_a_slot_keeps_to_its_table(cli, stub):
    stub.reply = lambda _: time.sleep(0.01) or completion("A")
    tables = [{"columns": [name], "rows": [["a"]]} for name in "ABCDEF"]
    lines = [{"question": str(n), "table": t, "answer": "a"} for n in range(5) for t in tables]
    Path("q.jsonl").write_text("\n".join(map(json.dumps, lines)))
    cli.ok(*stub.run()[:5], "--suite", "qa", "--data", "q.jsonl", "-Mconcurrency=1")
    assert len(list(groupby(text.partition("Question")[0] for text in stub.prompts))) == 6
    stub.prompts.clear()
    cli.ok(*stub.run()[:5], "--suite", "qa", "--data", "q.jsonl", "-Mconcurrency=3")
    assert len({text.partition("Question")[0] for text in stub.prompts[:3]}) == 3


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_only_the_requests_in_flight_are_bought_again(cli, stub, stop):
    served, stopped = count(), threading.Event()
    stub.reply = lambda _: completion("A") if next(served) < 37 else stopped.wait() and failure(500)
    process = cli.start(*stub.run("concurrency=16", limit=100))
    while len(stub.prompts) < 37 + 16 and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    stopped.set()
    stub.prompts.clear()
    stub.reply = lambda _: completion("A")
    cli.ok(*stub.run(limit=100), "--resume")
    assert len(stub.prompts) == 100 - 37


def test_the_seed_and_extra_reach_the_server(cli, stub):
    cli.ok(*stub.run('extra={"top_p": 0.5, "temperature": null}', limit=1), "--seed", 7)
    (request,) = stub.requests
    del request["messages"]
    assert request == {"model": "m", "seed": 7, "top_p": 0.5, "max_tokens": 2048}


def test_a_server_that_refuses_a_seed_gets_none(cli, stub):
    refusal = failure(400, 'Unknown name "seed"')
    stub.probe = lambda request: refusal if "seed" in request else completion("OK")
    assert "refuses a seed" in cli.ok(*stub.run()).stderr
    assert not any("seed" in request for request in stub.requests)


@pytest.mark.parametrize(
    ("reply", "reason", "raw"),
    [
        (completion(None, "content_filter"), "refused", ""),
        (completion(None, refusal="I cannot."), "refused", "I cannot."),
        (completion(None, "length", reasoning_content="Gout"), "cut off", "<think>Gout</think>"),
        (completion("It may be Gout, or", "length"), "cut off", "It may be Gout, or"),
        (completion("<think>Gout"), "empty", "<think>Gout"),
    ],
)
def test_no_answer_has_its_reason(cli, stub, reply, reason, raw):
    stub.reply = lambda _: reply
    cli.ok(*stub.run(limit=1))
    (record,) = cli.records()
    assert (record["prediction"], record.get("error"), record.get("raw", "")) == (None, None, raw)
    assert reason in record["reason"]


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (failure(401, f"Wrong key {KEY[:12]}***"), "refused the key (HTTP 401). Check OPENAI_API_"),
        (failure(404, "No model m"), "No model m. Check the model's name"),
        (failure(400, "Unsupported temperature"), "-M temperature=1"),
        (failure(307), "HTTP 307"),
        ((200, "<html>Sign in</html>"), "other than a chat completion"),
    ],
)
def test_a_wrong_setting_fails_once_before_any_table_is_sent(cli, stub, reply, advice):
    stub.probe = lambda _: reply
    line = cli.error(*stub.run(), status=1)
    assert advice in line
    assert KEY[:12] not in line
    assert (len(stub.probes), stub.prompts) == (1, [])


def test_a_closed_port_is_named(cli, stub):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        stub.url = f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"
        assert f"{stub.url} cannot be reached" in cli.error(*stub.run("retries=0"), status=1)


def test_a_key_revoked_half_way_stops_the_run(cli, stub):
    stub.probe = stub.reply = lambda _: failure(401) if len(stub.prompts) > 8 else completion("A")
    assert "refused the key" in cli.error(*stub.run("concurrency=1", limit=200))
    assert len(stub.prompts) <= 24


def test_a_server_that_refuses_max_tokens_gets_its_new_name(cli, stub):
    refusal = failure(400, "Unsupported parameter. Use 'max_completion_tokens'", param="max_tokens")
    stub.probe = lambda request: refusal if "max_tokens" in request else completion("OK")
    cli.ok(*stub.run("max_tokens=99"))
    assert stub.probes[-1]["max_completion_tokens"] == 99


def test_a_key_that_the_server_repeats_is_never_stored_or_shown(cli, stub):
    replies = [failure(400, f"Bad {KEY}"), completion(KEY), completion(None, refusal=KEY)]
    stub.reply = lambda _: replies.pop()
    output = cli(*stub.run(limit=3)).output
    stub.probe = lambda _: failure(403, f"Bad {KEY}")
    debug = cli.start(*stub.run(), "--debug").communicate()[1]
    assert b"Bad [key]" in everything_stored()
    assert "Bad [key]" in debug
    assert KEY not in output + debug
    assert KEY.encode() not in everything_stored()


@pytest.mark.parametrize(
    ("suffix", "user", "option"),
    [
        ("", f"me:{KEY}@", "retries=0"),
        ("?key=another-secret", "", "retries=0"),
        (f"/{KEY}", "", "retries=0"),
        ("", "", f"key_env={KEY}"),
        ("", "", f"api_key={KEY}"),
    ],
)
def test_a_secret_cannot_be_an_option(cli, stub, suffix, user, option):
    stub.url = stub.url.replace("//", f"//{user}") + suffix
    line = cli.error(*stub.run(option), status=2)
    assert KEY not in line
    assert "another-secret" not in line
    assert not stub.probes
    assert KEY.encode() not in everything_stored()


def test_no_address_is_assumed():
    with pytest.raises(UsageError, match="-M base_url=URL or OPENAI_BASE_URL"):
        ServedModel("m")


@pytest.mark.parametrize("address", ["localhost:8000/v1", "http://", "http://localhost:port"])
def test_an_address_must_be_a_url(address):
    with pytest.raises(UsageError, match="must be a URL"):
        ServedModel("m", base_url=address)


def test_the_default_key_is_for_its_own_server(monkeypatch):
    # Constructing a model opens no connection.
    other = "https://models.invalid/v1"
    assert ServedModel("m", base_url=HOSTED).key.variable == "OPENAI_API_KEY"
    assert ServedModel("m", base_url=other).key.variable is None
    monkeypatch.setenv("OPENAI_BASE_URL", f"{other}/")
    assert ServedModel("m").key.variable == "OPENAI_API_KEY"
    assert ServedModel("m", base_url=HOSTED).key.variable is None


def test_another_key_or_none_can_be_used(cli, stub, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "lab-key\n")
    cli.ok(*stub.run("key_env=LAB_KEY"))
    monkeypatch.delenv("OPENAI_API_KEY")
    cli.ok(*stub.run())
    assert stub.keys == {"Bearer lab-key", "Bearer none"}


def test_addresses_from_the_environment_make_separate_runs(cli, stub, monkeypatch):
    addresses = [stub.url, f"{stub.url}/second"]
    for address in addresses:
        monkeypatch.setenv("OPENAI_BASE_URL", address)
        cli.ok("run", "--model", "openai:m", "--task", "3", "--limit", 2, "--resume")
    assert [run.info.options["base_url"] for run in cli.runs()] == addresses
    assert len(stub.prompts) == 4
