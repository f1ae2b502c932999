"""The page, in a real browser."""

import json
from pathlib import Path

import pytest

from browsing import Keys, Reader, chromium
from chat_stub import completion, serving
from made_runs import AWKWARD, chance, make_run
from tabqa_bench import printable
from tabqa_leaderboards.analysis import misses, naming, sources

TASKS = "#suite=biotabqa&view=tasks"
MISSES = "#suite=biotabqa&view=misses"
VIEWS = (
    "#",
    "#model=b",
    "#suite=nothing",
    *(f"#suite=biotabqa&view={view}" for view in ("scores", "tasks", "robustness", "cost")),
    "#suite=biotabqa&view=robustness&perturbation=typos",
    f"{MISSES}&model=a",
)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def reader(browser):
    yield Reader(browser)
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []


def first(count):
    return lambda task, number: number < count


def page(cli, *options):
    return cli.ok("leaderboard", "--format", "html", *options).stdout


@pytest.fixture
def study(cli, tmp_path, monkeypatch):
    """Three models of the user's, of which `c` lacks a suite, and a better reference run."""
    for module in (naming, sources):
        monkeypatch.setattr(module, "REFERENCE", tmp_path / "reference")
    perturbed = {"typos": first(2), "shuffle_rows": first(19), "add_rows": first(20)}
    make_run(Path("results/b"), first(19), perturbed, seen=["iid"])
    make_run(Path("results/a"), lambda t, n: n < (1 if t == 5 else 10), questions_per_second=9.0)
    make_run(Path("results/c"), lambda t, n: t == 2, questions_per_second=900.0, predictions=False)
    make_run(tmp_path / "reference/z", first(20), {"repeat": first(20)}, predictions=False)
    for model, right in {"results/a": 8, "results/b": 15, "reference/z": 20}.items():
        make_run(Path(f"{model}_lay"), first(right), model=model[-1], suite="lay")
    return page(cli)


def test_it_opens_on_the_overall_ranking_with_the_users_rows_first(cli, study, reader):
    reader.open(study)
    assert [row[:2] for row in reader.table()] == [
        ["This study"],
        ["2", "b"],
        ["3", "a"],
        ["–", "c"],
        ["Reference runs"],
        ["1", "z ref"],
    ]
    assert reader.table()[3][2] == "Not ranked: run on 1 of 2"
    (printed,) = cli.tables("leaderboard", "--by", "suite")
    (score,) = (row["overall"] for row in printed["rows"] if row["model"] == "b")
    assert score["value"] == 0.85 and reader.table()[1][2].startswith("0.850 0.8")
    track, whisker = reader.box("tr.own .track"), reader.box("tr.own .whisker")
    ends = [(whisker[side] - track["left"]) / track["width"] for side in ("left", "right")]
    assert ends == pytest.approx([score["low"], score["high"]], abs=0.003)

    reader.click("Rank")
    assert [row[1] for row in reader.table()] == ["z ref", "b", "a", "c"]
    reader.click("Rank")
    assert [row[1] for row in reader.table()] == ["a", "b", "z ref", "c"]


def test_it_opens_on_each_suites_ranking_if_no_model_has_every_suite(cli, reader):
    make_run(Path("results/a"), first(8))
    for name, right in {"b": 5, "c": 15}.items():
        make_run(Path("results", name), first(right), suite="lay")
    reader.open(page(cli))
    assert reader.text("h1") == "Overview"
    assert "No model was run on every suite" in reader.text(".lead")
    assert reader.texts(".cards h2 a") == ["lay", "biotabqa"]
    assert [[text[:5] for text in row] for row in reader.table()] == [
        ["1", "c", "0.750"],
        ["2", "b", "0.250"],
    ]
    grid = [text[:5] for text in reader.texts(".scroll tbody td")]
    assert grid == ["–", "0.400", "0.250", "–", "0.750", "–"]


def test_the_page_of_the_reference_runs_alone_opens_on_a_drawn_ranking(cli, reader):
    text = page(cli)
    for width, scheme in ((390, "dark"), (1920, "light")):
        reader.open(text, width=width, scheme=scheme)
        whisker = reader.box(".whisker")
        assert whisker["bottom"] < 800 and whisker["right"] < width
        assert reader.run("return document.documentElement.scrollWidth") <= width
        assert reader.lowest_contrast()[0] >= 4.5


