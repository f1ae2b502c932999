"""The page, in a real browser."""

import shutil
from pathlib import Path

import pytest

from made_runs import AWKWARD, chance, make_run
from tabqa_bench import printable

webdriver = pytest.importorskip("selenium.webdriver")
Select = pytest.importorskip("selenium.webdriver.support.select").Select


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Chromium's sandbox does not start for root, which CI is.
    for argument in ("--headless", "--no-sandbox", "--disable-background-networking"):
        options.add_argument(argument)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        yield chromium


def visit(cli, browser):
    Path("page.html").write_text(cli.ok("leaderboard", "--format", "html").stdout)
    browser.get(Path("page.html").absolute().as_uri())


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
    return browser.execute_script(script, selector)


def choose(browser, name):
    return Select(browser.find_element("name", name))


def test_sorting_heat_map_chart_and_wrong_answers(cli, browser):
    make_run(Path("results/b"), lambda t, n: n < 19, {"repeat": lambda t, n: n < 2})
    make_run(Path("results/a"), lambda t, n: n < 10, questions_per_second=9.0)
    make_run(Path("results/c"), lambda t, n: t == 2, questions_per_second=100.0, predictions=False)
    visit(cli, browser)

    def sorted_by(heading):
        browser.find_element("xpath", f"//button[starts-with(., '{heading}')]").click()
        return "".join(texts(browser, "#scores td:nth-child(2)"))

    orders = [sorted_by(name) for name in ("q/s", "q/s", "model", "repeat", "repeat", "rank")]
    assert orders == ["cba", "abc", "abc", "bac", "bac", "bac"]
    assert texts(browser, ".heat tbody tr:last-child td")[:3] == ["c", "1.00", "0.00"]
    assert len(texts(browser, ".chart circle.filled")) == 2

    assert texts(browser, "#count") == ["22 of 22 wrong answers."]
    browser.find_element("id", "more").click()
    assert len(texts(browser, "article")) == 20
    choose(browser, "perturbation").select_by_value("repeat")
    assert texts(browser, "#count") == ["300 of 300 wrong answers, an even sample of all 396."]
    choose(browser, "model").select_by_index(1)
    choose(browser, "task").select_by_value("5")
    browser.find_element("name", "search").send_keys("question 12")
    assert texts(browser, "dd")[:2] == ["5", "Question 12 of task 5?"]
    assert texts(browser, "tr.predicted td") == ["predicted", "Gout", "pain", "tophi"]

    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []


def test_text_stays_text(cli, browser):
    for number, name in enumerate(AWKWARD):
        answers = chance(number / 20)
        make_run(Path(f"results/{number}"), answers, {name: answers}, model=name, wrong=name)
    visit(cli, browser)
    expected = [printable(name) for name in reversed(AWKWARD)]
    for selector in (
        "#scores td:nth-child(2)",
        ".heat tbody td:first-child",
        ".chart td:nth-child(2)",
    ):
        assert texts(browser, selector) == expected
    for place, name in enumerate(expected):
        choose(browser, "model").select_by_index(place)
        assert name in texts(browser, "dd")
    assert texts(browser, "i") == [] and browser.get_log("browser") == []
