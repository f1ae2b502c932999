"""Strategies on a user's own back end: prompts, shots, votes, cached replies and costs."""

import asyncio
import json
import signal
import time
from pathlib import Path

import pytest

import tabqa_bench
from conftest import logged, write_model, write_plugin
from tabqa_bench import Query, Sources
from tabqa_tasks.diagnosis.plugin import tabqa_suites

SMALL = ("--task", 3, "--limit", 4)
SECOND_LOOK = """
async def second_look(query, llm):
    task = f"{query.table_text}\\n\\n{query.question}"
    first = await llm(task)
    return await llm(f"{task}\\n\\nSomeone said: {first}\\nCheck it.")

@hookimpl
def tabqa_strategies():
    return {"second_look": second_look}
"""


def back_end(reply='"Gout"', head="", signature="def"):
    body = f"""
{head}
{signature} reply(self, messages, **settings):
    log(json.dumps({{"messages": messages, **settings}}))
    text = messages[-1]["content"]
    return {reply}
"""
    return write_model(body, base="LanguageModel", head="import json")


def strategy(body):
    hook = "@hookimpl\ndef tabqa_strategies():\n    return {'own': own}"
    source = f"import asyncio\nasync def own(query, llm):\n    {body}\n{hook}"
    return *write_plugin(source), "-Mstrategy=own"


def calls():
    return list(map(json.loads, logged()))


def prompts():
    return [call["messages"][-1]["content"] for call in calls()]


def questions(*lines):
    table = {"columns": ["Disease", "Cases"], "rows": [["Gout", "7"]]}
    usual = {"question": "Which?", "table": table, "answer": "Gout"}
    Path("q.jsonl").write_text("\n".join(json.dumps(usual | line) for line in lines))
    return "--suite", "qa", "--data", "q.jsonl"


@pytest.mark.parametrize(
    ("head", "signature"), [("", "def"), ("concurrency = 3", "def"), ("", "async def")]
)
def test_a_back_end_of_one_method_gets_every_strategy(cli, head, signature):
    reply = """'```sql\\nSELECT Disease FROM t\\n```' if 'SQLite' in text else 'Answer: Gout'"""
    run = *back_end(reply, head, signature), *questions({}), *write_plugin(SECOND_LOOK)
    for name, count in {"direct": 1, "cot": 1, "sql": 1, "second_look": 2}.items():
        cli.ok(*run, f"-Mstrategy={name}", "--seed", 7)
        (record,) = cli.records()
        assert (record["prediction"], len(record["calls"])) == ("Gout", count)
        assert [(call["seed"], call["temperature"]) for call in calls()] == [(7, 0)] * count


def test_only_the_instruction_states_the_task(cli):
    cli.ok(*back_end(), "--task", 3, "--limit", 1, "--perturb", "no_instruction")
    plain, instructed = sorted(prompts(), key=len)
    asking = plain.partition("Now answer")[2].lower()
    assert "diagnosis" not in asking and "Instruction" not in plain
    assert instructed.replace(f"Instruction: {cli.records()[0]['instruction']}\n\n", "") == plain


def test_the_instruction_names_the_labels(cli):
    labelled = {"kind": "label", "labels": ["yes", "no"], "answer": "no"}
    cli.ok(*back_end(), *questions(labelled))
    assert "Answer with one of: yes, no." in prompts()[0]


def test_a_change_to_a_strategy_pays_only_for_the_calls_that_changed(cli):
    run = *back_end("text[-20:]"), *SMALL, "-Mrevision=1", "-Mstrategy=second_look"
    cli.ok(*run, *write_plugin(SECOND_LOOK))
    assert len(calls()) == 8
    cli.ok(*run, *write_plugin(SECOND_LOOK.replace("Check it.", "Is it so?")))
    assert [prompt.endswith("Is it so?") for prompt in prompts()] == [True] * 4
    assert all(record["prediction"].endswith("Is it so?") for record in cli.records())
    cli.ok(*run, *write_plugin(SECOND_LOOK.replace("return await", "return 'X' or await")))
    assert (calls(), {record["prediction"] for record in cli.records()}) == ([], {"X"})


def test_an_edited_helper_of_a_strategy_gives_new_answers(cli):
    run = *back_end(), *SMALL, "-Mrevision=1", *strategy("import helper; return helper.WORD")
    for word in ("one", "two"):
        Path("helper.py").write_text(f"WORD = {word!r}")
        cli.ok(*run)
        assert {record["prediction"] for record in cli.records()} == {word}