def test_a_suite_has_the_figures_and_verdicts_of_the_other_formats(cli, study, reader):
    printed = cli.ok("leaderboard", "--suite", "biotabqa", "--format", "md").stdout
    printed = printed.translate(str.maketrans("", "", "()\\")).replace("**", "")
    reader.open(study)
    reader.find("#suites a[href='#suite=biotabqa']").click()
    rank, name, _, iid, cross = reader.table()[1]
    assert f"| {rank} | {name} | 0.950" in printed and f"| {iid} | {cross} |" in printed

    reader.click("Robustness")
    assert reader.texts(".sort")[2:] == ["add_rows", "shuffle_rows", "typos", "repeat"]
    verdicts = {kind: reader.texts(f".own .{kind}") for kind in ("better", "undecided", "worse")}
    assert [text.split()[0] for (text,) in verdicts.values()] == ["+0.050*", "0.000", "-0.850*"]
    assert all(text in printed for (text,) in verdicts.values())

    reader.click("Tasks")
    assert "I have {a}, what disease do I have?Question 0 of task 1?" in reader.text(".asks")
    reader.click("Cost")
    reader.settle()
    assert sorted(reader.texts(".point text")) == ["a", "b", "c", "z"]
    a, c = (reader.box(f".point[href='#model={name}'] circle") for name in "ac")
    assert a["left"] < c["left"] and a["top"] < c["top"]


def test_every_view_and_wrong_answer_survives_back_and_reload(study, reader):
    reader.open(study)
    steps = [
        lambda: reader.find("#suites a[href='#suite=biotabqa']").click(),
        lambda: reader.click("cross"),
        lambda: reader.click("Tasks"),
        lambda: reader.find("a[href$='model=a&task=5']").click(),
        lambda: reader.click("Next"),
        lambda: reader.choose("model", "b"),
        lambda: reader.choose("perturbation", "typos"),
        lambda: reader.click("Question 5-3"),
    ]

    def shown():
        choices = reader.run("return [...document.querySelectorAll('select')].map(e => e.value)")
        return reader.address, reader.text("main"), choices

    visited = [shown()]
    for step in steps:
        step()
        visited.append(shown())
    assert len({text for _, text, _ in visited}) == len(visited)
    assert reader.address == f"{MISSES}&model=b&perturbation=typos&task=5&question=5-3"
    assert reader.texts("article h3") == ["Question 3 of task 5?"]
    for view in reversed(visited):
        assert shown() == view
        reader.browser.refresh()
        assert shown() == view
        reader.browser.back()


@pytest.mark.parametrize("part", ["model=gone", "task=99", "perturbation=repeat", "question=5-0"])
def test_an_address_that_names_nothing_shows_no_other_results(study, reader, part):
    reader.open(study, f"{MISSES}&{part}")
    assert reader.text("h1") == "Nothing at this address" and reader.texts("article") == []


def test_counts_are_of_all_misses_whatever_the_page_holds(cli, study, reader, monkeypatch):
    reader.open(study, TASKS)
    reader.find("a[href$='model=a&task=5']").click()
    whole = "a got 19 of 20 questions of task 5 wrong. "
    assert reader.text("#count") == f"{whole}All of them are on this page."
    reader.find("#find").send_keys("question 12")
    reader.browser.refresh()
    assert reader.texts("main [role=status]") == ["The search finds 1 of the 19 on this page."]
    reader.visit(f"{MISSES}&model=c")
    assert reader.text("#count").startswith("c got 420 of 440 questions wrong. This run was shared")

    monkeypatch.setattr(misses, "MOST_OF_A_TASK", 3)
    reader.open(page(cli), f"{MISSES}&model=a&task=5")
    assert reader.text("#count").startswith(f"{whole}This page holds 3 of them")
    assert len(reader.texts("article")) == 3


def test_an_edited_perturbation_keeps_its_misses(cli, reader):
    for name, right in {"before": 4, "after": 6}.items():
        version = {"perturbation_fingerprints": {"typos": name}}
        make_run(Path("results", name), first(9), {"typos": first(right)}, model="m", **version)
    reader.open(page(cli), "#suite=biotabqa&view=robustness")
    reader.find("td.worse a").click()
    assert reader.text("#count") == (
        "m got 308 of 440 questions under typos #after wrong. All of them are on this page."
    )


def test_a_miss_has_its_row_in_view_and_the_whole_reply(cli, reader):
    reply = "First line.\n\n" + "Then I think. " * 400 + "\nAnswer: none of them"
    with serving() as stub:
        stub.reply = lambda _: completion(reply)
        cli.ok(*stub.run("strategy=cot"), "--suite", "long")
    for width in (390, 1920):
        reader.open(page(cli), "#suite=long&view=tasks", width)
        reader.find("td.heat a").click()
        assert reader.texts("article pre") == [reply] * 4
        assert reader.texts("tr.right .found") == [record["answer"] for record in cli.records()]
        assert 0 < reader.box("article tr.right")["top"] < 750
        for place in range(1, 5):
            card = f"article:nth-of-type({place})"
            frame, row = reader.box(f"{card} .scroll"), reader.box(f"{card} tr.right")
            assert reader.box(f"{card} thead")["bottom"] <= row["top"] + 1
            assert row["bottom"] <= frame["bottom"]
        assert max(record["answer_row"] for record in cli.records()) > 20