@pytest.mark.parametrize(("head", "paid_again"), [("", 4), ("runs_elsewhere = True", 0)])
def test_an_edit_to_a_back_end_asks_again_unless_it_runs_elsewhere(cli, head, paid_again):
    cli.ok(*back_end(head=head), *SMALL, "-Mrevision=1")
    calls()
    cli.ok(*back_end('"Flu"', head), *SMALL, "-Mrevision=1")
    assert len(calls()) == paid_again
    cli.ok(*back_end('"Flu"', head), *SMALL, "-Mrevision=2")
    assert len(calls()) == 4


def test_a_smoke_test_loses_no_paid_reply(cli):
    run = *back_end(), "--task", 3
    cli.ok(*run, "--limit", 9)
    assert "no -M revision=NAME" in cli.ok(*run, "--limit", 1).stderr
    assert len(calls()) == 10
    cli.ok(*run, "--limit", 9, "--resume", "--profile", "paper", "-Mprice=1,2")
    assert calls() == []


def test_the_same_call_for_two_queries_is_bought_once(cli):
    run = back_end(head="concurrency = 8", signature="async def")
    cli.ok(*run, *SMALL, *strategy("return await llm('Hello')"))
    assert prompts() == ["Hello"]


def test_shots_come_from_training_and_go_before_any_strategys_prompt(cli):
    run = *back_end(), "--task", 1, "--limit", 2, "-Mshots=2", "-Msystem=Be brief."
    cli.ok(*run, *write_plugin(SECOND_LOOK), "-Mstrategy=second_look", "-Mtable_format=csv")
    made = calls()
    assert {call["messages"][0]["content"] for call in made} == {"Be brief."}
    (shots,) = {call["messages"][1]["content"].partition("End of the")[0] for call in made}
    assert shots.count("Table:\nDiagnosis,Key symptoms") == 2
    trained = tabqa_suites()["biotabqa"].load(Sources()).train.values()
    shown = [Query("", table, "", table_format="csv").table_text in shots for table in trained]
    assert sum(shown) == 2
    cli.ok(*run, "--seed", 1, "-Mtable_format=csv")
    assert not any(shots in prompt for prompt in prompts())


def test_shots_need_a_training_part(cli):
    run = *back_end(), *questions({}), "-Mshots=1"
    assert "--train-suite" in cli.error(*run, status=2)
    cli.ok(*run, "--train-suite", "biotabqa")
    assert cli.runs()[0].info.training_suite == "biotabqa, split 1"


def test_votes_are_different_samples_and_the_commonest_wins(cli):
    replies = "replies = iter(['Answer: 3', '<think>3', '$1,200', '3', '1200.0', '1200'])"
    run = *back_end("next(self.replies)", replies), *questions({"answer": "1200"}), "-Mvotes=6"
    cli.ok(*run, "-Mrevision=1", "--seed", 5)
    made = calls()
    assert made[0]["seed"] == 5 and len({call["seed"] for call in made}) == 6
    assert {call["temperature"] for call in made} == {0.7}
    assert (cli.records()[0]["prediction"], cli.records()[0]["correct"]) == ("$1,200", True)
    cli.ok(*run[:-1], "-Mvotes=4", "-Mrevision=1", "--seed", 5)
    assert (calls(), cli.records()[0]["prediction"]) == ([], "3")


def test_a_free_text_answer_stays_whole(cli):
    text = "It rose.\nThe answer is that it fell again."
    cli.ok(*back_end(repr(f"<think>Hm.</think>{text}")), *questions({"kind": "free_text"}))
    assert cli.records()[0]["prediction"] == text


def test_a_template_is_the_whole_prompt_and_its_text_names_the_model(cli):
    run = *back_end(), *questions({}), "-Mprompt=p.txt", "-Mtable_format=csv", "-Mrevision=1"
    for saved in (
        b"{{ table }}\nQ: {{ question }}\n",
        b"\xef\xbb\xbf{{ table }}\r\nQ: {{ question }}",
    ):
        Path("p.txt").write_bytes(saved)
        cli.ok(*run)
    assert prompts() == ["Disease,Cases\nGout,7\nQ: Which?"]
    Path("p.txt").write_text('{"answer": ...} {{ question }}')
    cli.ok(*run)
    assert prompts() == ['{"answer": ...} Which?']
    assert len(cli.tables("leaderboard")[0]["rows"]) == 2


@pytest.mark.parametrize(
    ("template", "options", "message"),
    [
        ("{question}", "", "double braces"),
        ("{{ question }} {{ tabel }}", "", "Did you mean 'table'"),
        ("{{ question }}\n{% x", "", "p.txt, line 2"),
        ("{{ question }}", "-Mstrategy=cot", "no {{ request }}"),
        (None, "", "must name a template file"),
    ],
)
def test_a_bad_template_is_refused_before_any_call(cli, template, options, message):
    if template:
        Path("p.txt").write_text(template)
    run = *back_end(), *SMALL, "-Mprompt=p.txt", *options.split()
    assert message in cli.error(*run, status=2)
    assert calls() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["strategy=coot"], "Did you mean 'cot'"),
        (["votes=3", "temperature=0"], "all votes would be alike"),
        (["shots=-1"], "at least 0"),
        (["extra=top_p"], "a JSON object"),
        (['extra={"api_key": "sk-1"}'], "looks like a secret"),
        (['extra={"stream": true}'], "cannot set 'stream'"),
        (["price=3"], "in and for a million out"),
    ],
)
def test_a_bad_option_is_refused(cli, options, message):
    assert message in cli.error(*back_end(), *SMALL, *(f"-M{each}" for each in options), status=2)


def test_a_template_that_the_strategy_ignores_is_refused(cli):
    Path("p.txt").write_text("{{ question }} {{ request }}")
    run = *back_end(), *SMALL, "-Mprompt=p.txt", *strategy("return await llm(query.question)")
    assert "has no effect" in cli.error(*run, status=2)


def test_defaults_spelt_out_and_the_price_make_no_other_model(cli):
    run = *back_end(), *SMALL, "-Mrevision=1"
    cli.ok(*run)
    usual = "strategy=direct shots=0 votes=1 temperature=0 max_tokens=2048 extra={} price=1,1"
    cli.ok(*run, *(f"-M{option}" for option in usual.split()))
    (only,) = cli.runs()
    assert (only.info.options, len(calls())) == ({"revision": "1"}, 4)


def test_replies_without_an_answer_are_counted_with_advice(cli):
    reply = """{
        "a": Reply("Gout, or", "cut off"), "b": Reply("", "refused"),
        "c": "<think>Gout", "d": "Gout"
    }[text]"""
    lines = [{"question": name} for name in "abcd"]
    run = *back_end(reply), *questions(*lines), *strategy("return await llm(query.question)")
    for command in (run, ("leaderboard",)):
        (row,) = cli.tables(*command)[0]["rows"]
        assert [row[key] for key in ("cut_off", "refused", "empty", "errors")] == [1, 1, 1, 0]
        assert row["all"]["value"] == 0.25
        assert "-M max_tokens=N" in " ".join(cli.ok(*command).stdout.split())


@pytest.mark.parametrize(
    "body",
    [
        "return await llm('?')",
        "try: return await llm('?')\n    except Exception: return 'Flu'",
        "return (await asyncio.gather(llm('?'), llm('!')))[0]",
    ],
)
def test_a_failed_call_is_an_error_and_is_asked_again(cli, body):
    run = *back_end("Path('reply').read_text()"), *questions({}), *strategy(body), "-Mrevision=1"
    assert "FileNotFoundError" in cli.error(*run, status=1)
    Path("reply").write_text("Gout")
    cli.ok(*run)
    assert cli.records()[0]["correct"]


@pytest.mark.parametrize(
    ("reply", "body", "message"),
    [
        ("7", "return await llm('?')", "must return text or a Reply"),
        ("Reply('a', 'stop')", "return await llm('?')", "wrong field"),
        ("'a'", "return await llm(query)", "llm takes text"),
        ("'a'", "return llm", "a strategy must return text"),
    ],
)
def test_a_broken_contract_is_named(cli, reply, body, message):
    assert message in cli.error(*back_end(reply), *SMALL, *strategy(body), status=1)


def test_a_strategy_is_not_given_unfinished_text_unless_it_set_the_limit(cli):
    run = *back_end("Reply('Gout, or', 'cut off')"), *questions({})
    cli.ok(*run, *strategy("return (await llm('?')).upper()"))
    assert cli.records()[0]["reason"].startswith("cut off")
    cli.ok(*run, *strategy("return (await llm('?', max_tokens=3))[:4]"))
    assert cli.records()[0]["prediction"] == "Gout"


def test_another_sample_does_not_make_up_for_one_that_failed(cli):
    draws = "return (await asyncio.gather(llm('?'), llm('?'), return_exceptions=True))[1]"
    run = *back_end("'Gout' if settings['seed'] else 1 / 0"), *questions({}), *strategy(draws)
    assert "ZeroDivisionError" in cli.error(*run, "-Mtemperature=1", status=1)


def test_a_batch_that_fails_half_way_keeps_its_first_replies(cli):
    head = "concurrency = 4\ndef reply_batch(self, calls):\n    yield 'Gout'\n    raise OSError"
    assert "failed on 3 of 4" in cli.error(*back_end(head=head), *SMALL, status=1)


def test_the_instruction_says_how_to_write_a_list_and_not_which_answers_are_one(cli):
    cli.ok(*back_end(), *questions({}, {"question": "All?", "kind": "list", "answer": "A|B"}))
    assert ["Separate several answers with |" in prompt for prompt in prompts()] == [True, True]