def test_a_narrow_screen_scrolls_only_tables_and_pins_the_names(study, reader):
    reader.open(study, width=390)
    for address in VIEWS:
        reader.visit(address)
        overflow = (
            "const root = document.documentElement; return root.scrollWidth - root.clientWidth"
        )
        assert reader.run(overflow) == 0, address
    reader.visit("#")
    assert reader.box("tr.own .track")["right"] <= 390
    reader.visit(TASKS)
    reader.run("arguments[0].scrollLeft = 600", reader.find(".scroll"))
    assert reader.box("tr.own .heat")["right"] < 0 < reader.box("tr.own .name")["left"] < 20
    assert reader.find(".sideways").is_displayed()


def test_all_text_has_enough_contrast_in_both_themes(study, reader):
    reader.open(study)
    grounds = []
    for scheme in ("light", "dark"):
        reader.screen(1920, scheme)
        for address in VIEWS:
            reader.visit(address)
            ratio, where = reader.lowest_contrast()
            assert ratio >= 4.5, (scheme, address, where)
        grounds.append(reader.find("body").value_of_css_property("background-color"))
    reader.click("Light mode")
    assert grounds[1] != grounds[0] == reader.find("body").value_of_css_property("background-color")
    reader.run("localStorage.clear(); document.querySelector('h1').style.color = '#aaa'")
    assert reader.lowest_contrast()[0] < 3


def test_the_keyboard_alone_reaches_a_term_and_a_miss_and_keeps_its_place(study, reader):
    def focused():
        return reader.run("return document.activeElement.textContent")

    def tab_to(start):
        for _ in range(80):
            reader.press(Keys.TAB)
            if focused().startswith(start):
                return
        pytest.fail(f"Tab does not reach {start!r}")

    reader.open(study)
    tab_to("biotabqa")
    assert reader.run("return getComputedStyle(document.activeElement).outlineStyle") == "solid"
    reader.press(Keys.ENTER)
    tab_to("Tasks")
    reader.press(Keys.ENTER)
    tab_to("cross")
    reader.press(Keys.ENTER)
    assert "held out of training" in reader.find("#explanation").text
    reader.press(Keys.ESCAPE)
    assert not reader.find("#explanation").is_displayed()

    tab_to("0.950")
    reader.press(Keys.ARROW_DOWN, Keys.ARROW_RIGHT, Keys.ARROW_RIGHT, Keys.ENTER)
    assert reader.address == f"{MISSES}&model=a&task=5"
    reader.browser.back()
    assert focused() == "0.050"


def test_text_stays_text(cli, reader):
    for number, name in enumerate(AWKWARD):
        answers = chance(number / 20)
        make_run(Path(f"results/{number}"), answers, {name: answers}, model=name, wrong=name)
    title = "</title><i>x</i><!--<script>"
    reader.open(page(cli, "--title", title))
    assert reader.browser.title == f"Overall ranking · {title}"
    expected = [printable(name) for name in reversed(AWKWARD)]
    for view in ("scores", "robustness", "cost", "tasks"):
        reader.visit(f"#suite=biotabqa&view={view}")
        assert reader.texts("tr.own .name") == expected and reader.texts("i") == []
    reader.visit("#suite=biotabqa&view=robustness")
    links = reader.run("return [...document.querySelectorAll('a.cell')].map(e => e.hash)")
    for name, address in zip(expected, links, strict=True):
        reader.visit(address)
        assert reader.texts("dd.wrong")[0] == name and f"under {name} " in reader.text("#count")
        assert reader.texts("i") == []


def test_published_scores_stand_apart_with_their_source(cli, reader):
    make_run(Path("results/m"), first(10))
    reader.open(page(cli, "--paper", "--metric", "f1"), "#suite=biotabqa")
    (printed,) = cli.tables("leaderboard", "--paper")
    published = [row for row in printed["rows"] if row.get("paper")]
    assert reader.texts("tr.published .name") == [f"{r['model']} published" for r in published]
    assert reader.table()[-1][4] == f"{published[-1]['cross']['value']:.2f}"
    assert reader.table()[1][-2:] == ["0.750", "0.750"]
    notes = json.loads(cli.ok("leaderboard", "--paper", "--format", "json").stdout)["notes"]
    assert any("paper" in note and note in notes for note in reader.texts("ul.note li")[:1])


def test_the_other_shapes_are_plain_tables_that_sort(cli, reader):
    for name, right in {"a": 3, AWKWARD[-1]: 9}.items():
        make_run(Path(f"results/{right}"), first(right), {"typos": first(1)}, model=name)
    for call in ("--by task", "--by perturbation", "--columns cross"):
        reader.open(page(cli, *call.split(), "--title", "Ours"), scheme="dark")
        assert reader.text("h1") == "Ours"
        assert AWKWARD[-1] in reader.text("main") and reader.texts("i") == []
        assert reader.lowest_contrast()[0] >= 4.5
    for order in ([AWKWARD[-1], "a"], ["a", AWKWARD[-1]]):
        reader.click("cross")
        assert [row[0] for row in reader.table()] == order