def test_a_server_is_asked_from_the_callers_process_where_its_replies_are_kept(cli):
    run = *back_end(head="runs_elsewhere = True"), *SMALL, "-Mrevision=1", "--workers", 1
    cli.ok(*run, "-Mvotes=2")
    cli.ok(*run, "-Mvotes=3")
    assert len(calls()) == 4 * 3


def test_a_strategy_must_be_async(cli):
    plugin = write_plugin(SECOND_LOOK.replace("async def", "def").replace("await ", ""))
    assert "must be an async function" in cli.error("list", *plugin, status=2)


def test_one_table_that_always_fails_does_not_stop_the_run(cli):
    other = {"columns": ["Long"], "rows": [["Gout"]]}
    lines = [{"question": str(n), "table": other} for n in range(200)] + [{}]
    result = cli(*back_end("1 / 0 if 'Long' in text else 'Gout'"), *questions(*lines))
    assert "failed on 200 of 201" in result.stderr


def test_tokens_latency_and_dollars(cli):
    reply = "Reply('Gout', prompt_tokens=900, completion_tokens=100, seconds=len(text) % 2 + 1)"
    run = (
        *back_end(reply),
        *SMALL,
        *strategy("await llm('a'); return await llm(query.question * 2)"),
    )
    cli.ok(*run, "-Mprice=2,10", "--perturb", "typos")
    record = cli.records()[0]
    assert (record["prompt_tokens"], record["completion_tokens"], record["seconds"]) == (
        1800,
        200,
        3,
    )
    (row,) = [row for row in cli.tables("leaderboard")[0]["rows"] if not row["reference"]]
    assert (row["tokens_per_question"], row["median_seconds"]) == (2000, 3)
    assert row["dollars"] == pytest.approx(4 * (1800 * 2 + 200 * 10) / 1e6)
    cli.ok("score", cli.runs()[0].path, "--out", "again")
    assert cli.records("again") == cli.records()
    assert cli.runs("again")[0].info.cost == cli.runs()[0].info.cost


def test_show_prints_the_exact_messages_and_replies(cli):
    run = *back_end("'<think>[/b]\\x1b[2J</think>Gout'"), *questions({"id": "q1"}), "-Msystem=Hi"
    cli.ok(*run, *write_plugin(SECOND_LOOK), "-Mstrategy=second_look")
    printed = cli.ok("show", "mine", "--question", "q1").stdout
    assert all(f"── user\n{prompt}\n── reply (finished)\n" in printed for prompt in prompts())
    assert "Call 2 of 2" in printed and "question q1: right" in printed
    assert "<think>[/b]\\x1b[2J</think>Gout" in printed and "\x1b" not in printed
    assert "no question 'q2'" in cli.error("show", "mine", "--question", "q2", status=2)


def test_a_dry_run_counts_the_calls_that_are_not_cached_and_sends_none(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    run = *back_end(), "--task", 3, "-Mvotes=3", "-Mrevision=1", "-Mmax_tokens=10", "-Mprice=0,1000"
    cli.ok(*run, "--limit", 1)
    calls()
    printed = cli.ok(*run, "--limit", 5, "--dry-run").stdout
    assert calls() == []
    (line,) = (line.split() for line in printed.splitlines() if " to 0." in line)
    cli.ok(*run, "--limit", 5)
    sent = prompts()
    assert (line[2], line[4], line[-1]) == ("12", "120", "0.12") and len(sent) == 12
    assert line[3] == f"{sum(len(prompt.encode()) // 3 for prompt in sent):,}"
    assert any(prompt in printed for prompt in sent)


def test_it_runs_inside_an_event_loop_as_in_a_notebook(cli):
    back_end(signature="async def")

    async def cell():
        options = {"extra": {"top_p": 0.5, "seed": None}}
        return tabqa_bench.run("mine", plugin="mine.py", task=3, limit=1, options=options)

    (run,) = asyncio.run(cell())
    (call,) = calls()
    assert (run.info.errors, call["top_p"], "seed" in call) == (0, 0.5, False)


@pytest.mark.parametrize("head", ["", "concurrency = 4"])
def test_ctrl_c_does_not_wait_for_a_blocked_back_end(cli, head):
    process = cli.start(*back_end("time.sleep(600)", head), *SMALL)
    while not Path("log").exists() and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and "Traceback" not in errors


def test_workers_run_a_plugins_strategy_with_the_same_shots(cli):
    run = *back_end("str(len(text))"), *SMALL, *write_plugin(SECOND_LOOK), "-Mshots=1"
    cli.ok(*run, "-Mstrategy=second_look", "--out", "alone")
    cli.ok(*run, "-Mstrategy=second_look", "--workers", 1)
    assert [r["calls"] for r in cli.records()] == [r["calls"] for r in cli.records("alone")]
